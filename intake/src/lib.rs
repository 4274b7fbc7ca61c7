//! The mail room: files what arrives in a folder or an IMAP mailbox into the case that it names.
//!
//! Each arrival is stored under an import key that says which file or message it is, and is moved aside only
//! afterwards. A node that is killed in between finds the key again, so nothing is lost and nothing repeated.

mod case_pattern;
mod clerk;
mod destinations;
mod folder;
mod intake;
mod mailbox;
mod report;
mod settings;

pub use intake::Intake;
#[cfg(any(fuzzing, clippy))]
pub use mailbox::fuzzing;
pub use settings::IntakeSettings;

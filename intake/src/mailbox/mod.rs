//! A watched IMAP mailbox.

mod connection;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod names;
mod oauth;
mod refusal;
pub(crate) mod sign_in;
pub(crate) mod watch;

//! Long work that is stored, leased, resumable and cancellable, and shows its progress.
//!
//! A new kind implements `JobDefinition` in a file beside `merge.rs`, and is listed in `kinds.rs`.

pub(crate) mod bulk;
pub(crate) mod definition;
pub(crate) mod erase;
pub(crate) mod finder;
pub(crate) mod kinds;
pub(crate) mod merge;
pub(crate) mod runner;
pub(crate) mod status;
pub(crate) mod table;
pub(crate) mod text_upgrade;
pub(crate) mod upgrade;

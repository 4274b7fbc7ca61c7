//! Bytes in, text or pages out. Every parser runs in a sandboxed child process that has limits and can be killed.

mod extraction;
mod filters;
mod formats;
mod job;
pub mod pages;
mod pool;
mod process;
mod programs;
mod sandbox;
mod scratch;
mod settings;
mod worker;

pub use extraction::{Extraction, Status, Unread};
pub use filters::{Filters, Input};
#[cfg(any(fuzzing, clippy))]
pub use formats::fuzzing;
pub use settings::{External, Settings};
pub use worker::run_worker;

/// The version stored with extracted text. It rises when any filter improves.
/// [`Extraction::filters`] has the version of each.
pub const VERSION: u32 = 2;

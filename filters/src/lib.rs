//! Bytes in, text out. Every parser runs in a child process that has limits and can be killed.

mod extraction;
mod formats;
mod job;
mod pool;
mod process;
mod scratch;
mod settings;
mod worker;

pub use extraction::{Extraction, Status};
pub use pool::{Filters, Input};
pub use settings::{External, Settings};
pub use worker::run_worker;

/// The version stored with extracted text. It rises when a filter improves, so that old text can be
/// found and extracted again.
pub const VERSION: u32 = 1;

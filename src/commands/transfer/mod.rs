//! Moving many documents in and out.

pub mod backup;
mod destination;
pub mod export;
pub mod import;
mod import_summary;

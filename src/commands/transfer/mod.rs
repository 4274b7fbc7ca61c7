//! Moving many documents in and out.

pub mod backup;
pub mod export;
pub mod import;

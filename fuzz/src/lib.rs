//! What the fuzz targets share. docs/fuzzing.md describes them.

pub mod containers;
#[cfg(feature = "targets")]
pub mod readers;

//! The receiving end of an import.

use async_trait::async_trait;
use casestore_core::{Batch, BatchResults, Result};

/// Where an import's documents go.
#[async_trait]
pub trait Destination: Send + Sync {
    /// Applies a batch, and returns a result for each item.
    ///
    /// `files` has one entry for each item that has `file` set.
    async fn send(&self, batch: &Batch, files: Vec<Payload>) -> Result<BatchResults>;
}

/// The content of one item of a batch.
pub enum Payload {
    /// A small file, already read.
    Bytes(Vec<u8>),
    /// A large file, to be streamed.
    File(std::fs::File),
}

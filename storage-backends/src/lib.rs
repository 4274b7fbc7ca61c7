//! The stores behind [`casestore_core::kv::KvStore`] and [`casestore_core::content::ContentStore`].

#[cfg(feature = "aws")]
mod aws;
mod folder;
mod hbase;
mod key_locks;
mod key_range;
mod memory;
mod rocks;
pub mod rows;

#[cfg(feature = "aws")]
pub use aws::{DynamoSettings, DynamoStore, S3Settings, S3Store};
pub use folder::FolderStore;
#[cfg(any(fuzzing, clippy))]
pub use hbase::fuzzing;
pub use hbase::{HBase, HBaseSettings};
pub use memory::{MemoryContent, MemoryKv};
pub use rocks::RocksStore;

//! Stores that can change only one row at a time, and the layer that makes a
//! [`KvStore`](casestore_core::kv::KvStore) of one. docs/hbase.md describes the protocol.

mod memory;
mod store;
mod transactional;

pub use memory::MemoryRows;
pub use store::{RowRange, RowStore, Table};
pub use transactional::Transactional;
pub(crate) use transactional::cut;
#[cfg(any(fuzzing, clippy))]
pub use transactional::fuzzing;

//! HBase, through its Thrift2 gateways: a table for each keyspace, and one for decisions.

mod client;
mod failures;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod gateways;
mod http;
mod message;
mod rows;
mod settings;
mod sockets;
mod tables;
mod wire;

pub use client::HBase;
pub use settings::HBaseSettings;

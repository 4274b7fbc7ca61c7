//! The implementations of [`SearchEngine`](crate::engine::SearchEngine).

#[cfg(feature = "elasticsearch")]
mod elasticsearch;
mod memory;
mod remote;
mod solr;
mod tantivy;

#[cfg(feature = "elasticsearch")]
pub use self::elasticsearch::{ElasticsearchEngine, ElasticsearchSettings};
pub use self::{
    memory::MemoryEngine,
    solr::{SolrEngine, SolrSettings},
    tantivy::TantivyEngine,
};

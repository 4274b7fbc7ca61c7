//! Search as a sidecar: the engines, the list of indexes, the follower that keeps them fresh, and
//! searching itself. Everything here can be thrown away and made again from the store.

mod admin;
mod catalog;
mod compat;
pub mod engine;
mod engines;
mod follower;
mod indexes;
mod maintenance;
mod nodes;
mod query;
mod report;

pub use admin::{
    explain::{EntryExplanation, EntryState},
    status::{IndexState, IndexStatus, QueueStatus},
};
pub use catalog::{DEFAULT_INDEX, Definition, Generation};
#[allow(deprecated)]
pub use compat::{SetAside, SetAsideList, Standing, StandingIn, Stay, Turns};
#[cfg(feature = "elasticsearch")]
pub use engines::{ElasticsearchEngine, ElasticsearchSettings};
pub use engines::{MemoryEngine, SolrEngine, SolrSettings, TantivyEngine};
pub use follower::{
    dead_letters::{DeadLetter, DeadLetterList},
    delivery::Batch,
};
pub use indexes::Indexes;
pub use nodes::{NodeInfo, RunMode};
pub use query::types::{FacetValue, Hit, SearchRequest, SearchResults};
pub use report::types::{Report, ReportRequest, ReportRow};

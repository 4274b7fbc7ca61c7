//! A snapshot of what the pool's workers are doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What the workers are doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Load {
    /// How many workers there are.
    pub total: usize,
    /// Workers with nothing to do.
    pub idle: usize,
    /// Workers that are reading from a source.
    pub waiting_on_source: usize,
    /// Workers that are extracting text.
    pub filtering: usize,
    /// Workers that are writing to an index.
    pub writing: usize,
    /// The share of busy workers that have lately been writing to an index, from 0 to 1.
    pub writing_share: f64,
    /// How many crawls share the workers. Text extraction counts as one while it has work.
    pub jobs: usize,
    /// Each source that has been read from.
    pub sources: Vec<SourceLoad>,
    /// The latency that the throttle last saw.
    pub read_latency_ms: f64,
}

/// The demand on one source: the store, the content store or a linked root.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct SourceLoad {
    /// Its name in `crawler.source_caps`.
    pub name: String,
    /// How many workers it occupies.
    pub busy: usize,
    /// How many workers it may occupy.
    pub cap: usize,
    /// How many steps are waiting for a worker.
    pub queued: usize,
    /// Whether it is slow to answer. Slow sources share one cap.
    pub is_hungry: bool,
}

impl Load {
    /// Counts the filter processes as workers too. They are outside the pool, so that a slow file
    /// takes no worker from a crawl.
    pub fn add_filters(&mut self, busy: usize, total: usize) {
        self.filtering += busy;
        self.idle += total.saturating_sub(busy);
        self.total += total;
    }
}

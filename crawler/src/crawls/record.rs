//! The stored record of a crawl.

use casestore_core::{Environment, Table};
use casestore_search::Generation;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::findings::Findings;

/// What a crawl does with the documents that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CrawlKind {
    /// Fills a new generation of an index, which then replaces the old one.
    Rebuild,
    /// Compares an index with the store.
    Verify,
}

/// Whether a crawl is under way, or else how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CrawlState {
    /// Any node may work on it.
    Running,
    /// It keeps its progress until it is resumed.
    Paused,
    /// Every group is finished.
    Done,
    /// An operator ended it, or its index was dropped or replaced.
    Cancelled,
    /// It gave up after repeated errors.
    Failed,
}

impl CrawlState {
    /// Whether the state is final.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Running | Self::Paused)
    }
}

/// One pass over every document, for one index.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Crawl {
    /// Names it in commands and routes.
    pub id: String,
    /// What it does.
    pub kind: CrawlKind,
    /// The name of its index.
    pub index: String,
    /// The generation of that index which it fills or checks.
    pub generation: String,
    /// Whether a verify also repairs what it finds.
    pub repair: bool,
    /// Whether it is under way, or else how it ended.
    pub state: CrawlState,
    /// Names its set of groups, once they are planned.
    pub plan: Option<String>,
    /// How many groups it has. The remainder of an oversized group counts as one more.
    pub groups: u64,
    /// How many groups are finished.
    pub groups_done: u64,
    /// The store's estimate when the groups were planned.
    pub documents_estimated: u64,
    /// In finished groups.
    pub documents: u64,
    /// While a verify walks the index, how many of its entries it has looked for in the store.
    pub entries: Option<u64>,
    /// What a verify has found so far.
    pub findings: Findings,
    /// When it was asked for.
    pub started_at: Timestamp,
    /// Since when it has been paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Timestamp>,
    /// How long its earlier pauses lasted, together.
    #[serde(default)]
    pub paused_seconds: f64,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// Why it ended early, or what it is trying to get past.
    pub problem: Option<String>,
}

impl Crawl {
    pub(crate) fn new(kind: CrawlKind, generation: &Generation, environment: &Environment) -> Self {
        let id = match kind {
            CrawlKind::Rebuild => Self::rebuild_id(generation),
            CrawlKind::Verify => format!("verify-{:08x}", environment.random() as u32),
        };
        Self {
            id,
            kind,
            index: generation.index.clone(),
            generation: generation.name.clone(),
            repair: false,
            state: CrawlState::Running,
            plan: None,
            groups: 0,
            groups_done: 0,
            documents_estimated: 0,
            documents: 0,
            entries: (kind == CrawlKind::Verify).then_some(0),
            findings: Findings::default(),
            started_at: environment.now(),
            paused_at: None,
            paused_seconds: 0.0,
            finished_at: None,
            problem: None,
        }
    }

    pub(crate) fn set_paused(&mut self, paused: bool, now: Timestamp) {
        if paused {
            self.state = CrawlState::Paused;
            self.paused_at.get_or_insert(now);
            return;
        }
        self.state = CrawlState::Running;
        if let Some(since) = self.paused_at.take() {
            self.paused_seconds += now.duration_since(since).as_secs_f64();
        }
    }

    /// How long it has run, without its pauses.
    pub(crate) fn working_seconds(&self, now: Timestamp) -> f64 {
        let end = self.paused_at.or(self.finished_at).unwrap_or(now);
        end.duration_since(self.started_at).as_secs_f64() - self.paused_seconds
    }

    /// A generation has one rebuild, whichever node first sees that it needs one.
    pub(crate) fn rebuild_id(generation: &Generation) -> String {
        let suffix = generation.name.rsplit('-').next().unwrap_or_default();
        format!("rebuild-{suffix}")
    }

    /// The control table that holds its unfinished groups.
    pub(crate) fn groups_table(&self) -> Table {
        Table::new("groups").shard(self.plan.as_deref().unwrap_or_default())
    }
}

//! The stored record of a crawl.

use casestore_core::{CaseKey, DocumentId, Environment, Table};
use casestore_search::{Generation, Standing};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const CRAWLS: Table = Table::new("crawls");

const MOST_EXAMPLES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CrawlKind {
    Rebuild,
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CrawlState {
    Running,
    Paused,
    Done,
    Cancelled,
    Failed,
}

impl CrawlState {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Running | Self::Paused)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Crawl {
    pub id: String,
    pub kind: CrawlKind,
    pub index: String,
    pub generation: String,
    pub repair: bool,
    pub state: CrawlState,
    /// Names its set of groups, once they are planned.
    pub plan: Option<String>,
    pub groups: u64,
    pub groups_done: u64,
    pub documents_estimated: u64,
    /// In finished groups.
    pub documents: u64,
    /// While a verify walks the index, how many of its entries it has looked for in the store.
    pub entries: Option<u64>,
    pub findings: Findings,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// Why it ended early, or what it is trying to get past.
    pub problem: Option<String>,
}

/// What a verify found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Findings {
    pub missing: u64,
    pub stale: u64,
    pub orphaned: u64,
    pub repaired: u64,
    /// The first fifty.
    pub examples: Vec<Difference>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Difference {
    #[schema(value_type = String)]
    pub case: CaseKey,
    pub id: DocumentId,
    pub standing: Standing,
}

impl Findings {
    /// Differences that are still there.
    pub fn left(&self) -> u64 {
        (self.missing + self.stale + self.orphaned).saturating_sub(self.repaired)
    }

    pub(crate) fn record(&mut self, difference: Difference) {
        match difference.standing {
            Standing::Missing => self.missing += 1,
            Standing::Stale => self.stale += 1,
            _ => self.orphaned += 1,
        }
        self.examples.push(difference);
        self.examples.truncate(MOST_EXAMPLES);
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.missing += more.missing;
        self.stale += more.stale;
        self.orphaned += more.orphaned;
        self.repaired += more.repaired;
        self.examples.extend(more.examples.iter().cloned());
        self.examples.truncate(MOST_EXAMPLES);
    }
}

impl Crawl {
    /// A generation has one rebuild, whichever node first sees that it needs one.
    pub(crate) fn rebuild_id(generation: &Generation) -> String {
        format!(
            "rebuild-{}",
            generation.name.rsplit('-').next().unwrap_or_default()
        )
    }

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
            finished_at: None,
            problem: None,
        }
    }
}

/// A crawl, with how fast it is going.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CrawlStatus {
    #[serde(flatten)]
    pub crawl: Crawl,
    /// Including those of the groups that are in hand.
    pub documents_read: u64,
    /// The numbers of the groups that are in hand, on any node.
    pub groups_in_hand: Vec<u64>,
    pub documents_per_second: f64,
    pub seconds_left: Option<u64>,
}

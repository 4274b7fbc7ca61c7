//! What a search engine must do. It sees terms, words and columns, and never a user's query text.

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::{
    CaseKey, DocumentId, Result,
    query::{Column, Filter, Position, Searchable, Sort},
};

/// Positions left between two lines of words, so that no phrase or proximity reaches across.
pub(crate) const LINE_GAP: usize = 100;

/// How much more a word counts in a name or attribute than in the text.
pub(crate) const WORDS_BOOST: f32 = 2.0;

/// How many of a column's commonest values an engine returns from each shard or segment.
pub(crate) const FACET_CANDIDATES: usize = 1000;

/// Holds generations: each a whole index, under a name of lower-case letters, digits, `-` and `_`.
#[async_trait]
pub trait SearchEngine: Send + Sync {
    /// Succeeds if the generation is already there.
    async fn create(&self, generation: &str) -> Result<()>;

    /// False only if it is certainly missing or damaged. A failure to find out is an error.
    async fn is_usable(&self, generation: &str) -> Result<bool>;

    /// Cheap. Open a handle for each run of writes and the commit that ends it.
    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>>;

    /// Succeeds if the generation is already gone.
    async fn remove(&self, generation: &str) -> Result<()>;

    /// Says that the crawler, whose threads may have had the lowest priority, is done with the generation.
    async fn filled(&self, _generation: &str) -> Result<()> {
        Ok(())
    }

    /// For an engine that lives on one machine's disk, a name for that place.
    fn local_place(&self) -> Option<&str> {
        None
    }

    /// Sets up whatever generations need, and shows that the engine answers. Safe to repeat.
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
pub trait SearchIndex: Send + Sync {
    /// Takes each entry whose sequence is above the one held for its ID, and passes over the rest.
    /// It returns the entries that it will never take. After an error, write them all again.
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>>;

    /// Makes all earlier writes durable and visible. After an error, write them again.
    async fn commit(&self) -> Result<()>;

    async fn search(&self, request: &Request) -> Result<Found>;

    /// What is held for each of these IDs, as of the last commit.
    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>>;

    /// Entries other than tombstones, in the order of their IDs. Fewer than `limit` is the end.
    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>>;

    /// Rewrites the index's files, if they are this process's own, so that they hold no entry that was replaced.
    async fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: DocumentId,
    pub case: CaseKey,
    pub sequence: u64,
    /// `None` makes a tombstone, which matches nothing and keeps an older write from coming back.
    pub body: Option<Searchable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub id: DocumentId,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub id: DocumentId,
    pub case: CaseKey,
    pub sequence: u64,
    pub is_tombstone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// Best first, then by ID. A position's key is the engine's score.
    Relevance,
    /// By ID, descending.
    Newest,
    Field(Sort),
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub filter: Filter,
    pub order: Order,
    pub after: Option<Position>,
    pub limit: usize,
    pub facets: Vec<Column>,
}

impl Request {
    pub fn new(filter: Filter, order: Order, limit: usize) -> Self {
        Self {
            filter,
            order,
            after: None,
            limit,
            facets: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Every match, whatever `after` says.
    pub total: u64,
    pub hits: Vec<(Position, CaseKey)>,
    /// For each requested column, stored values and their counts. A value may come more than once.
    pub facets: Vec<Vec<(String, u64)>>,
}

impl Order {
    pub(crate) fn compare(&self, a: &Position, b: &Position) -> std::cmp::Ordering {
        match self {
            Self::Relevance => score(b).total_cmp(&score(a)).then(a.id.cmp(&b.id)),
            Self::Newest => b.id.cmp(&a.id),
            Self::Field(sort) => sort.compare(a, b),
        }
    }
}

pub(crate) fn score(position: &Position) -> f32 {
    position
        .key
        .as_ref()
        .and_then(|key| key.parse().ok())
        .unwrap_or(0.0)
}

pub(crate) fn column_name(number: usize) -> String {
    format!("column_{number}")
}

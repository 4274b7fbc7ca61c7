//! What a search engine must do. It sees terms, words and columns, and never a user's query text.

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::{
    CaseKey, DocumentId, Error, Result,
    query::{Column, Filter, Position, Searchable, Sort},
};

pub use crate::report::totals::Totals;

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

    /// Called when the crawler has finished filling the generation. The engine should then drop
    /// any threads started for the crawler, which may have the lowest priority.
    async fn filled(&self, _generation: &str) -> Result<()> {
        Ok(())
    }

    /// For an engine on one machine's disk, a name for that location. `None` if all nodes share it.
    fn local_place(&self) -> Option<&str> {
        None
    }

    /// Sets up whatever generations need, and shows that the engine answers. Safe to repeat.
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }
}

/// A handle on one generation, from [`SearchEngine::open`].
#[async_trait]
pub trait SearchIndex: Send + Sync {
    /// Writes each entry whose sequence is above the stored one for its ID, and skips the rest.
    /// Returns the entries that it rejects permanently. After an error, write them all again.
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>>;

    /// Makes all earlier writes durable and visible. After an error, write them again.
    async fn commit(&self) -> Result<()>;

    /// Returns one page of committed matches, with their total and the requested facets.
    async fn search(&self, request: &Request) -> Result<Found>;

    /// Adds each committed match to `totals`, once.
    async fn add_up(&self, _filter: &Filter, _totals: Totals) -> Result<Totals> {
        Err(Error::misconfigured(
            "this search engine cannot make reports; use Tantivy, Elasticsearch or Solr",
        ))
    }

    /// What is stored for each of these IDs, in the same order, as of the last commit.
    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>>;

    /// Entries other than tombstones, in the order of their IDs. Fewer than `limit` is the end.
    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>>;

    /// Rewrites the index's files, if they are this process's own, so that they hold no entry that was replaced.
    async fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }
}

/// What is written to an index for one document.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The document's ID. An index keeps one entry for each.
    pub id: DocumentId,
    /// The case that the document is in.
    pub case: CaseKey,
    /// The sequence of the document's record. The entry with the highest wins.
    pub sequence: u64,
    /// `None` makes a tombstone, which matches nothing and keeps an older write from coming back.
    pub body: Option<Searchable>,
}

/// An entry that an engine rejects permanently, so that writing it again is of no use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The document whose entry was rejected.
    pub id: DocumentId,
    /// The explanation, to show to an operator.
    pub reason: String,
}

/// What an index has stored for a document, without the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The document's ID.
    pub id: DocumentId,
    /// The case that the entry was written with.
    pub case: CaseKey,
    /// The sequence that the entry was written with.
    pub sequence: u64,
    /// Whether the entry has no body, and so matches nothing.
    pub is_tombstone: bool,
}

/// The order of a search's hits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// Best first, then by ID. A position's key is the engine's score.
    Relevance,
    /// By ID, descending.
    Newest,
    /// By a field's lowest value, then by ID.
    Field(Sort),
}

/// A search of one generation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// What an entry must match.
    pub filter: Filter,
    /// The order of the hits.
    pub order: Order,
    /// Returns only hits after this position, which is usually the last of the previous page.
    pub after: Option<Position>,
    /// The most hits to return.
    pub limit: usize,
    /// The columns whose values are to be counted over all matches.
    pub facets: Vec<Column>,
}

impl Request {
    /// A request for the first page, with no facets.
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

/// The result of a [`Request`].
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The number of matches, whatever `after` and `limit` say.
    pub total: u64,
    /// The page's hits in order, each with its case.
    pub hits: Vec<(Position, CaseKey)>,
    /// For each requested column, stored values and their counts. A value may come more than once.
    pub facets: Vec<Vec<(String, u64)>>,
}

impl Found {
    pub(crate) fn addresses(&self) -> Vec<(CaseKey, DocumentId)> {
        let hits = self.hits.iter();
        hits.map(|(position, case)| (case.clone(), position.id))
            .collect()
    }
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

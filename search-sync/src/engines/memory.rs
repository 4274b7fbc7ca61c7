//! An engine made of the in-memory evaluator, for tests and as the others' oracle.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
    sync::Arc,
};

use async_trait::async_trait;
use casestore_core::{
    DocumentId, Error, Result,
    query::{Filter, Position},
};
use parking_lot::Mutex;

use crate::engine::{
    Entry, Found, Held, Order, Refusal, Request, SearchEngine, SearchIndex, Totals,
};

type Entries = Arc<Mutex<BTreeMap<DocumentId, Entry>>>;

/// A [`SearchEngine`] in memory, for tests. A score is the number of a query's words that a document has.
#[derive(Default)]
pub struct MemoryEngine(Mutex<HashMap<String, Entries>>);

/// What a handle has not committed is lost with it, as it would be in a crash.
struct MemoryIndex {
    uncommitted: Mutex<Vec<Entry>>,
    entries: Entries,
}

#[async_trait]
impl SearchEngine for MemoryEngine {
    async fn create(&self, generation: &str) -> Result<()> {
        self.0.lock().entry(generation.to_owned()).or_default();
        Ok(())
    }

    async fn is_usable(&self, generation: &str) -> Result<bool> {
        Ok(self.0.lock().contains_key(generation))
    }

    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>> {
        let entries = self.0.lock().get(generation).cloned();
        let entries =
            entries.ok_or_else(|| Error::damaged(format!("the index {generation} is missing")))?;
        Ok(Arc::new(MemoryIndex {
            uncommitted: Mutex::default(),
            entries,
        }))
    }

    async fn remove(&self, generation: &str) -> Result<()> {
        self.0.lock().remove(generation);
        Ok(())
    }
}

fn held(entry: &Entry) -> Held {
    Held {
        id: entry.id,
        case: entry.case.clone(),
        sequence: entry.sequence,
        is_tombstone: entry.body.is_none(),
    }
}

#[async_trait]
impl SearchIndex for MemoryIndex {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        self.uncommitted.lock().extend(entries);
        Ok(Vec::new())
    }

    async fn commit(&self) -> Result<()> {
        let mut entries = self.entries.lock();
        for entry in self.uncommitted.lock().drain(..) {
            if entries
                .get(&entry.id)
                .is_none_or(|held| held.sequence < entry.sequence)
            {
                entries.insert(entry.id, entry);
            }
        }
        Ok(())
    }

    async fn search(&self, request: &Request) -> Result<Found> {
        let entries = self.entries.lock();
        let matches: Vec<_> = entries
            .values()
            .filter_map(|entry| Some((entry, entry.body.as_ref()?)))
            .filter(|(_, body)| request.filter.matches(body))
            .collect();

        let mut hits = Vec::new();
        for (entry, body) in &matches {
            let key = match &request.order {
                Order::Field(sort) => body.sort_key(&sort.column).map(str::to_owned),
                Order::Relevance => {
                    let words = request.filter.wanted_words().into_iter();
                    Some(words.filter(|word| word.matches(body)).count().to_string())
                }
                Order::Newest => None,
            };
            hits.push((Position { key, id: entry.id }, entry.case.clone()));
        }
        if let Some(after) = &request.after {
            hits.retain(|(position, _)| request.order.compare(position, after).is_gt());
        }
        hits.sort_by(|a, b| request.order.compare(&a.0, &b.0));
        hits.truncate(request.limit);

        let values = |column| {
            matches
                .iter()
                .flat_map(|(_, body)| body.values(column))
                .map(|value| (value.to_owned(), 1))
                .collect()
        };
        Ok(Found {
            total: matches.len() as u64,
            hits,
            facets: request.facets.iter().map(values).collect(),
        })
    }

    async fn add_up(&self, filter: &Filter, mut totals: Totals) -> Result<Totals> {
        let entries = self.entries.lock();
        let bodies = entries.values().filter_map(|entry| entry.body.as_ref());
        for body in bodies.filter(|body| filter.matches(body)) {
            totals.add(&Vec::from_iter(body.columns().map(|(_, value)| value)))?;
        }
        Ok(totals)
    }

    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        let entries = self.entries.lock();
        Ok(ids.iter().map(|id| entries.get(id).map(held)).collect())
    }

    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        let entries = self.entries.lock();
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        Ok(entries
            .range((start, Bound::Unbounded))
            .map(|(_, entry)| held(entry))
            .filter(|held| !held.is_tombstone)
            .take(limit)
            .collect())
    }
}

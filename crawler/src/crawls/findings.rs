//! The differences between an index and the store that a verify finds.

use casestore_core::{CaseKey, DocumentId};
use casestore_search::EntryState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_EXAMPLES: usize = 50;

/// What a verify found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Findings {
    /// Documents that the index should hold and does not.
    pub missing: u64,
    /// Entries that do not match their documents.
    pub stale: u64,
    /// Entries that the index should not hold.
    pub orphaned: u64,
    /// How many of all these were put right.
    pub repaired: u64,
    /// Documents and cases that could not be compared, since a change to them may wait for a paused index.
    #[serde(default)]
    pub waiting: u64,
    /// The first fifty.
    pub examples: Vec<Difference>,
}

/// One document on which the index and the store disagree.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Difference {
    /// The document's case.
    #[schema(value_type = String)]
    pub case: CaseKey,
    /// The document's ID.
    pub id: DocumentId,
    /// What is wrong with its entry.
    pub standing: EntryState,
}

impl Findings {
    /// Differences that are still there.
    pub fn left(&self) -> u64 {
        (self.missing + self.stale + self.orphaned).saturating_sub(self.repaired)
    }

    pub(crate) fn record(&mut self, difference: Difference) {
        match difference.standing {
            EntryState::Missing => self.missing += 1,
            EntryState::Stale => self.stale += 1,
            _ => self.orphaned += 1,
        }
        self.examples.push(difference);
        self.examples.truncate(MAX_EXAMPLES);
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.missing += more.missing;
        self.stale += more.stale;
        self.orphaned += more.orphaned;
        self.repaired += more.repaired;
        self.waiting += more.waiting;
        self.examples.extend(more.examples.iter().cloned());
        self.examples.truncate(MAX_EXAMPLES);
    }
}

//! The state of a document's entry in an index, for `index why` and for verify.

use std::collections::HashSet;

use casestore_core::{
    Actor, CaseId, Current, DocumentId, Error, IndexedCase, Queue, Record, Result, Role,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Generation, Indexes, engine::Held, follower::selection::Selection};

/// `why` reads at most this many of a shard's entries. Behind a longer queue it assumes one is there.
const ENTRIES_SEARCHED: usize = 20_000;

/// How a document's entry in an index compares with its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Standing)]
#[non_exhaustive]
pub enum EntryState {
    /// The index holds its latest state.
    Current,
    /// A change is on its way to the index.
    Queued,
    /// It does not match the index's filter.
    FilteredOut,
    /// The engine refused it, and it is a dead letter.
    SetAside,
    /// Deleted, and rightly not in the index.
    Deleted,
    /// It should be in the index, and is not.
    Missing,
    /// The index holds another state of it.
    Stale,
    /// In the index, though it is deleted or filtered out.
    Orphaned,
    /// The index cannot be asked.
    Unknown,
}

impl EntryState {
    /// Whether the index differs from the store.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Missing | Self::Stale | Self::Orphaned)
    }
}

/// Why one index does or does not find a document.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = StandingIn)]
#[non_exhaustive]
pub struct EntryExplanation {
    /// The index's name.
    pub index: String,
    /// The state of the document's entry.
    pub standing: EntryState,
    /// The same in words, with what to do about it.
    pub reason: String,
}

impl Indexes {
    /// Compares records (`None` for one that is gone) with what a generation holds for them.
    pub async fn compare(
        &self,
        generation: &Generation,
        pairs: &[(Option<&Record>, Option<&Held>)],
    ) -> Result<Vec<EntryState>> {
        let selection = Selection::of(generation, self.repository())?;
        let mut states = Vec::with_capacity(pairs.len());
        for &(record, held) in pairs {
            let wanted = record.filter(|record| selection.takes(record));
            let wanted = wanted.map(|record| (record.document.id, record.sequence()));
            let if_absent = match record {
                Some(_) => EntryState::FilteredOut,
                None => EntryState::Deleted,
            };
            states.push(
                self.entry_state(generation, wanted, held)
                    .await?
                    .unwrap_or(if_absent),
            );
        }
        Ok(states)
    }

    /// Compares cases with what a generation holds for them.
    pub async fn compare_cases(
        &self,
        generation: &Generation,
        cases: &[IndexedCase],
        entries: &[Option<Held>],
    ) -> Result<Vec<EntryState>> {
        let mut states = Vec::with_capacity(cases.len());
        for (case, held) in cases.iter().zip(entries) {
            let is_wanted = case.case.is_some() && generation.holds_cases();
            let wanted = is_wanted.then_some((case.id(), case.sequence));
            let state = self.entry_state(generation, wanted, held.as_ref()).await?;
            states.push(state.unwrap_or(EntryState::Deleted));
        }
        Ok(states)
    }

    /// `wanted` is the ID and sequence of the entry that should be there. `None` if rightly there is none.
    async fn entry_state(
        &self,
        generation: &Generation,
        wanted: Option<(DocumentId, u64)>,
        held: Option<&Held>,
    ) -> Result<Option<EntryState>> {
        let live = held.filter(|held| !held.is_tombstone);
        Ok(Some(match (wanted, live) {
            (Some((_, sequence)), Some(live)) if live.sequence == sequence => EntryState::Current,
            (Some(_), Some(_)) => EntryState::Stale,
            // A refused entry leaves a tombstone.
            (Some((id, sequence)), None) if held.is_some() => {
                match self.refusal(generation, id, sequence).await? {
                    Some(_) => EntryState::SetAside,
                    None => EntryState::Missing,
                }
            }
            (Some(_), None) => EntryState::Missing,
            (None, Some(_)) => EntryState::Orphaned,
            (None, None) => return Ok(None),
        }))
    }

    /// Explains, for each index, why it does or does not find the document.
    pub async fn why(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Vec<EntryExplanation>> {
        actor.require(Role::Admin)?;
        self.engine()?;
        let repository = self.repository();
        let record = match repository.index_source().trace(id).await? {
            Current::Present(record)
                if repository.case_key(&record.document.case) == repository.case_key(case) =>
            {
                Some(*record)
            }
            Current::Gone { sequence: 1.. } => None,
            _ => {
                return Err(Error::not_found(format!(
                    "there is no document {id} in {case}; check the case and the ID"
                )));
            }
        };
        let mut answers = Vec::new();
        for index in self.catalog().await?.indexes {
            let (state, reason) = match index.serving() {
                Some(generation) => self
                    .explain(&generation, id, record.as_ref())
                    .await
                    .unwrap_or_else(|error| (EntryState::Unknown, error.to_string())),
                None => (EntryState::Queued, "the index is being built".to_owned()),
            };
            answers.push(EntryExplanation {
                index: index.name,
                standing: state,
                reason,
            });
        }
        Ok(answers)
    }

    async fn explain(
        &self,
        generation: &Generation,
        id: DocumentId,
        record: Option<&Record>,
    ) -> Result<(EntryState, String)> {
        // The queues first: a change that is drained after this is in the index when that is read.
        let is_queued = !self.queued_among(generation, &[id]).await?.is_empty();
        let index = self.engine()?.open(&generation.name).await?;
        let held = index.held(&[id]).await?.pop().flatten();
        let mut states = self.compare(generation, &[(record, held.as_ref())]).await?;
        let mut state = states.pop().unwrap_or(EntryState::Unknown);
        if state.is_fault() && is_queued {
            state = EntryState::Queued;
        }
        let reason = match state {
            EntryState::Current => "the index holds its latest state".to_owned(),
            EntryState::Queued if !generation.takes_changes() => {
                "a change waits until the index is resumed".to_owned()
            }
            EntryState::Queued => self
                .problem(&generation.name)
                .unwrap_or_else(|| "a change is on its way".to_owned()),
            EntryState::FilteredOut => format!(
                "it does not match the index's filter, {}",
                generation.definition.filter
            ),
            EntryState::SetAside => self
                .refusal(generation, id, record.map_or(0, Record::sequence))
                .await?
                .unwrap_or_default(),
            EntryState::Deleted => "it is deleted".to_owned(),
            _ => {
                format!(
                    "the index differs from the store; run `casestore index verify {} --repair`",
                    generation.index
                )
            }
        };
        Ok((state, reason))
    }

    /// Those of these documents for which a change waits. Where a queue is too long to search, that may be any.
    pub async fn queued_among(
        &self,
        generation: &Generation,
        ids: &[DocumentId],
    ) -> Result<HashSet<DocumentId>> {
        let outbox = self.repository().outbox();
        let wanted: HashSet<_> = ids.iter().copied().collect();
        let mut found = HashSet::new();
        for queue in [Queue::Live, Queue::Bulk, generation.queue()] {
            for shard in 0..outbox.shards().await? {
                let entries = outbox.read(&queue, shard, None, ENTRIES_SEARCHED).await?;
                if entries.len() == ENTRIES_SEARCHED {
                    return Ok(wanted);
                }
                let queued = entries.iter().map(|queued| queued.entry.id);
                found.extend(queued.filter(|id| wanted.contains(id)));
            }
        }
        Ok(found)
    }
}

//! Where a document stands in an index, for `index why` and for verify.

use casestore_core::{Actor, CaseId, Current, DocumentId, Error, Lane, Record, Result, Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Generation, Indexes, delivery::Selection, engine::Held};

/// `why` reads at most this many of a shard's notes. Behind a longer queue it assumes one is there.
const NOTES_SEARCHED: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    Current,
    Queued,
    FilteredOut,
    SetAside,
    /// Deleted, and rightly not in the index.
    Deleted,
    Missing,
    Stale,
    /// In the index, though it is deleted or filtered out.
    Orphaned,
    /// The index cannot be asked.
    Unknown,
}

impl Standing {
    /// Whether the index differs from the store.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Missing | Self::Stale | Self::Orphaned)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct StandingIn {
    pub index: String,
    pub standing: Standing,
    pub reason: String,
}

impl Indexes {
    /// Compares records (`None` for one that is gone) with what a generation holds for them.
    pub async fn compare(
        &self,
        generation: &Generation,
        pairs: &[(Option<&Record>, Option<&Held>)],
    ) -> Result<Vec<Standing>> {
        let selection = Selection::of(generation, self.repository().case_ids())?;
        let mut standings = Vec::with_capacity(pairs.len());
        for (record, held) in pairs {
            let live = held.filter(|held| !held.is_tombstone);
            standings.push(
                match (record.filter(|record| selection.takes(record)), live) {
                    (Some(record), Some(held)) if held.sequence == record.sequence() => {
                        Standing::Current
                    }
                    (Some(_), Some(_)) => Standing::Stale,
                    (Some(record), None)
                        if held.is_some()
                            && self
                                .refusal(generation, record.document.id, record.sequence())
                                .await?
                                .is_some() =>
                    {
                        Standing::SetAside
                    }
                    (Some(_), None) => Standing::Missing,
                    (None, Some(_)) => Standing::Orphaned,
                    (None, None) if record.is_some() => Standing::FilteredOut,
                    (None, None) => Standing::Deleted,
                },
            );
        }
        Ok(standings)
    }

    pub async fn why(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Vec<StandingIn>> {
        actor.require(Role::Admin)?;
        self.engine()?;
        let repository = self.repository();
        let record = match repository.trace(id).await? {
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
            let (standing, reason) = match index.serving() {
                Some(generation) => self
                    .explain(&generation, id, record.as_ref())
                    .await
                    .unwrap_or_else(|error| (Standing::Unknown, error.to_string())),
                None => (Standing::Queued, "the index is being built".to_owned()),
            };
            answers.push(StandingIn {
                index: index.name,
                standing,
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
    ) -> Result<(Standing, String)> {
        // Notes first: one that is drained after this is in the index by the time that is read.
        let is_queued = self.is_queued(generation, id).await?;
        let held = self
            .engine()?
            .open(&generation.name)
            .await?
            .held(&[id])
            .await?
            .pop()
            .flatten();
        let standing = self
            .compare(generation, &[(record, held.as_ref())])
            .await?
            .pop()
            .unwrap_or(Standing::Unknown);
        let standing = if standing.is_fault() && is_queued {
            Standing::Queued
        } else {
            standing
        };
        let reason = match standing {
            Standing::Current => "the index holds its latest state".to_owned(),
            Standing::Queued if !generation.takes_notes => {
                "a change waits until the index is resumed".to_owned()
            }
            Standing::Queued => self
                .problem(&generation.name)
                .unwrap_or_else(|| "a change is on its way".to_owned()),
            Standing::FilteredOut => format!(
                "it does not match the index's filter, {}",
                generation.definition.filter
            ),
            Standing::SetAside => self
                .refusal(generation, id, record.map_or(0, Record::sequence))
                .await?
                .unwrap_or_default(),
            Standing::Deleted => "it is deleted".to_owned(),
            _ => {
                format!(
                    "the index differs from the store; run `casestore index verify {} --repair`",
                    generation.index
                )
            }
        };
        Ok((standing, reason))
    }

    async fn is_queued(&self, generation: &Generation, id: DocumentId) -> Result<bool> {
        for lane in [Lane::Live, Lane::Bulk, generation.lane()] {
            for shard in 0..self.repository().queue_shards().await? {
                let notes = self
                    .repository()
                    .notes(&lane, shard, None, NOTES_SEARCHED)
                    .await?;
                if notes.len() == NOTES_SEARCHED || notes.iter().any(|queued| queued.note.id == id)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

//! Finishing a purge: deleting the document's objects, and then what its history says of them.

use std::{collections::HashMap, time::Duration};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::time::Instant;
use uuid::Uuid;

use super::{Action, Lane, Repository, history::FEW, objects::text_object};
use crate::{DocumentId, Error, ErrorKind, Result, keys, kv::Write, stored};

const AT_ONCE: usize = 50;

/// A lock on an object may last for years, so the content store is not asked about it every second.
const BLOCKED_FOR: Duration = Duration::from_secs(3600);

/// For each shard, the last note whose erasure the content store refused, and when it refused the first.
pub(super) type Blocked = Mutex<HashMap<u16, (Uuid, Instant)>>;

#[derive(Default)]
pub(super) struct Erasures {
    pub done: usize,
    /// How many the content store refused, and its last reason.
    pub refused: u64,
    pub reason: Option<Error>,
}

impl Repository {
    /// Finishes the purges whose notes lie in this shard, and says whether there were any.
    pub async fn erase_purged(&self, shard: u16) -> Result<bool> {
        let mut erasures = Erasures::default();
        let after = {
            let mut blocked = self.shared.blocked_erasures.lock();
            blocked.retain(|_, (_, since)| since.elapsed() < BLOCKED_FOR);
            blocked.get(&shard).map(|(place, _)| *place)
        };
        self.erase_shard(shard, after, &mut erasures).await?;
        Ok(erasures.done > 0)
    }

    /// Tries every unfinished purge now, those that were refused before included.
    pub(super) async fn erase_all(&self) -> Result<Erasures> {
        let mut erasures = Erasures::default();
        for shard in 0..self.queue_shards().await? {
            self.erase_shard(shard, None, &mut erasures).await?;
        }
        Ok(erasures)
    }

    async fn erase_shard(
        &self,
        shard: u16,
        mut after: Option<Uuid>,
        erasures: &mut Erasures,
    ) -> Result<()> {
        let blocked = &self.shared.blocked_erasures;
        loop {
            let notes = self.notes(&Lane::Erase, shard, after, AT_ONCE).await?;
            // A restore may not have brought the whole history back yet.
            if notes.is_empty() || self.is_restoring().await? {
                return Ok(());
            }
            after = notes.last().map(|queued| queued.place);
            let mut done = Vec::new();
            for queued in notes {
                let id = queued.note.id;
                if !self.is_purged(id).await? {
                    continue;
                }
                match self.erase(id).await {
                    Ok(()) => done.push(queued),
                    // One document's locked content must not keep the others' from being erased.
                    Err(error) if error.kind() == ErrorKind::Conflict => {
                        tracing::warn!(%error, document = %id, "cannot erase a purged document's content");
                        blocked
                            .lock()
                            .entry(shard)
                            .or_insert((queued.place, Instant::now()))
                            .0 = queued.place;
                        erasures.refused += 1;
                        erasures.reason = Some(error);
                    }
                    Err(error) => return Err(error),
                }
            }
            erasures.done += done.len();
            self.delete_notes(&Lane::Erase, &done).await?;
        }
    }

    pub(super) async fn is_purged(&self, id: DocumentId) -> Result<bool> {
        Ok(self
            .newest_history(id)
            .await?
            .is_some_and(|entry| entry.action == Action::Purged))
    }

    /// A conflict means that the content store refuses. All else that can be erased then has been.
    pub(super) async fn erase(&self, id: DocumentId) -> Result<()> {
        let mut pages = self
            .history(id, 0, FEW)
            .try_chunks(AT_ONCE)
            .map_err(|failure| failure.1)
            .boxed();
        let mut is_whole = false;
        let mut count = 0;
        let mut refusal = None;
        while let Some(entries) = pages.try_next().await? {
            let mut writes = Vec::new();
            for mut entry in entries {
                count += 1;
                is_whole = entry.action == Action::Purged && entry.revision == count;
                if entry.made.is_none() && entry.changed.is_empty() {
                    continue;
                }
                // The objects first: once the entry is blank, nothing names them.
                if let Some(made) = &mut entry.made {
                    let text = self.shared.content.delete(&text_object(&made.object)).await;
                    match self.shared.content.delete(&made.object).await.and(text) {
                        Ok(()) => entry.made = None,
                        Err(error) if error.kind() == ErrorKind::Conflict => {
                            made.comment = None;
                            refusal = Some(error);
                        }
                        Err(error) => return Err(error),
                    }
                }
                entry.changed = Vec::new();
                writes.push(Write::put(
                    keys::revision(id, entry.revision),
                    stored::encode(&entry)?,
                ));
            }
            if !writes.is_empty() {
                self.commit_one(writes).await?;
            }
        }
        match refusal {
            Some(refusal) => Err(refusal),
            // DynamoDB can show a later revision before an earlier one's entry.
            None if !is_whole => Err(Error::unavailable(
                "the document's history is not all there yet",
            )),
            None => Ok(()),
        }
    }
}

//! Finishing a purge: deleting the document's objects, its notes and links, and then its old values and what its history says of them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::time::Instant;
use uuid::Uuid;

use super::history::{History, HistoryEntry, SHORT_HISTORY};
use crate::{
    Action, DocumentId, Error, ErrorKind, Outbox, Queue, Result, Signal,
    kv::{Expect, Write},
    storage::{keys, rendition::Rendition, stored, stores::Stores},
};

const AT_ONCE: usize = 50;
/// A lock on an object may last for years, so the content store is not asked about it every second.
const BLOCKED_FOR: Duration = Duration::from_secs(3600);

/// The front of a shard's queue, whose erasures the content store has refused.
struct Blocked {
    up_to: Uuid,
    since: Instant,
}

#[derive(Default)]
pub(crate) struct ErasureReport {
    pub done: usize,
    /// How many the content store refused, and its last reason.
    pub refused: u64,
    pub reason: Option<Error>,
}

/// Erases what purged documents leave behind. A purge commits an entry in [`Queue::Erase`], so
/// that this happens even after a crash.
pub struct Erasure {
    stores: Arc<Stores>,
    history: History,
    outbox: Outbox,
    blocked: Mutex<HashMap<u16, Blocked>>,
}

impl Erasure {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            history: History::new(stores),
            outbox: Outbox::new(stores),
            blocked: Mutex::default(),
        }
    }

    /// Finishes the purges of the shards that this node holds, until this future is dropped.
    pub async fn run(&self, shards: &Signal<Vec<u16>>) {
        let step = || async {
            let mut has_more = false;
            for shard in shards.value() {
                has_more |= self.erase_shard(shard).await?;
            }
            Ok(has_more)
        };
        self.stores
            .throttle
            .run_in_steps("erase purged documents", step)
            .await;
    }

    /// Finishes every purge but those that the content store has lately refused.
    pub async fn catch_up(&self) -> Result<()> {
        for shard in 0..self.outbox.shards().await? {
            while self.erase_shard(shard).await? {}
        }
        Ok(())
    }

    /// Finishes the purges that are queued in this shard, and says whether there were any.
    pub async fn erase_shard(&self, shard: u16) -> Result<bool> {
        let mut report = ErasureReport::default();
        self.erase_queued(shard, self.blocked_up_to(shard), &mut report)
            .await?;
        Ok(report.done > 0)
    }

    /// Tries every unfinished purge now, those that were refused before included.
    pub(crate) async fn erase_all(&self) -> Result<ErasureReport> {
        let mut report = ErasureReport::default();
        for shard in 0..self.outbox.shards().await? {
            self.erase_queued(shard, None, &mut report).await?;
        }
        Ok(report)
    }

    async fn erase_queued(
        &self,
        shard: u16,
        mut after: Option<Uuid>,
        report: &mut ErasureReport,
    ) -> Result<()> {
        loop {
            let entries = self
                .outbox
                .read(&Queue::Erase, shard, after, AT_ONCE)
                .await?;
            // A restore may not have brought the whole history back yet.
            if entries.is_empty() || self.stores.is_restoring().await? {
                return Ok(());
            }
            after = entries.last().map(|queued| queued.position);

            let mut done = Vec::new();
            for queued in entries {
                let id = queued.entry.id;
                if !self.history.is_purged(id).await? {
                    continue;
                }
                match self.erase(id).await {
                    Ok(()) => done.push(queued),
                    // One document's locked content must not keep the others' from being erased.
                    Err(error) if error.kind() == ErrorKind::Conflict => {
                        tracing::warn!(%error, document = %id, "cannot erase a purged document's content");
                        self.block(shard, queued.position);
                        report.refused += 1;
                        report.reason = Some(error);
                    }
                    Err(error) => return Err(error),
                }
            }
            report.done += done.len();
            self.outbox.delete(&Queue::Erase, &done).await?;
        }
    }

    fn blocked_up_to(&self, shard: u16) -> Option<Uuid> {
        let mut blocked = self.blocked.lock();
        blocked.retain(|_, blocked| blocked.since.elapsed() < BLOCKED_FOR);
        blocked.get(&shard).map(|blocked| blocked.up_to)
    }

    fn block(&self, shard: u16, up_to: Uuid) {
        let mut blocked = self.blocked.lock();
        let since = blocked
            .get(&shard)
            .map_or_else(Instant::now, |blocked| blocked.since);
        blocked.insert(shard, Blocked { up_to, since });
    }

    /// A conflict means that the content store refuses. All else that can be erased then has been.
    pub(crate) async fn erase(&self, id: DocumentId) -> Result<()> {
        let links = self.stores.items(keys::shares(id, AT_ONCE));
        let mut rows: Vec<_> = links.map_ok(|item| item.key).try_collect().await?;
        rows.push(keys::notes(id));
        self.stores.kv.delete_many(rows).await?;
        self.stores.retry(|| self.try_erase(id)).await
    }

    /// `None` if an entry has changed since it was read.
    async fn try_erase(&self, id: DocumentId) -> Result<Option<()>> {
        let mut pages = self
            .stores
            .items(keys::revisions(id, SHORT_HISTORY))
            .try_chunks(AT_ONCE)
            .map_err(|failure| failure.1)
            .boxed();
        let mut is_whole = false;
        let mut count = 0;
        let mut refusal = None;
        while let Some(items) = pages.try_next().await? {
            let mut writes = Vec::new();
            for item in items {
                let mut entry = HistoryEntry::decode(&item)?;
                count += 1;
                is_whole = entry.action == Action::Purged && entry.revision == count;
                // The objects first: once the entry is blank, nothing names them.
                if let Some(version) = &mut entry.new_version {
                    match self.delete_objects(&version.object).await {
                        Ok(()) => entry.new_version = None,
                        Err(error) if error.kind() == ErrorKind::Conflict => {
                            version.comment = None;
                            version.file_name = None;
                            refusal = Some(error);
                        }
                        Err(error) => return Err(error),
                    }
                }
                entry.changed.clear();
                if let Some(proof) = &mut entry.proof {
                    proof.salt = None;
                }
                writes.push(Write::delete(keys::old_state(&item.key)));
                let blank = stored::encode(&entry)?;
                // An upgrade may be adding the entry's proof.
                if blank != item.value {
                    writes.push(Write::put(item.key, blank).expecting(Expect::Value(item.value)));
                }
            }
            if !self.stores.commit(writes).await? {
                return Ok(None);
            }
        }
        match refusal {
            Some(refusal) => Err(refusal),
            // A store that shows half of a commit can show a revision before an earlier one's entry.
            None if !is_whole => Err(Error::unavailable(
                "the document's history is not all there yet",
            )),
            None => Ok(Some(())),
        }
    }

    /// Tries a version's renditions and its content, each whatever became of the others.
    async fn delete_objects(&self, content_object: &str) -> Result<()> {
        let objects = &self.stores.objects;
        let mut outcome = Ok(());
        let mut pages = objects.list_folder(&Rendition::pages_folder(content_object));
        while let Some(page) = pages.try_next().await? {
            outcome = objects.delete(&page.name).await.and(outcome);
        }
        for object in Rendition::possible_objects(content_object) {
            outcome = objects.delete(&object).await.and(outcome);
        }
        objects.delete(content_object).await.and(outcome)
    }
}

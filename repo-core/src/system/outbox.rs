//! The outbox: work that commits with a change, and is done afterwards.
//!
//! Its queues store no read position. A reader takes from the front and deletes what it has done,
//! because an entry's key is chosen before its commit and may land behind any saved position.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use uuid::Uuid;

use crate::{
    CaseKey, DocumentId, Queue, Result,
    kv::{COMMIT_WRITES, Item, Key, Write},
    model::document_id::{time_of, time_ordered},
    storage::{identity::Identity, keys, stored, stores::Stores},
};

/// Says that a document has reached a sequence or, if its ID [is a case's](DocumentId::is_of_case), that the
/// case has reached a revision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutboxEntry {
    /// The case that the document was in then.
    pub case: CaseKey,
    /// The document.
    pub id: DocumentId,
    /// See [`Record::sequence`](crate::Record::sequence).
    pub sequence: u64,
    /// The document was seen to be gone, so its history need not show this sequence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gone: bool,
    /// It stands for an entry in a text queue too, which [`Outbox::delete`] then writes by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) leads_to_text: bool,
}

impl OutboxEntry {
    pub(crate) fn new(case: &CaseKey, id: DocumentId, sequence: u64) -> Self {
        Self {
            case: case.clone(),
            id,
            sequence,
            gone: false,
            leads_to_text: false,
        }
    }

    pub(crate) fn of_case(case: &CaseKey, revision: u64) -> Self {
        Self::new(case, DocumentId::of_case(case), revision)
    }
}

/// An entry, and where in its queue it lies.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueuedEntry {
    /// What it says.
    pub entry: OutboxEntry,
    /// Which of the queue's partitions holds it.
    pub shard: u16,
    /// Orders the entries of a shard, roughly by time.
    pub position: Uuid,
}

impl QueuedEntry {
    /// When its change was made.
    pub fn queued_at(&self) -> Timestamp {
        time_of(self.position)
    }

    fn key(&self, queue: &Queue) -> Key {
        keys::outbox_entry(queue, self.shard, self.position)
    }

    fn decode(item: &Item, shard: u16) -> Result<Self> {
        let position = Uuid::from_slice(&item.key.sort).map_err(|_| stored::damaged())?;
        Ok(Self {
            entry: stored::decode(&item.value)?,
            shard,
            position,
        })
    }
}

/// The queues that feed the indexes, text extraction and erasure. It checks no access.
#[derive(Clone)]
pub struct Outbox {
    pub(super) stores: Arc<Stores>,
}

impl Outbox {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
        }
    }

    /// Changes each time that this process adds entries to the queue or removes some.
    pub fn watch(&self, queue: &Queue) -> watch::Receiver<()> {
        self.stores.queue_watchers.watch(queue)
    }

    /// How many shards each queue has now. Another node may have raised it since this one started.
    pub async fn shards(&self) -> Result<u16> {
        if !self.stores.kv.is_shared() {
            return Ok(self.stores.identity.queue_shards);
        }
        let identity = Identity::read(self.stores.kv.as_ref()).await?;
        Ok(identity.ok_or_else(stored::damaged)?.value.queue_shards)
    }

    /// The oldest entries of a shard, or those that follow `after`.
    pub async fn read(
        &self,
        queue: &Queue,
        shard: u16,
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<QueuedEntry>> {
        let after = after.map(|position| position.as_bytes().to_vec());
        let scan = keys::outbox_entries(queue, shard, limit).resumed(after);
        let items = self.stores.scan_fully(scan).await?;
        items
            .iter()
            .map(|item| QueuedEntry::decode(item, shard))
            .collect()
    }

    /// The last entry of a shard.
    pub async fn newest(&self, queue: &Queue, shard: u16) -> Result<Option<QueuedEntry>> {
        let scan = keys::outbox_entries(queue, shard, 1).reversed();
        let items = self.stores.scan_fully(scan).await?;
        items
            .first()
            .map(|item| QueuedEntry::decode(item, shard))
            .transpose()
    }

    /// Removes entries whose work is durably done.
    pub async fn delete(&self, queue: &Queue, entries: &[QueuedEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.hand_on_to_extraction(queue, entries).await?;
        let keys = entries.iter().map(|queued| queued.key(queue)).collect();
        self.stores.kv.delete_many(keys).await?;
        self.stores
            .queue_watchers
            .wake(queue.to_string().as_bytes());
        Ok(())
    }

    /// They keep their positions, so doing it twice adds nothing.
    async fn hand_on_to_extraction(&self, from: &Queue, entries: &[QueuedEntry]) -> Result<()> {
        let to = match from {
            Queue::Live => Queue::Text,
            Queue::Bulk => Queue::BulkText,
            _ => return Ok(()),
        };
        let mut commits = Vec::new();
        for queued in entries.iter().filter(|queued| queued.entry.leads_to_text) {
            let value = stored::encode(&queued.entry)?;
            commits.push(vec![Write::put(queued.key(&to), value)]);
        }
        self.commit_all(commits).await
    }

    async fn commit_all(&self, commits: Vec<Vec<Write>>) -> Result<()> {
        for outcome in self.stores.commit_each(commits).await {
            let _unconditional = outcome?;
        }
        Ok(())
    }

    /// Copies entries to another queue. They keep their positions, so doing it twice adds nothing.
    pub async fn copy(&self, to: &Queue, entries: &[QueuedEntry]) -> Result<()> {
        let mut commits = Vec::new();
        for chunk in entries.chunks(COMMIT_WRITES) {
            let mut writes = Vec::with_capacity(chunk.len());
            for queued in chunk {
                writes.push(Write::put(queued.key(to), stored::encode(&queued.entry)?));
            }
            commits.push(writes);
        }
        self.commit_all(commits).await
    }

    /// Empties a queue that nobody needs.
    pub async fn clear(&self, queue: &Queue) -> Result<()> {
        for shard in 0..self.shards().await? {
            let scan = keys::outbox_entries(queue, shard, 1);
            self.stores.kv.clear(scan.keyspace, &scan.partition).await?;
        }
        Ok(())
    }

    /// The write that adds an entry, for the commit of its change.
    pub(crate) fn entry_write(&self, queue: &Queue, entry: &OutboxEntry) -> Result<Write> {
        let shard = entry.id.spread() % u32::from(self.stores.identity.queue_shards.max(1));
        let position = time_ordered(self.stores.now(), self.stores.environment.random());
        Ok(Write::put(
            keys::outbox_entry(queue, shard as u16, position),
            stored::encode(entry)?,
        ))
    }
}

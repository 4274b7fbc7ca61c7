//! Change notes: queues that are drained, since a cursor would skip a writer that commits late.

use std::{collections::HashMap, fmt};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use uuid::Uuid;

use super::Repository;
use crate::Signal;
use crate::{
    CaseKey, DocumentId, Result,
    document_id::{time_of, time_ordered},
    keys,
    kv::{COMMIT_WRITES, Item, Outcome, Write},
    stored,
};

/// Lanes keep one kind of work from starving another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Lane {
    Live,
    Bulk,
    /// Content whose text is to be extracted.
    Text,
    BulkText,
    Ocr,
    /// Purged documents whose content may not be erased yet.
    Erase,
    /// Notes that wait for one generation of an index.
    Parked(String),
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live => f.write_str("live"),
            Self::Bulk => f.write_str("bulk"),
            Self::Text => f.write_str("text"),
            Self::BulkText => f.write_str("bulk-text"),
            Self::Ocr => f.write_str("ocr"),
            Self::Erase => f.write_str("erase"),
            Self::Parked(generation) => write!(f, "parked:{generation}"),
        }
    }
}

/// Says that a document has reached a sequence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    pub case: CaseKey,
    pub id: DocumentId,
    pub sequence: u64,
    /// The document was seen to be gone, so its history need not show this sequence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gone: bool,
}

impl Note {
    pub(super) fn new(case: &CaseKey, id: DocumentId, sequence: u64) -> Self {
        Self {
            case: case.clone(),
            id,
            sequence,
            gone: false,
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueuedNote {
    pub note: Note,
    pub shard: u16,
    /// Orders the notes of a shard, roughly by time.
    pub place: Uuid,
}

impl QueuedNote {
    pub fn queued_at(&self) -> Timestamp {
        time_of(self.place)
    }

    fn decode(item: &Item, shard: u16) -> Result<Self> {
        let place = Uuid::from_slice(&item.key.sort).map_err(|_| stored::damaged())?;
        Ok(Self {
            note: stored::decode(&item.value)?,
            shard,
            place,
        })
    }
}

/// Wakes whoever drains a lane, or waits for it to drain, when this process changes it.
#[derive(Default)]
pub(super) struct Signals(Mutex<HashMap<Vec<u8>, Signal>>);

impl Signals {
    fn raise(&self, lane: &[u8]) {
        if let Some(signal) = self.0.lock().get(lane) {
            signal.raise(());
        }
    }
}

impl Repository {
    /// Changes each time that this process adds notes to the lane or removes some.
    pub fn watch_lane(&self, lane: &Lane) -> watch::Receiver<()> {
        let mut signals = self.shared.signals.0.lock();
        signals.retain(|_, signal| signal.is_watched());
        signals
            .entry(lane.to_string().into_bytes())
            .or_default()
            .watch()
    }

    /// How many shards a lane has now. Another node may have raised it since this one started.
    pub async fn queue_shards(&self) -> Result<u16> {
        if !self.is_shared() {
            return Ok(self.shared.identity.queue_shards);
        }
        let identity = self
            .row::<super::Identity>(&super::IDENTITY.0, super::IDENTITY.1)
            .await?;
        Ok(identity.ok_or_else(stored::damaged)?.value.queue_shards)
    }

    /// The oldest notes of a shard, or those that follow `after`.
    pub async fn notes(
        &self,
        lane: &Lane,
        shard: u16,
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<QueuedNote>> {
        let scan = after
            .into_iter()
            .fold(keys::notes(lane, shard, limit), |scan, place| {
                scan.after(place.as_bytes().to_vec())
            });
        self.scan_fully(scan)
            .await?
            .iter()
            .map(|item| QueuedNote::decode(item, shard))
            .collect()
    }

    pub async fn newest_note(&self, lane: &Lane, shard: u16) -> Result<Option<QueuedNote>> {
        let items = self
            .scan_fully(keys::notes(lane, shard, 1).reversed())
            .await?;
        items
            .first()
            .map(|item| QueuedNote::decode(item, shard))
            .transpose()
    }

    pub async fn delete_notes(&self, lane: &Lane, notes: &[QueuedNote]) -> Result<()> {
        if !notes.is_empty() {
            self.kv()
                .delete_many(
                    notes
                        .iter()
                        .map(|queued| keys::note(lane, queued.shard, queued.place))
                        .collect(),
                )
                .await?;
            self.shared.signals.raise(lane.to_string().as_bytes());
        }
        Ok(())
    }

    /// Copies notes to another lane. They keep their places, so doing it twice adds nothing.
    pub async fn copy_notes(&self, to: &Lane, notes: &[QueuedNote]) -> Result<()> {
        let write = |queued: &QueuedNote| {
            Ok(Write::put(
                keys::note(to, queued.shard, queued.place),
                stored::encode(&queued.note)?,
            ))
        };
        let commits = notes
            .chunks(COMMIT_WRITES)
            .map(|chunk| chunk.iter().map(write).collect())
            .collect::<Result<_>>()?;
        self.commit_all(commits)
            .await
            .into_iter()
            .try_for_each(|outcome| outcome.map(drop))
    }

    pub async fn clear_lane(&self, lane: &Lane) -> Result<()> {
        for shard in 0..self.queue_shards().await? {
            let queue = keys::notes(lane, shard, 1);
            self.kv().clear(queue.keyspace, &queue.partition).await?;
        }
        Ok(())
    }

    pub(super) fn note_write(&self, lane: &Lane, note: &Note) -> Result<Write> {
        let shard = note.id.spread() % u32::from(self.shared.identity.queue_shards.max(1));
        let place = time_ordered(self.environment().now(), self.environment().random());
        Ok(Write::put(
            keys::note(lane, shard as u16, place),
            stored::encode(note)?,
        ))
    }

    /// Commits, and wakes the lanes that gained a note.
    pub(super) async fn commit_all(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        let mut lanes: Vec<Vec<u8>> = Vec::new();
        for lane in commits
            .iter()
            .flatten()
            .filter_map(|write| keys::lane_name(&write.key))
        {
            if !lanes.iter().any(|known| known == lane) {
                lanes.push(lane.to_vec());
            }
        }
        // Raised on drop, since a commit can land after its caller has hung up.
        let _wake = Wake {
            signals: &self.shared.signals,
            lanes,
        };
        self.kv().commit_many(commits).await
    }

    /// Says whether its conditions held. It is refused during a restore.
    pub(super) async fn commit_one(&self, writes: Vec<Write>) -> Result<bool> {
        self.put_in_use().await?;
        self.commit_beside_restore(writes).await
    }

    /// For what a restore neither undoes nor depends on: the events of downloads, and extracted text.
    pub(super) async fn commit_beside_restore(&self, writes: Vec<Write>) -> Result<bool> {
        let outcome = self.commit_all(vec![writes]).await.pop();
        Ok(outcome.transpose()?.is_some_and(Outcome::is_committed))
    }
}

struct Wake<'a> {
    signals: &'a Signals,
    lanes: Vec<Vec<u8>>,
}

impl Drop for Wake<'_> {
    fn drop(&mut self) {
        self.lanes.iter().for_each(|lane| self.signals.raise(lane));
    }
}

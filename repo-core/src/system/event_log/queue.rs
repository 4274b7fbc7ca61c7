//! Where an event is written: its trails, and the queue in which it waits to be sealed.
//!
//! The low bits of an event's ID are its shard, so the event alone says where its entry lies.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures::future::try_join_all;
use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    Action, AuditEvent, Error, Result,
    kv::{Item, Key, Scan, VALUE_BYTES, Write},
    model::document_id::time_ordered,
    storage::{identity::MAX_SHARDS, keys, stored, stores::Stores},
};

pub(crate) const EVENTS: &str = "events";
/// Events from before the log. Their keys put them in order of time, however they were found.
pub(crate) const OLD_EVENTS: &str = "old-events";
pub(crate) const OLD_EVENT_SHARDS: u16 = 16;

/// Leaves room for a segment's header.
const MAX_EVENT_BYTES: usize = VALUE_BYTES - 256;
/// About how many events one read takes from all the shards together.
const BATCH_EVENTS: usize = 6000;

pub(crate) fn in_shard(id: Uuid, shard: u16) -> Uuid {
    let bits = id.as_u128();
    Uuid::from_u128(bits - bits % u128::from(MAX_SHARDS) + u128::from(shard))
}

pub(crate) fn entry_key(event: &AuditEvent) -> Result<Key> {
    let stamp = Stamp {
        id: event.id.ok_or_else(stored::damaged)?,
        at: event.at,
        before_log: event.before_log,
    };
    Ok(stamp.entry_key())
}

/// All that sealing reads of an event, so that a node also seals what a later release has recorded.
#[derive(Deserialize)]
pub(crate) struct Stamp {
    pub id: Uuid,
    at: Timestamp,
    #[serde(default)]
    before_log: bool,
}

impl Stamp {
    pub fn decode(json: &[u8]) -> Result<Self> {
        stored::from_json(json)
    }

    pub fn entry_key(&self) -> Key {
        let queue = if self.before_log { OLD_EVENTS } else { EVENTS };
        let shard = (self.id.as_u128() % u128::from(MAX_SHARDS)) as u16;
        keys::outbox_entry(queue, shard, self.id)
    }
}

/// An event that waits to be sealed.
pub(crate) struct Waiting {
    pub id: Uuid,
    pub at: Timestamp,
    pub key: Key,
    pub json: Bytes,
}

impl Waiting {
    fn decode(item: &Item) -> Result<Self> {
        let json = item.value.slice_ref(stored::body(&item.value)?);
        let stamp = Stamp::decode(&json)?;
        let key = stamp.entry_key();
        let is_one_line = str::from_utf8(&json).is_ok_and(|text| !text.contains('\n'));
        if key != item.key || !is_one_line {
            return Err(stored::damaged());
        }
        Ok(Self {
            id: stamp.id,
            at: stamp.at,
            key,
            json,
        })
    }
}

/// The oldest events of a queue, in order of time.
#[derive(Default)]
pub(crate) struct Batch {
    pub events: Vec<Waiting>,
    pub has_more: bool,
}

impl Stores {
    /// The ID of an event that is about to be committed.
    pub fn new_event_id(&self, at: Timestamp) -> Uuid {
        let shard = self.environment.random() % u64::from(self.identity.queue_shards);
        in_shard(time_ordered(at, self.environment.random()), shard as u16)
    }

    /// Where an event is kept beside the log: in the trail of each case that it names and, if it is a
    /// download or is about a note or a link, in the document's history.
    pub fn trail_keys(&self, event: &AuditEvent) -> Vec<Key> {
        let id = event.id.unwrap_or_default();
        let cases = event.case.iter().chain(&event.from_case);
        let mut trail_keys: Vec<_> = cases
            .map(|case| keys::audit(&self.case_key(case), id))
            .collect();
        trail_keys.dedup();
        if let Some(document) = event.document
            && (event.action == Action::Downloaded || event.action.is_of_note_or_link())
        {
            trail_keys.push(keys::download(document, id));
        }
        trail_keys
    }

    /// The history entry of the document or the case, if the event made a revision.
    pub fn revision_key(&self, event: &AuditEvent) -> Option<Key> {
        let revision = event.revision?;
        Some(match event.document {
            Some(document) => keys::revision(document, revision),
            None => keys::case_revision(&self.case_key(event.case.as_ref()?), revision),
        })
    }

    /// The writes that record an event, for the commit of whatever it tells of.
    pub fn event_writes(&self, mut event: AuditEvent) -> Result<Vec<Write>> {
        if event.id.is_none() {
            event.id = Some(self.new_event_id(event.at));
        }
        let value = stored::encode(&event)?;
        if value.len() > MAX_EVENT_BYTES {
            return Err(Error::too_large(
                "the change is too large for one audit event; make it in several steps",
            ));
        }
        self.has_made_events.store(true, Ordering::Relaxed);
        let places = self
            .trail_keys(&event)
            .into_iter()
            .chain([entry_key(&event)?]);
        Ok(places.map(|key| Write::put(key, value.clone())).collect())
    }

    /// Records what changes no record, such as an access. A restore neither undoes it nor depends on it.
    pub async fn record(&self, event: AuditEvent) -> Result<()> {
        self.commit_even_in_restore(self.event_writes(event)?)
            .await?;
        Ok(())
    }

    pub async fn waiting_events(&self, queue: &str, shards: u16) -> Result<Batch> {
        let limit = BATCH_EVENTS.div_ceil(usize::from(shards.max(1)));
        let reads = (0..shards).map(|shard| self.front(keys::outbox_entries(queue, shard, limit)));

        let mut batch = Batch::default();
        let mut horizon = Uuid::max();
        let mut damaged = Vec::new();
        for (items, has_more) in try_join_all(reads).await? {
            let mut last_id = None;
            for item in items {
                match Waiting::decode(&item) {
                    Ok(event) => last_id = Some(batch.events.push_mut(event).id),
                    Err(_) => {
                        let entry = String::from_utf8_lossy(&item.value);
                        tracing::error!(?entry, "a damaged event cannot be sealed, and is dropped");
                        damaged.push(item.key);
                    }
                }
            }
            if has_more {
                batch.has_more = true;
                horizon = horizon.min(last_id.unwrap_or(horizon));
            }
        }
        if !damaged.is_empty() {
            // Left there, they would keep every later event out of the log.
            self.kv.delete_many(damaged).await?;
        }
        // Past the horizon, a shard that has more may hold earlier events.
        batch.events.retain(|event| event.id <= horizon);
        batch.events.sort_unstable_by_key(|event| event.id);
        Ok(batch)
    }

    /// The first page that is not empty, and whether more may follow.
    async fn front(&self, mut scan: Scan) -> Result<(Vec<Item>, bool)> {
        loop {
            let page = self.kv.scan(&scan).await?;
            match page.next {
                Some(next) if page.items.is_empty() => scan = scan.after(next),
                next => return Ok((page.items, next.is_some())),
            }
        }
    }
}

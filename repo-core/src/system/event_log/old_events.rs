//! Sealing the events from before the log, once, after an upgrade or the restore of an older backup.
//!
//! Two walks put them all in a queue of their own, which is then sealed in order of time. Each revision
//! gets its proof on the way, so from then on a change to what it left shows.

use bytes::Bytes;
use uuid::Uuid;

use super::{
    log::EventLog,
    queue::{self, OLD_EVENT_SHARDS},
};
use crate::{
    AuditEvent, Case, DocumentId, ErrorKind, Record, Result, Row,
    kv::{Expect, Item, Key, Keyspace, Write},
    model::document_id::time_ordered,
    storage::{
        commits::pack,
        keys::{self, KeyKind},
        log_state::{OLD_EVENTS_ROW, OldEvents},
        stored,
        tables::{LOG, RUNNING_UPGRADES},
        upgrade::EVENTS_ROW,
    },
    system::{case_history::CaseEntry, history::HistoryEntry, proof::Proof},
};

const PAGE: usize = 500;
const PASSES: [Keyspace; 2] = [Keyspace::History, Keyspace::Cases];
/// Enough for a small repository, whose log then begins with its oldest event.
const STEPS_AT_ONCE: usize = 20;

/// The same for each attempt, since it is made from the row that the event was found in.
fn old_event_id(event: &AuditEvent, source: &Key) -> Uuid {
    let hash = blake3::hash(&[&source.partition[..], &source.sort].concat());
    let random = u64::from_le_bytes(std::array::from_fn(|byte| hash.as_bytes()[byte]));
    let shard = (random % u64::from(OLD_EVENT_SHARDS)) as u16;
    queue::in_shard(time_ordered(event.at, random), shard)
}

fn queue_write(event: &AuditEvent) -> Result<Write> {
    Ok(Write::put(queue::entry_key(event)?, stored::encode(event)?))
}

impl EventLog {
    pub(crate) async fn old_events(&self) -> Result<Option<Row<OldEvents>>> {
        LOG.read(self.stores.kv.as_ref(), OLD_EVENTS_ROW).await
    }

    /// Does all of a small repository, and leaves the rest of a large one to the upgrade's job.
    pub(crate) async fn begin_old_events(&self) {
        let begin = async {
            for _ in 0..STEPS_AT_ONCE {
                if self.advance_old_events().await?.is_none() {
                    let job = Write::delete(RUNNING_UPGRADES.key(EVENTS_ROW));
                    return self.stores.commit_rows(vec![job]).await;
                }
            }
            Ok(false)
        };
        if let Err(error) = begin.await {
            tracing::warn!(%error, "cannot seal the events from before the upgrade yet");
        }
    }

    /// Seals every event that there is so far, those from before the log included.
    pub async fn seal_everything(&self) -> Result<()> {
        while self.advance_old_events().await?.is_some() {}
        self.catch_up().await
    }

    /// One step, which any node may take at any time. It gives the progress, unless nothing is left.
    pub(crate) async fn advance_old_events(&self) -> Result<Option<OldEvents>> {
        let stores = &self.stores;
        let Some(row) = self.old_events().await? else {
            return Ok(None);
        };
        stores.check_not_restoring().await?;
        let mut progress = row.value.clone();
        let Some(keyspace) = PASSES.get(progress.passes_done) else {
            let round = self.seal_old_round().await?;
            // A round leaves the events whose times fall within it, as old ones can on a clock that is behind.
            if round.oldest.is_none() && !round.left_newest {
                stores.commit_rows(vec![LOG.remove(&row)]).await?;
            }
            return Ok(Some(progress));
        };

        let mut groups = Vec::new();
        for item in stores.walk(*keyspace, &mut progress.position, PAGE).await? {
            progress.rows += 1;
            match self.writes_for(&item).await {
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    tracing::error!(%error, "an event from before the upgrade cannot be sealed");
                }
                writes => groups.push(writes?),
            }
        }
        progress.passes_done += usize::from(progress.position.is_none());
        // The condition keeps a slow node from queueing an event that has been sealed since.
        for writes in pack(groups, &LOG.unchanged(&row)) {
            if !stores.commit_rows(writes).await? {
                return Ok(Some(row.value));
            }
        }
        let save = LOG.replace(OLD_EVENTS_ROW, Some(&row), &progress)?;
        stores.commit_rows(vec![save]).await?;
        Ok(Some(progress))
    }

    async fn writes_for(&self, item: &Item) -> Result<Vec<Write>> {
        match (keys::kind(&item.key), keys::history_owner(&item.key)) {
            (KeyKind::Revision, Some(id)) => self.revision_writes(item, id).await,
            (KeyKind::Trail, owner) => {
                let event: AuditEvent = stored::decode(&item.value)?;
                // A document's events are taken from its history, and a merge's from its target's trail.
                let is_source = owner.is_some()
                    || event.document.is_none()
                        && event.case.as_ref().is_some_and(|case| {
                            self.stores.case_key(case).as_str().as_bytes() == item.key.partition
                        });
                if event.id.is_some() || !is_source {
                    return Ok(Vec::new());
                }
                self.trail_writes(item, event).await
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn revision_writes(&self, item: &Item, id: DocumentId) -> Result<Vec<Write>> {
        let mut entry = HistoryEntry::decode(item)?;
        if entry.proof.is_some() {
            return Ok(Vec::new());
        }
        let event_id = old_event_id(&entry.event(id), &item.key);
        let case = self.stores.case_key(&entry.case);
        let record = entry.lifecycle().map(|lifecycle| lifecycle.key(&case, id));
        let revision_of = |value: &[u8]| Ok(Record::decode(value)?.document.revision);
        let (state, condition) = self
            .state_left_by(&item.key, entry.revision, record, revision_of)
            .await?;

        entry.proof = Some(self.old_proof(event_id, state.as_deref(), &entry.details()?)?);
        let unchanged = Expect::Value(item.value.clone());
        let mut writes = vec![
            Write::put(item.key.clone(), stored::encode(&entry)?).expecting(unchanged),
            queue_write(&entry.event(id))?,
        ];
        writes.extend(condition);
        Ok(writes)
    }

    async fn trail_writes(&self, item: &Item, mut event: AuditEvent) -> Result<Vec<Write>> {
        let event_id = old_event_id(&event, &item.key);
        event.id = Some(event_id);
        event.before_log = true;
        let (None, Some(case), Some(revision)) = (event.document, &event.case, event.revision)
        else {
            return Ok(vec![queue_write(&event)?]);
        };

        let case = self.stores.case_key(case);
        let key = keys::case_revision(&case, revision);
        if self.stores.kv.get(&key).await?.is_some() {
            return Ok(Vec::new());
        }
        let revision_of = |value: &[u8]| Ok(stored::decode::<Case>(value)?.revision);
        let (state, condition) = self
            .state_left_by(&key, revision, Some(keys::case(&case)), revision_of)
            .await?;
        let entry = CaseEntry {
            revision,
            at: event.at,
            action: event.action,
            proof: self.old_proof(event_id, state.as_deref(), &[])?,
        };
        let mut writes = vec![
            Write::put(key, stored::encode(&entry)?).expecting(Expect::Absent),
            queue_write(&entry.proof.add_to(event))?,
        ];
        writes.extend(condition);
        Ok(writes)
    }

    /// Only the last revision before the upgrade has a state: the record, or what a change has kept of it
    /// since. If there is none, the condition says so.
    async fn state_left_by(
        &self,
        entry: &Key,
        revision: u64,
        record: Option<Key>,
        revision_of: impl Fn(&[u8]) -> Result<u64>,
    ) -> Result<(Option<Bytes>, Option<Write>)> {
        if let Some(key) = record
            && let Some(value) = self.stores.kv.get(&key).await?
            && revision_of(&value)? == revision
        {
            return Ok((Some(value), None));
        }
        let key = keys::old_state(entry);
        Ok(match self.stores.kv.get(&key).await? {
            Some(value) => (Some(value), None),
            None => (None, Some(Write::check(key, Expect::Absent))),
        })
    }

    fn old_proof(&self, event: Uuid, state: Option<&[u8]>, details: &[u8]) -> Result<Proof> {
        Ok(Proof {
            before_log: true,
            ..Proof::new(event, self.stores.environment.salt(), state, details)?
        })
    }
}

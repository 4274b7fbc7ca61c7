//! Checking what each revision left, as a record or as an old state, against the hash in its event.

use futures::TryStreamExt;

use super::{report::place, tally::Side, verifier::Verifier};
use crate::{
    Action, AuditEvent, Result,
    kv::{Expect, Item, Key, Keyspace, Write},
    storage::{keys, stored, stores::Stores},
    system::{
        case_history::CaseEntry,
        history::{HistoryEntry, SHORT_HISTORY},
        proof::{NO_RECORD, Proof, record_hash},
    },
};

/// A revision of a document or of a case.
pub(super) struct Revision {
    key: Key,
    number: u64,
    action: Action,
    proof: Proof,
    details: Vec<u8>,
    /// Where it left the record, unless it purged it.
    record: Option<Key>,
}

impl Revision {
    /// With the event that the entry stands for. An entry with no proof is in no log, which shows elsewhere.
    pub fn decode(stores: &Stores, item: &Item) -> Result<(Option<Self>, AuditEvent)> {
        let key = item.key.clone();
        let Some(id) = keys::history_owner(&key) else {
            let entry: CaseEntry = stored::decode(&item.value)?;
            let event = entry.outline();
            let revision = Self {
                record: Some(keys::case_of(&key)),
                key,
                number: entry.revision,
                action: entry.action,
                proof: entry.proof,
                details: Vec::new(),
            };
            return Ok((Some(revision), event));
        };
        let entry = HistoryEntry::decode(item)?;
        let event = entry.event(id);
        let details = entry.details()?;
        let lifecycle = entry.lifecycle();
        let revision = entry.proof.map(|proof| Self {
            record: lifecycle.map(|lifecycle| lifecycle.key(&stores.case_key(&entry.case), id)),
            key,
            number: entry.revision,
            action: entry.action,
            proof,
            details,
        });
        Ok((revision, event))
    }

    /// Where its state should be.
    pub fn state_key(&self, is_newest: bool) -> Key {
        match &self.record {
            Some(record) if is_newest => record.clone(),
            _ => keys::old_state(&self.key),
        }
    }

    fn calls_for_erasure(&self) -> bool {
        matches!(self.action, Action::Purged | Action::ErasureStarted)
    }
}

/// The revisions of one document or case that a scan has met so far.
#[derive(Default)]
pub(super) struct Seen {
    /// Whether it is the newest shows only with the next.
    last: Option<Revision>,
    /// Those with no salt, which a later purge or erasure must account for.
    erased: Vec<Revision>,
}

impl Verifier {
    /// Takes the next revision of a scan, or its end, and counts the state that the one before should have left.
    pub async fn expect_state(&self, seen: &mut Seen, next: Option<Revision>) -> Result<()> {
        let Some(revision) = std::mem::replace(&mut seen.last, next) else {
            return Ok(());
        };
        let next = seen.last.as_ref();
        let is_newest = next.is_none_or(|next| next.key.partition != revision.key.partition);
        let calls_for_erasure = revision.calls_for_erasure();
        match revision.proof.record_hash(&revision.details) {
            // It is a purge, or was replaced before the upgrade.
            Some(NO_RECORD) if !is_newest || revision.record.is_none() => {}
            Some(hash) => self
                .states
                .add_at(Side::Expected, revision.state_key(is_newest), hash),
            None if is_newest && revision.record.is_some() => self.examine(&revision).await?,
            None => seen.erased.push(revision),
        }
        if calls_for_erasure {
            seen.erased.clear();
        }
        if is_newest {
            for revision in std::mem::take(&mut seen.erased) {
                self.examine(&revision).await?;
            }
        }
        Ok(())
    }

    /// Reads the state that a revision left, and reports it if it is wrong.
    pub async fn examine(&self, revision: &Revision) -> Result<()> {
        self.stores().retry(|| self.try_examine(revision)).await
    }

    /// `None` if a change came between its reads.
    async fn try_examine(&self, revision: &Revision) -> Result<Option<()>> {
        let stores = self.stores();
        let (newest, is_erased) = self.later_revisions(revision).await?;
        let is_newest = newest == revision.number;
        let key = revision.state_key(is_newest);
        let state = stores.kv.get(&key).await?;
        let expected = revision.proof.record_hash(&revision.details);
        let is_as_expected = expected.is_some() && expected == record_hash(state.as_deref()).ok();
        if is_as_expected && (state.is_some() || !is_newest) {
            return Ok(Some(()));
        }
        // Nothing shows a purged document's old values, which may outlast their salt for a moment.
        if is_erased && (state.is_none() || revision.key.keyspace == Keyspace::History) {
            return Ok(Some(()));
        }

        let problem = match (is_newest, &state) {
            (true, None) => "its record is missing",
            (true, Some(_)) => {
                "its record or its content's hash was changed: it is not what the log says this revision left"
            }
            (false, None) => "its old values were removed",
            (false, Some(_)) => {
                "its old values or its content's hash were changed: they are not what the log says this revision left"
            }
        };
        let no_later = keys::other_revision(&revision.key, newest.saturating_add(1));
        let as_read = vec![
            Write::check(key, state.map_or(Expect::Absent, Expect::Value)),
            Write::check(no_later, Expect::Absent),
        ];
        if !stores.commit_rows(as_read).await? {
            return Ok(None);
        }
        self.report.fault(place(&revision.key), problem);
        Ok(Some(()))
    }

    /// The number of the newest revision, and whether one has called for this one's state to be erased.
    async fn later_revisions(&self, revision: &Revision) -> Result<(u64, bool)> {
        let scan = keys::sibling_revisions(&revision.key, SHORT_HISTORY).reversed();
        let mut items = self.stores().items(scan);
        let mut newest = revision.number;
        while let Some(item) = items.try_next().await?
            && item.key.sort >= revision.key.sort
        {
            newest = newest.max(keys::revision_number(&item.key));
            if let Ok((Some(later), _)) = Revision::decode(self.stores(), &item)
                && later.calls_for_erasure()
            {
                return Ok((newest, true));
            }
            // Nothing follows a purge, so a document's newest entry says all.
            if item.key.keyspace == Keyspace::History {
                break;
            }
        }
        Ok((newest, false))
    }
}

//! Checking what each revision left, as a record or as an old state, against the hash in its event.

use bytes::Bytes;
use futures::TryStreamExt;

use super::{report::place, tally::Side, verifier::Verifier};
use crate::{
    Action, AuditEvent, Result,
    kv::{Expect, Item, Key, Keyspace, Write},
    storage::{keys, stored, stores::Stores},
    system::{
        case_history::CaseEntry,
        history::{HistoryEntry, SHORT_HISTORY},
        proof::Proof,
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
    fn state_key(&self, is_newest: bool) -> Key {
        match &self.record {
            Some(record) if is_newest => record.clone(),
            _ => keys::old_state(&self.key),
        }
    }

    fn covers(&self, state: Option<&Bytes>) -> bool {
        self.proof
            .covers(state.map(|state| &state[..]), &self.details)
    }
}

impl Verifier {
    /// Takes the last of each document's or case's revisions for its newest, and looks closer only if that fails.
    pub async fn check_states(&self, revisions: &[Revision]) -> Result<()> {
        let followers = revisions.iter().skip(1).map(Some).chain([None]);
        let is_last = |(revision, next): (&Revision, Option<&Revision>)| {
            next.is_none_or(|next| next.key.partition != revision.key.partition)
        };
        let are_last: Vec<_> = revisions.iter().zip(followers).map(is_last).collect();
        let state_keys = revisions.iter().zip(&are_last);
        let state_keys: Vec<_> = state_keys
            .map(|(revision, is_last)| revision.state_key(*is_last))
            .collect();
        let covers = |position: usize, state: Bytes| Ok(revisions[position].covers(Some(&state)));
        let are_covered = self.stores().read_each(&state_keys, covers).await?;

        let mut purged = None;
        for (position, revision) in revisions.iter().enumerate().rev() {
            if revision.action == Action::Purged {
                purged = Some(&revision.key.partition);
            }
            match are_covered[position] {
                _ if purged == Some(&revision.key.partition) => {}
                Some(true) if are_last[position] => {
                    self.records.add(Side::Expected, &state_keys[position])
                }
                Some(true) => {}
                // It was replaced before the upgrade.
                None if !are_last[position] && revision.covers(None) => {}
                _ => self.stores().retry(|| self.try_examine(revision)).await?,
            }
        }
        Ok(())
    }

    /// `None` if a change came between its reads.
    async fn try_examine(&self, revision: &Revision) -> Result<Option<()>> {
        let stores = self.stores();
        let (newest, is_erased) = self.later_revisions(revision).await?;
        let is_newest = newest == revision.number;
        let key = revision.state_key(is_newest);
        let state = stores.kv.get(&key).await?;
        if is_newest {
            self.records.add(Side::Expected, &key);
        }
        if revision.covers(state.as_ref()) && (state.is_some() || !is_newest) {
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
            let action = Revision::decode(self.stores(), &item).map(|(_, event)| event.action);
            if matches!(action, Ok(Action::Purged | Action::ErasureStarted)) {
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

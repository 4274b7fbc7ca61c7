//! Finding a document for someone. Every operation on one document starts here.

use bytes::Bytes;

use super::{cases::LoadedCase, not_found::no_such_document};
use crate::{
    Actor, CaseId, CaseKey, DocumentId, Record, Repository, Result, Role,
    kv::{Expect, Key, Write},
    model::access::CaseAccess,
    storage::{keys, lifecycle::Lifecycle},
    system::history::HistoryEntry,
};

/// A document and its case, with the bytes that a commit can expect to find.
pub(crate) struct LoadedDocument {
    pub record: Record,
    pub raw: Bytes,
    pub lifecycle: Lifecycle,
    pub case: LoadedCase,
}

impl LoadedDocument {
    pub fn key(&self) -> Key {
        self.lifecycle.key(&self.case.key, self.record.document.id)
    }

    /// The condition that its record is still as it was read.
    pub fn expectation(&self) -> Expect {
        Expect::Value(self.raw.clone())
    }
}

impl Repository {
    /// A document in one of these `states`, the first of which is the likeliest, if the actor may see it.
    pub(crate) async fn load(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        states: &[Lifecycle],
    ) -> Result<LoadedDocument> {
        self.load_at(actor, &self.case_key(case), id, states).await
    }

    /// As [`Self::load`], in whichever case it is.
    pub(crate) async fn load_by_id(
        &self,
        actor: &Actor,
        id: DocumentId,
        states: &[Lifecycle],
    ) -> Result<LoadedDocument> {
        let newest = self.history().newest(id).await?;
        let newest = newest.ok_or_else(|| no_such_document(id))?;
        self.load(actor, &newest.case, id, states).await
    }

    pub(crate) async fn load_at(
        &self,
        actor: &Actor,
        case: &CaseKey,
        id: DocumentId,
        states: &[Lifecycle],
    ) -> Result<LoadedDocument> {
        actor.require(Role::Reader)?;
        let loaded = match self.read_at(case, id, states[0]).await? {
            Some(loaded) => loaded,
            None => {
                let mut attempts = 0;
                let attempt = || {
                    attempts += 1;
                    self.try_follow_history(case, id, states, attempts == 1)
                };
                self.stores().retry(attempt).await?
            }
        };
        let access = CaseAccess::new(actor, &loaded.case.record.groups);
        if !access.sees_document(&loaded.record.document.groups) {
            return Err(no_such_document(id));
        }
        Ok(loaded)
    }

    /// The history never moves, so it tells a document that is not there from one that is on its way,
    /// which gives `None`.
    async fn try_follow_history(
        &self,
        asked_case: &CaseKey,
        id: DocumentId,
        states: &[Lifecycle],
        is_first_attempt: bool,
    ) -> Result<Option<LoadedDocument>> {
        let not_found = || no_such_document(id);
        let newest = self.history().newest(id).await?.ok_or_else(not_found)?;
        let lifecycle = newest
            .lifecycle()
            .filter(|state| states.contains(state))
            .ok_or_else(not_found)?;
        if !self.has_been_in(asked_case, id, &newest).await? {
            return Err(not_found());
        }

        let case = self.case_key(&newest.case);
        if let Some(loaded) = self.read_at(&case, id, lifecycle).await? {
            return Ok(Some(loaded));
        }
        // Most likely it has just moved, and reading again costs less than the commits below.
        if is_first_attempt {
            return Ok(None);
        }
        // Damage can leave a history without its record, and so does a restore until it ends.
        for key in [lifecycle.key(&case, id), keys::case(&case)] {
            let is_absent = Write::check(key, Expect::Absent);
            if self
                .history()
                .holds_at_revision(is_absent, id, newest.revision)
                .await?
            {
                return Err(not_found());
            }
        }
        Ok(None)
    }

    async fn read_at(
        &self,
        case: &CaseKey,
        id: DocumentId,
        lifecycle: Lifecycle,
    ) -> Result<Option<LoadedDocument>> {
        let started = tokio::time::Instant::now();
        let values = self
            .stores()
            .kv
            .get_many(&[lifecycle.key(case, id), keys::case(case)])
            .await?;
        self.throttle().observe_read(started.elapsed());
        let Ok([Some(raw), Some(case_raw)]) = <[_; 2]>::try_from(values) else {
            return Ok(None);
        };
        Ok(Some(LoadedDocument {
            case: LoadedCase::decode(case.clone(), case_raw)?,
            record: Record::decode(&raw)?,
            raw,
            lifecycle,
        }))
    }

    async fn has_been_in(
        &self,
        case: &CaseKey,
        id: DocumentId,
        newest: &HistoryEntry,
    ) -> Result<bool> {
        let is_case = |named: &CaseId| self.case_key(named) == *case;
        if is_case(&newest.case) || newest.from_case.as_ref().is_some_and(is_case) {
            return Ok(true);
        }
        Ok(self
            .stores()
            .kv
            .get(&keys::moved_out(case, id))
            .await?
            .is_some())
    }
}

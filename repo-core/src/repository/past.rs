//! A document or a case as it was, at a revision or at a time.

use bytes::Bytes;
use futures::TryStreamExt;
use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    Actor, Case, CaseId, Document, DocumentId, Error, Record, Repository, Result,
    kv::Key,
    repository::access::not_found::if_found,
    storage::{keys, lifecycle::CURRENT_OR_TRASH, stored},
    system::history::SHORT_HISTORY,
};

/// Which of a record's states is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AsOf {
    /// The one that this revision left.
    Revision(u64),
    /// The one that the repository held at this time.
    Time(Timestamp),
}

/// What a document's history entry and a case's have in common.
#[derive(Deserialize)]
struct Dated {
    revision: u64,
    at: Timestamp,
}

fn hidden(revision: u64) -> Error {
    Error::not_found(format!(
        "at revision {revision} it was closed to you; ask an admin"
    ))
}

impl Repository {
    /// A document, in the trash or not, as it was. The actor must be able to see it now, and as it was then.
    pub async fn document_as_of(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        as_of: AsOf,
    ) -> Result<Document> {
        let now = self
            .load(actor, case, id, CURRENT_OR_TRASH)
            .await?
            .record
            .document;
        let newest = keys::revision(id, now.revision);
        let revision = match as_of {
            AsOf::Revision(revision) => Some(revision),
            AsOf::Time(time) => self.revision_at(&newest, now.revision, time).await?,
        };
        let revision = revision.ok_or_else(|| not_yet("document"))?;
        if revision == now.revision {
            return Ok(now);
        }
        let value = self.old_state(&newest, now.revision, revision).await?;
        let then = Record::decode(&value)?.document;
        let sees_case = if_found(self.find_case(actor, &then.case).await)?.is_some();
        if !sees_case || !actor.may_see(&then.groups) {
            return Err(hidden(revision));
        }
        Ok(then)
    }

    /// A case's own record as it was. The actor must be able to see it now, and as it was then.
    pub async fn case_as_of(&self, actor: &Actor, case: &CaseId, as_of: AsOf) -> Result<Case> {
        let loaded = self.load_case(actor, case).await?;
        let now = loaded.record;
        let newest = keys::case_revision(&loaded.key, now.revision);
        let revision = match as_of {
            AsOf::Revision(revision) => Some(revision),
            AsOf::Time(time) => {
                // A case that an upload started has no entry for its first revision.
                let first = keys::case_revision(&loaded.key, 1);
                let is_implied = self.stores().kv.get(&first).await?.is_none();
                let implied = (is_implied && now.created_at <= time).then_some(1);
                self.revision_at(&newest, now.revision, time)
                    .await?
                    .or(implied)
            }
        };
        let revision = revision.ok_or_else(|| not_yet("case"))?;
        if revision == now.revision {
            return Ok(now);
        }
        let then: Case = stored::decode(&self.old_state(&newest, now.revision, revision).await?)?;
        if !actor.may_see(&then.groups) {
            return Err(hidden(revision));
        }
        Ok(then)
    }

    /// The last revision, up to the current one, that was made by that time.
    async fn revision_at(&self, entry: &Key, current: u64, time: Timestamp) -> Result<Option<u64>> {
        let scan = keys::sibling_revisions(entry, SHORT_HISTORY).reversed();
        let mut items = self.stores().items(scan);
        while let Some(item) = items.try_next().await? {
            let Dated { revision, at } = stored::decode(&item.value)?;
            if at <= time && revision <= current {
                return Ok(Some(revision));
            }
        }
        Ok(None)
    }

    async fn old_state(&self, entry: &Key, current: u64, revision: u64) -> Result<Bytes> {
        if !(1..current).contains(&revision) {
            return Err(Error::not_found(format!(
                "there is no revision {revision}; use 1 to {current}"
            )));
        }
        let key = keys::old_state(&keys::other_revision(entry, revision));
        self.stores().read_surely(&key).await?.ok_or_else(|| {
            Error::not_found(format!(
                "the values of revision {revision} were not kept: it was replaced before the upgrade that began to keep them, or its case was erased; `casestore audit` names the fields that changed"
            ))
        })
    }
}

fn not_yet(what: &str) -> Error {
    Error::not_found(format!(
        "the {what} was not yet in the repository at that time; give a later one"
    ))
}

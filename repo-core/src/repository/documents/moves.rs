//! Moving a document to another case. Its history stays where it is, and no content is copied.

use std::sync::OnceLock;

use crate::{
    Action, Actor, CaseId, Document, Error, Repository, Result, Role, Target,
    kv::{Expect, Write},
    model::protection,
    repository::{
        access::{cases::LoadedCase, documents::LoadedDocument},
        changes::{case::CaseChange, document::DocumentChange},
        ingest::idempotency::IdempotencyRecord,
    },
    storage::{keys, lifecycle::CURRENT, stored},
    system::access_changes::pending::AccessScope,
};

impl Repository {
    /// Moves a document. A case that the move starts takes the groups of the one that the document leaves.
    pub async fn move_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
    ) -> Result<Document> {
        actor.require(Role::Writer)?;
        self.access_changes().back_off(actor).await?;
        let started_with = OnceLock::new();
        self.stores()
            .retry(|| self.try_move_or_start_case(actor, target, to, &started_with))
            .await
    }

    /// If `to` does not exist, this attempt only starts it, and sets `started_with` to its groups.
    async fn try_move_or_start_case(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
        started_with: &OnceLock<Vec<String>>,
    ) -> Result<Option<Document>> {
        let loaded = self.load_target(actor, target, CURRENT).await?;
        let source = &loaded.case;
        loaded
            .record
            .document
            .check_not_checked_out(actor, self.now())?;
        if started_with
            .get()
            .is_some_and(|groups| *groups != source.record.groups)
        {
            return Err(Error::conflict(format!(
                "the groups of the document's case changed just after {to} was started with them; check those of {to}, and move it again"
            )));
        }

        if self.find_case(actor, to).await?.is_none() {
            protection::check_may_leave(&source.record, &loaded.record.document, self.now())?;
            // A commit of its own: where half a commit can be seen, the document must not show before its groups.
            let mut writes = self.start_case_like(actor, source, to)?;
            writes.push(source.unchanged());
            if self.stores().commit(writes).await? {
                started_with.get_or_init(|| source.record.groups.clone());
            }
            return Ok(None);
        }

        // Even a move between open cases is a change of access: the new case may be closed to others
        // before the index learns where the document is.
        let scope = AccessScope::Document {
            case: self.case_key(to),
            id: target.id,
        };
        let pending = self.access_changes().pending_write(scope)?;
        self.try_move(actor, loaded, to, pending).await
    }

    /// Commits the move together with `also`. `None` if it must be loaded and tried again.
    pub(crate) async fn try_move(
        &self,
        actor: &Actor,
        loaded: LoadedDocument,
        to: &CaseId,
        also: Write,
    ) -> Result<Option<Document>> {
        if self.case_key(to) == loaded.case.key {
            return Ok(Some(loaded.record.document));
        }
        let Some(destination) = self.find_case(actor, to).await? else {
            return Ok(None);
        };
        let document = &loaded.record.document;
        let mut writes = vec![also];
        writes.extend(destination.access_condition(actor));
        writes.extend(self.reserve_external_id(document, &destination).await?);
        writes.push(Write::put(
            keys::moved_out(&loaded.case.key, document.id),
            stored::encode(&())?,
        ));

        let mut change = DocumentChange::new(Action::Moved, loaded);
        change.after.document.case = destination.record.case;
        change.writes = writes;
        self.try_commit_change(actor, change).await
    }

    /// An external ID is unique in its case. `None` if the document has none, or has had it there before.
    async fn reserve_external_id(
        &self,
        document: &Document,
        case: &LoadedCase,
    ) -> Result<Option<Write>> {
        let Some(external_id) = &document.external_id else {
            return Ok(None);
        };
        let key = keys::external_id(&case.key, external_id);
        let Some(raw) = self.stores().kv.get(&key).await? else {
            let record = IdempotencyRecord::of(document).encode()?;
            return Ok(Some(Write::put(key, record).expecting(Expect::Absent)));
        };
        if stored::decode::<IdempotencyRecord>(&raw)?.id != document.id {
            return Err(Error::conflict(format!(
                "another document has had the external ID {external_id:?} in {}; choose another case",
                case.record.case
            )));
        }
        Ok(None)
    }

    /// Starts a case that is as closed to others as `source`, so that a mistyped ID shows nothing to more people.
    pub(crate) fn start_case_like(
        &self,
        actor: &Actor,
        source: &LoadedCase,
        id: &CaseId,
    ) -> Result<Vec<Write>> {
        let mut change = CaseChange::start(self.case_key(id), id, self.now());
        change.after.groups.clone_from(&source.record.groups);
        self.case_change_writes(actor, &change)
    }
}

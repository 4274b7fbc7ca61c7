//! The one path of every change to an existing document: load it, apply a rule, check, and commit.

use bytes::Bytes;
use jiff::Timestamp;

use super::{revision::Revision, target::check_revision};
use crate::{
    Action, Actor, CaseKey, Document, Record, Repository, Result, Role, Target,
    kv::Write,
    model::{
        field::{ChangedField, role_to_change},
        protection,
        schedule::Schedule,
    },
    repository::{access::documents::LoadedDocument, protection::retained},
    storage::{hold_register, keys, lifecycle::Lifecycle, stored},
    system::access_changes::pending::AccessScope,
};

/// One change to a document, from what to what. The role that it needs, the protection that applies,
/// its history entry, audit event and outbox entries are all derived from this.
pub(crate) struct DocumentChange {
    pub action: Action,
    pub before: LoadedDocument,
    pub after: Record,
    /// A hold's, or a revert's. It stays in the audit trail.
    pub reason: Option<String>,
    /// A new version's. A purge erases it.
    pub comment: Option<String>,
    /// The same goes for this.
    pub file_name: Option<String>,
    /// For a version that comes from another system.
    pub original_time: Option<Timestamp>,
    pub original_author: Option<String>,
    /// A move that takes the document's retention along, and so is not stopped by it.
    pub is_refile: bool,
    /// Text from whoever has just stored the document, which a hold that came with the document does not stop.
    pub is_first_text: bool,
    /// Whatever else must commit with it.
    pub writes: Vec<Write>,
}

impl DocumentChange {
    /// A change that so far leaves the record as it is.
    pub fn new(action: Action, before: LoadedDocument) -> Self {
        Self {
            action,
            after: before.record.clone(),
            before,
            reason: None,
            comment: None,
            file_name: None,
            original_time: None,
            original_author: None,
            is_refile: false,
            is_first_text: false,
            writes: Vec::new(),
        }
    }

    pub fn fields(&self) -> Vec<ChangedField> {
        let mut fields =
            ChangedField::of_document(&self.before.record.document, &self.after.document);
        if self.supplies_text() {
            fields.push(ChangedField::Text);
        }
        fields
    }

    fn supplies_text(&self) -> bool {
        let text = self.after.supplied_text();
        text.is_some() && text != self.before.record.supplied_text()
    }

    /// Whether it commits a pending access change.
    pub fn changes_access(&self) -> bool {
        self.action == Action::Moved || self.fields().contains(&ChangedField::Groups)
    }

    fn changes_holds(&self) -> bool {
        self.after.document.holds != self.before.record.document.holds
    }

    pub fn makes_version(&self) -> bool {
        self.after.document.version != self.before.record.document.version
    }

    pub fn rewrites_provenance(&self) -> bool {
        self.fields().iter().any(ChangedField::is_provenance)
    }

    /// An edit that changes nothing is no revision, nor is the end of a check-out that there was not.
    pub fn is_empty(&self) -> bool {
        match self.action {
            Action::Edited => self.fields().is_empty(),
            Action::HoldPlaced | Action::HoldReleased => !self.changes_holds(),
            Action::CheckoutCancelled => self.before.record.document.checkout.is_none(),
            _ => false,
        }
    }

    fn leaves_case(&self) -> bool {
        matches!(
            self.action,
            Action::Deleted | Action::Purged | Action::Moved
        )
    }

    /// `None` for a purge.
    fn lifecycle_after(&self) -> Option<Lifecycle> {
        match self.action {
            Action::Deleted => Some(Lifecycle::Trash),
            Action::Restored => Some(Lifecycle::Current),
            Action::Purged => None,
            _ => Some(self.before.lifecycle),
        }
    }

    fn stays_in_trash(&self) -> bool {
        self.before.lifecycle == Lifecycle::Trash
            && self.lifecycle_after() == Some(Lifecycle::Trash)
    }

    /// Whether someone else's check-out rules it out. A move asks for itself, since a merge does not.
    fn yields_to_checkout(&self, actor: &Actor, fields: &[ChangedField]) -> bool {
        match self.action {
            // A check-out does not keep an admin from protecting a document.
            Action::Edited => !fields.iter().all(ChangedField::needs_admin),
            Action::CheckoutCancelled => actor.role != Role::Admin,
            Action::VersionAdded | Action::CheckedIn | Action::CheckedOut | Action::Deleted => true,
            _ => false,
        }
    }

    /// Refuses it for the actor's role, an erasure, a limit, a check-out, a legal hold or retention.
    fn check(&self, actor: &Actor, schedule: &Schedule, now: Timestamp) -> Result<()> {
        let fields = self.fields();
        let case = &self.before.case.record;
        let document = &self.before.record.document;

        actor.require(role_to_change(&fields))?;
        if self.action != Action::Purged {
            case.check_not_erased()?;
        }
        if !fields.is_empty() {
            self.after.document.check()?;
        }
        if self.yields_to_checkout(actor, &fields) {
            document.check_not_checked_out(actor, now)?;
        }
        if self.is_refile {
            actor.require(Role::Admin)?;
            protection::check_may_refile(case, document, now)?;
        } else if self.leaves_case() {
            protection::check_may_leave(case, document, schedule, now)?;
        }
        if self.rewrites_provenance() {
            protection::check_may_rewrite_provenance(case, document, schedule, now)?;
        }
        if self.supplies_text() && !self.is_first_text && actor.role != Role::Admin {
            protection::check_may_replace_text(case, document, schedule, now)?;
        }
        Ok(())
    }

    /// Whether the retention rules could forbid it, or could match the document differently after it.
    fn heeds_schedule(&self) -> bool {
        self.leaves_case() || self.makes_version() || !self.fields().is_empty()
    }

    /// No change shortens retention: what the document would lose becomes its own.
    fn keep_retention(&mut self, actor: &Actor, schedule: &Schedule, now: Timestamp) {
        let case = &self.before.case.record;
        let before = &self.before.record.document;
        let after = &mut self.after.document;
        if self.action == Action::Moved {
            schedule.keep_through_move(case, before, after, now);
        } else {
            schedule.keep_through_edit(case, before, after, actor.role, now);
        }
    }

    /// Whether an erasure that has checked or passed the document would miss this change.
    fn could_evade_erasure(&self) -> bool {
        self.action == Action::Restored
            || self.changes_holds()
            || self.fields().iter().any(ChangedField::is_retention)
    }

    /// A hold or a group that is set after the read makes the commit fail, and the next attempt sees it.
    fn case_condition(&self, actor: &Actor) -> Option<Write> {
        if self.leaves_case() || self.rewrites_provenance() {
            return Some(self.before.case.unchanged());
        }
        if self.could_evade_erasure() {
            return Some(self.before.case.unchanged());
        }
        self.before.case.access_condition(actor)
    }

    /// Writes the record where it now belongs, if the old one is unchanged, and keeps the old one.
    fn record_writes(&self, case: &CaseKey, stored: &Bytes) -> Vec<Write> {
        let old_key = self.before.key();
        let unchanged = self.before.expectation();
        let Some(lifecycle) = self.lifecycle_after() else {
            return vec![Write::delete(old_key).expecting(unchanged)];
        };
        let Document { id, revision, .. } = self.before.record.document;
        let old_state = keys::old_state(&keys::revision(id, revision));
        let keep = Write::put(old_state, self.before.raw.clone());
        let put = Write::put(lifecycle.key(case, id), stored.clone());
        if put.key == old_key {
            return vec![keep, put.expecting(unchanged)];
        }
        vec![keep, put, Write::delete(old_key).expecting(unchanged)]
    }
}

impl Repository {
    /// Lets `rule` change the record, and starts again if another change comes between.
    pub(crate) async fn change_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        states: &[Lifecycle],
        action: Action,
        rule: impl Fn(&mut DocumentChange) -> Result<()>,
    ) -> Result<Document> {
        let attempt = || async {
            let loaded = self.load_target(actor, target, states).await?;
            let mut change = DocumentChange::new(action, loaded);
            rule(&mut change)?;
            if change.is_empty() {
                return Ok(Some(change.before.record.document));
            }
            self.try_commit_change(actor, change).await
        };
        self.stores().retry(attempt).await
    }

    /// Loads a document that the actor means to change.
    pub(crate) async fn load_target(
        &self,
        actor: &Actor,
        target: Target<'_>,
        states: &[Lifecycle],
    ) -> Result<LoadedDocument> {
        actor.require(Role::Writer)?;
        self.stores().check_not_restoring().await?;
        let loaded = self.load(actor, target.case, target.id, states).await?;
        check_revision("document", loaded.record.document.revision, target.revision)?;
        Ok(loaded)
    }

    /// Refuses a change that a rule forbids, and completes one that is allowed. A dry run ends here.
    pub(crate) async fn check_change(
        &self,
        actor: &Actor,
        change: &mut DocumentChange,
    ) -> Result<()> {
        let mut schedule = Schedule::default();
        if change.heeds_schedule() {
            let (current, unchanged) = self.schedule_with_condition().await?;
            schedule = current;
            // Every other change can be undone, and is not worth a key that all commits share.
            if change.action == Action::Purged {
                change.writes.push(unchanged);
            }
        }
        let now = self.now();
        change.check(actor, &schedule, now)?;
        change.keep_retention(actor, &schedule, now);
        Ok(())
    }

    /// `None` if the record, or a case on which the change depends, has changed since it was loaded.
    pub(crate) async fn try_commit_change(
        &self,
        actor: &Actor,
        mut change: DocumentChange,
    ) -> Result<Option<Document>> {
        let verdict = self.check_change(actor, &mut change).await;
        if matches!(change.action, Action::Deleted | Action::Purged) {
            let document = &change.before.record.document;
            self.record_if_refused(actor, &document.case, Some(document.id), &verdict)
                .await;
        }
        verdict?;
        let now = self.now();

        change.after.state.sequence = stored::next(change.after.state.sequence)?;
        let stays_in_trash = change.stays_in_trash();
        let document = &mut change.after.document;
        document.revision = stored::next(document.revision)?;
        // In the trash, these two go on saying when and by whom it was deleted.
        if !stays_in_trash {
            document.modified_at = change.original_time.unwrap_or(now);
            document.modified_by = change
                .original_author
                .take()
                .unwrap_or_else(|| actor.name.clone());
        }

        let id = document.id;
        let case = self.case_key(&document.case);
        let fields = change.fields();
        let mut writes = std::mem::take(&mut change.writes);
        writes.extend(change.case_condition(actor));
        let stored = change.after.encode()?;
        writes.extend(change.record_writes(&case, &stored));
        if fields.contains(&ChangedField::Groups) {
            let scope = AccessScope::Document {
                case: case.clone(),
                id,
            };
            writes.push(self.access_changes().pending_write(scope)?);
        }
        if fields.iter().any(ChangedField::is_retention) {
            writes.push(retained::document_write(id)?);
        }
        let old_holds = &change.before.record.document.holds;
        writes.extend(hold_register::document_writes(
            id,
            old_holds,
            &change.after.document.holds,
        )?);

        let old_case = &change.before.record.document.case;
        let revision = Revision {
            action: change.action,
            by: &actor.name,
            case: &case,
            record: &change.after,
            stored: change.lifecycle_after().map(|_| stored),
            fields,
            makes_version: change.makes_version(),
            is_current: change.lifecycle_after() == Some(Lifecycle::Current),
            from_case: (change.action == Action::Moved).then(|| old_case.clone()),
            reason: change.reason,
            comment: change.comment,
            file_name: change.file_name,
        };
        self.log_revision(revision, &mut writes)?;
        Ok(self
            .stores()
            .commit(writes)
            .await?
            .then_some(change.after.document))
    }
}

//! A batch's item whose document is already there: apply what has changed at the source, and nothing else.

use super::{
    batch_entry::{BatchEntry, content_not_sent},
    governance,
    idempotency::{Difference, IdempotencyRecord},
};
use crate::{
    Action, Document, Draft, Error, ErrorKind, ItemOutcome, ItemResult, Repository, Result, Role,
    kv::{Expect, Write},
    model::{access::is_narrower, field::ChangedField, protection},
    repository::{
        access::{documents::LoadedDocument, not_found::if_found},
        changes::document::DocumentChange,
    },
    storage::{
        lifecycle::{CURRENT, CURRENT_OR_TRASH},
        stored,
    },
    system::history::HistoryEntry,
};

pub(crate) struct Reimport<'a> {
    pub repository: &'a Repository,
    pub entry: &'a BatchEntry,
    /// Attributes that the batch speaks for: one that the item lacks is removed.
    pub columns: &'a [String],
    pub dry_run: bool,
}

/// Whether an item's groups replace the document's, which an admin may have narrowed since the last import.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Groups {
    Apply,
    Keep,
    /// They are kept, and the caller is told.
    InDoubt,
}

/// What an item came to, and the parts of it that were not applied.
type Applied = (ItemOutcome, Vec<&'static str>);

impl Reimport<'_> {
    pub async fn run(&self) -> Result<ItemResult> {
        let result = self.repository.stores().retry(|| self.attempt()).await;
        // After any other error the commit may have been applied, and then its content must stay.
        let content_is_unused = match &result {
            Ok((outcome, _)) => *outcome != ItemOutcome::VersionAdded,
            Err(error) => matches!(
                error.kind(),
                ErrorKind::Conflict | ErrorKind::Invalid | ErrorKind::Forbidden
            ),
        };
        if content_is_unused {
            self.repository
                .abandon(self.entry.draft.upload.as_ref())
                .await;
        }

        let (outcome, warnings) = result?;
        let warning = (!warnings.is_empty()).then(|| warnings.join("; "));
        if outcome == ItemOutcome::Gone {
            return Ok(ItemResult {
                warning,
                ..ItemResult::new(outcome, None)
            });
        }
        let mut result = ItemResult::new(outcome, Some(self.entry.document_id()));
        let fingerprint = &self.entry.draft.fingerprint;
        let record = self.entry.idempotency.as_ref();
        result.sha256 = record
            .and_then(|record| record.sha256(fingerprint.label))
            .cloned();
        if !self.dry_run && fingerprint.sha256.is_some() {
            result.sha256.clone_from(&fingerprint.sha256);
        }
        result.warning = warning;
        Ok(result)
    }

    /// `None` if another change came between.
    async fn attempt(&self) -> Result<Option<Applied>> {
        let Self {
            repository, entry, ..
        } = *self;
        let Draft {
            actor, fingerprint, ..
        } = &entry.draft;
        if self.is_known_to_be_unchanged() {
            return Ok(Some((ItemOutcome::Unchanged, Vec::new())));
        }

        let Some(key) = &entry.draft.idempotency_key else {
            return Err(Error::internal("a repeated item has no key"));
        };
        let raw = repository.stores().kv.get(key).await?;
        let record = match &raw {
            Some(raw) => Some(stored::decode::<IdempotencyRecord>(raw)?),
            None => entry.idempotency.clone(),
        };
        // Its content is named for that document, and `gc` would not find it wanted by another.
        let Some(mut record) = record.filter(|record| record.id == entry.document_id()) else {
            if self.dry_run {
                return Ok(Some((ItemOutcome::VersionAdded, Vec::new())));
            }
            return Err(Error::conflict(
                "an earlier item for this document was not stored; send them again",
            ));
        };
        let case = &entry.draft.record.document.case;
        let Some(loaded) = if_found(repository.load(actor, case, record.id, CURRENT).await)? else {
            return Ok(Some((ItemOutcome::Gone, self.rules_left_out().await?)));
        };
        // Only now: before the check of access, this answer would confirm a guess at a hidden document's hash.
        if entry.lacks_content {
            return Err(content_not_sent());
        }

        repository
            .look_up_label(key, &mut record, fingerprint.label)
            .await?;
        let difference = record.compare(fingerprint)?;
        if difference == Difference::default() {
            return Ok(Some((ItemOutcome::Unchanged, Vec::new())));
        }
        let groups = self
            .decide_groups(&record, difference, &loaded.record.document)
            .await?;
        record.is_adopted |= record.last.metadata.is_none();
        record.advance(fingerprint);
        let mut warnings = Vec::new();
        if groups == Groups::InDoubt {
            record.last.groups = None;
            warnings.push("its groups were not applied, since an admin may have set the document's; to apply them, edit the document");
        }

        let mut change = self
            .build_change(loaded, &record, difference, groups)
            .await?;
        let sent = &entry.draft.record.document;
        warnings.extend(governance::apply(
            &mut change,
            sent,
            difference,
            repository.now(),
        )?);
        change.writes.extend(record.spill_labels(key)?);
        let unchanged = raw.map_or(Expect::Absent, Expect::Value);
        change
            .writes
            .push(Write::put(key.clone(), record.encode()?).expecting(unchanged));
        let outcome = self.try_commit(change).await?;
        Ok(outcome.map(|outcome| (outcome, warnings)))
    }

    /// A document in the trash takes no change from an import, and could be purged in spite of the row's rules.
    async fn rules_left_out(&self) -> Result<Vec<&'static str>> {
        let draft = &self.entry.draft;
        let sent = &draft.record.document;
        if sent.holds.is_empty() && !governance::has_retention(sent) {
            return Ok(Vec::new());
        }
        let id = self.entry.document_id();
        let trashed = self
            .repository
            .load(&draft.actor, &sent.case, id, CURRENT_OR_TRASH);
        let warning = "it is in the trash, so its hold and retention were not applied; restore it, and import again";
        Ok(if_found(trashed.await)?
            .map(|_| warning)
            .into_iter()
            .collect())
    }

    /// Most rows of a repeated import end here, with nothing more read.
    fn is_known_to_be_unchanged(&self) -> bool {
        let draft = &self.entry.draft;
        let Some(record) = &self.entry.idempotency else {
            return false;
        };
        draft.actor.role == Role::Admin
            && !self.entry.lacks_content
            && record
                .compare(&draft.fingerprint)
                .is_ok_and(|difference| difference == Difference::default())
    }

    async fn decide_groups(
        &self,
        record: &IdempotencyRecord,
        difference: Difference,
        current: &Document,
    ) -> Result<Groups> {
        let draft = &self.entry.draft;
        let wanted = &draft.record.document.groups;
        if !difference.metadata || wanted.is_empty() || *wanted == current.groups {
            return Ok(Groups::Keep);
        }
        if record.last.groups.is_some() {
            let were_sent_before = record.last.groups == draft.fingerprint.groups;
            return Ok(if were_sent_before {
                Groups::Keep
            } else {
                Groups::Apply
            });
        }
        // What was last sent is not known. If the groups have never changed, it was the current ones.
        let changes_groups = |entry: &HistoryEntry| entry.changed.contains(&ChangedField::Groups);
        if is_narrower(wanted, &current.groups)
            || self
                .repository
                .history()
                .find(current.id, 0, changes_groups)
                .await?
                .is_none()
        {
            return Ok(Groups::Apply);
        }
        Ok(Groups::InDoubt)
    }

    async fn build_change(
        &self,
        loaded: LoadedDocument,
        record: &IdempotencyRecord,
        difference: Difference,
        groups: Groups,
    ) -> Result<DocumentChange> {
        let draft = &self.entry.draft;
        let has_this_content = loaded.record.document.sha256() == draft.fingerprint.sha256.as_ref();
        let mut change = DocumentChange::new(Action::Edited, loaded);
        if difference.content && (difference.label || !has_this_content) {
            self.add_version(&mut change, difference)?;
        }
        if difference.metadata {
            let is_first_version = record.earlier.is_empty() && !change.makes_version();
            self.apply_metadata(&mut change.after.document, is_first_version);
        }
        if let Some(governance) = &self.entry.item.governance {
            change.original_time = governance.modified_at.or(change.original_time);
            change.original_author = governance.modified_by.clone().or(change.original_author);
        }
        self.guard_provenance(&mut change, record, difference)
            .await?;
        if groups == Groups::Apply {
            draft.actor.require(Role::Admin)?;
            self.repository
                .access_changes()
                .back_off(&draft.actor)
                .await?;
            change
                .after
                .document
                .groups
                .clone_from(&draft.record.document.groups);
        }
        Ok(change)
    }

    fn add_version(&self, change: &mut DocumentChange, difference: Difference) -> Result<()> {
        let entry = self.entry;
        let sent = &entry.draft.record.document;
        change.action = Action::VersionAdded;
        change.original_time = entry.item.file_time;
        change.comment.clone_from(&entry.draft.comment);
        // Without a new label, the item's date and author are those of the document, and not of this version.
        if difference.label && entry.has_date {
            change.original_time = Some(sent.created_at);
        }
        if difference.label && entry.has_author {
            change.original_author = Some(sent.created_by.clone());
        }

        match &entry.draft.upload {
            Some(upload) if upload.object.is_some() => {
                self.repository.check_fresh(upload)?;
                upload.put_into(&mut change.after);
            }
            _ if self.dry_run => {}
            _ => {
                return Err(Error::conflict(
                    "the document changed meanwhile; send the item again, with its file",
                ));
            }
        }
        change.after.document.version = stored::next(change.after.document.version)?;
        Ok(())
    }

    fn apply_metadata(&self, document: &mut Document, is_first_version: bool) {
        let sent = &self.entry.draft.record.document;
        document.name.clone_from(&sent.name);
        document.folder.clone_from(&sent.folder);
        for column in self.columns {
            document.attributes.remove(column);
        }
        document.attributes.extend(sent.attributes.clone());
        if is_first_version && self.entry.has_date {
            document.created_at = sent.created_at;
        }
        if is_first_version && self.entry.has_author {
            document.created_by.clone_from(&sent.created_by);
        }
    }

    /// Only an admin, or whoever imported a document, may say who made it or a version of it, and when. Once it
    /// is protected, only an admin may, and only of a version.
    async fn guard_provenance(
        &self,
        change: &mut DocumentChange,
        record: &IdempotencyRecord,
        difference: Difference,
    ) -> Result<()> {
        let entry = self.entry;
        let actor = &entry.draft.actor;
        let attributes_version =
            change.makes_version() && difference.label && (entry.has_date || entry.has_author);
        let names_modifier = entry.item.governance.as_ref().is_some_and(|governance| {
            governance.modified_at.is_some() || governance.modified_by.is_some()
        });
        let is_stated = change.rewrites_provenance() || attributes_version;
        if actor.role == Role::Admin
            || !(is_stated || names_modifier || change.original_time.is_some())
        {
            return Ok(());
        }

        let first = self
            .repository
            .history()
            .find(record.id, 0, |_| true)
            .await?;
        let permission = if !record.is_adopted && first.is_some_and(|first| first.by == actor.name)
        {
            let before = &change.before;
            protection::check_may_rewrite_provenance(
                &before.case.record,
                &before.record.document,
                &self.repository.schedule().await?,
                self.repository.now(),
            )
        } else {
            Err(Error::new(
                ErrorKind::Forbidden,
                "only an admin, or whoever imported the document, may change its created_at or created_by; leave them out",
            ))
        };
        if permission.is_ok() || is_stated {
            return permission;
        }
        // The change itself is allowed, so it is dated and signed as an upload or an edit would be.
        change.original_time = None;
        change.original_author = None;
        Ok(())
    }

    /// `None` if another change came between.
    async fn try_commit(&self, mut change: DocumentChange) -> Result<Option<ItemOutcome>> {
        let repository = self.repository;
        let actor = &self.entry.draft.actor;
        if change.is_empty() {
            // Only the idempotency record changes, and that rests on the document as it was read.
            let before = &change.before;
            let mut writes = change.writes;
            writes.push(Write::check(before.key(), before.expectation()));
            writes.extend(before.case.access_condition(actor));
            let is_done = self.dry_run || repository.stores().commit(writes).await?;
            return Ok(is_done.then_some(ItemOutcome::Unchanged));
        }

        // An import yields to a check-out even if it changes only the groups. A hold never does.
        if change.action != Action::HoldPlaced {
            let document = &change.before.record.document;
            document.check_not_checked_out(actor, repository.now())?;
        }
        let outcome = if change.makes_version() {
            ItemOutcome::VersionAdded
        } else {
            ItemOutcome::Updated
        };
        if self.dry_run {
            repository.check_change(actor, &mut change).await?;
            return Ok(Some(outcome));
        }
        let committed = repository.try_commit_change(actor, change).await?;
        Ok(committed.map(|_| outcome))
    }
}

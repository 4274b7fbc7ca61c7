//! Notes on a document. They are audited and indexed, and make no revision.

use crate::{
    Action, Actor, AuditEvent, CaseId, DocumentId, DocumentNote, Error, ErrorKind, NewNote,
    OutboxEntry, Repository, Result, Role, Target,
    kv::Write,
    limits,
    model::protection,
    repository::access::documents::LoadedDocument,
    storage::{keys, lifecycle::CURRENT, notes::StoredNotes, stored},
};

impl Repository {
    /// The notes on all of a document's versions, the oldest first.
    pub async fn list_notes(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
    ) -> Result<Vec<DocumentNote>> {
        let record = self.load(actor, case, id, CURRENT).await?.record;
        Ok(self.stores().notes(&record).await?.notes)
    }

    /// Adds a note. Neither a check-out nor a hold stands in its way.
    pub async fn add_note(
        &self,
        actor: &Actor,
        target: Target<'_>,
        new: &NewNote,
    ) -> Result<DocumentNote> {
        new.check()?;
        let id = self.environment().random_name();
        let attempt = || async {
            let loaded = self.load_target(actor, target, CURRENT).await?;
            let newest = loaded.record.document.version;
            let version = new.version.unwrap_or(newest);
            if !(1..=newest).contains(&version) {
                return Err(Error::invalid(format!(
                    "the document has no version {version}; list its versions"
                )));
            }
            let mut stored = self.stores().notes(&loaded.record).await?;
            // An attempt that seemed to fail may have committed.
            if let Some(note) = stored.notes.iter().find(|note| note.id == id) {
                return Ok(Some(note.clone()));
            }
            let note = DocumentNote {
                id: id.clone(),
                text: new.text.trim().replace("\r\n", "\n"),
                version,
                page: new.page,
                area: new.area,
                created_by: actor.name.clone(),
                created_at: self.now(),
            };
            stored.notes.push(note.clone());
            let is_done = self
                .try_commit_notes(actor, loaded, stored, Action::NoteAdded, &note, None)
                .await?;
            Ok(is_done.then_some(note))
        };
        self.stores().retry(attempt).await
    }

    /// Erases a note, for its author or an admin, unless a hold or retention protects the document.
    pub async fn remove_note(&self, actor: &Actor, target: Target<'_>, id: &str) -> Result<()> {
        let attempt = || async {
            let loaded = self.load_target(actor, target, CURRENT).await?;
            let mut stored = self.stores().notes(&loaded.record).await?;
            let position = stored.notes.iter().position(|note| note.id == id);
            let position = position.ok_or_else(|| {
                Error::not_found("the document has no such note; it may have been removed")
            })?;
            let note = stored.notes.remove(position);
            if note.created_by != actor.name && actor.role != Role::Admin {
                let message = format!("only {} or an admin may remove this note", note.created_by);
                return Err(Error::new(ErrorKind::Forbidden, message));
            }

            let document = &loaded.record.document;
            let (schedule, same_schedule) = self.schedule_with_condition().await?;
            let verdict = protection::check_may_remove_note(
                &loaded.case.record,
                document,
                &schedule,
                self.now(),
            );
            self.record_if_refused(actor, &document.case, Some(document.id), &verdict)
                .await;
            verdict?;
            let is_done = self
                .try_commit_notes(
                    actor,
                    loaded,
                    stored,
                    Action::NoteRemoved,
                    &note,
                    Some(same_schedule),
                )
                .await?;
            Ok(is_done.then_some(()))
        };
        self.stores().retry(attempt).await
    }

    /// The record's sequence rises in the same commit, which has it indexed again and keeps two changes apart.
    async fn try_commit_notes(
        &self,
        actor: &Actor,
        loaded: LoadedDocument,
        mut notes: StoredNotes,
        action: Action,
        note: &DocumentNote,
        condition: Option<Write>,
    ) -> Result<bool> {
        loaded.case.record.check_not_erased()?;
        let mut record = loaded.record.clone();
        record.state.sequence = stored::next(record.state.sequence)?;
        record.state.note_changes = stored::next(record.state.note_changes)?;
        notes.changes = record.state.note_changes;
        let row = stored::encode(&notes)?;
        if action == Action::NoteAdded && row.len() > limits::ALL_NOTES_BYTES {
            return Err(Error::too_large(format!(
                "the document's notes would take more than {} bytes; remove some, or store this one as a document",
                limits::ALL_NOTES_BYTES
            )));
        }

        let document = &record.document;
        let mut writes = self.stores().event_writes(AuditEvent {
            document: Some(document.id),
            version: Some(note.version),
            subject: Some(format!("note {}", note.id)),
            ..AuditEvent::new(self.now(), &actor.name, action, &document.case)
        })?;
        let entry = OutboxEntry::new(&loaded.case.key, document.id, record.sequence());
        writes.extend([
            Write::put(keys::notes(document.id), row),
            Write::put(loaded.key(), record.encode()?).expecting(loaded.expectation()),
            loaded.case.unchanged(),
            self.outbox().entry_write(&self.index_queue(), &entry)?,
        ]);
        writes.extend(condition);
        self.stores().commit(writes).await
    }
}

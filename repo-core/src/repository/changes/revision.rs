//! What commits with every revision of a document: its history entry, event and outbox entries.

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    Action, CaseId, CaseKey, OutboxEntry, Queue, Record, Repository, Result, TextStatus,
    kv::{Expect, Write},
    model::field::ChangedField,
    storage::{keys, stored},
    system::{
        history::{HistoryEntry, StoredVersion},
        proof::Proof,
    },
};

/// An edit of more fields than this names only the first of them.
const MAX_FIELDS_NAMED: usize = 200;

/// A document's creation or a change to it, as the logs see it.
pub(crate) struct Revision<'a> {
    pub action: Action,
    pub by: &'a str,
    pub case: &'a CaseKey,
    /// As the revision leaves it.
    pub record: &'a Record,
    /// The same as it is stored, unless the revision purges it.
    pub stored: Option<Bytes>,
    pub fields: Vec<ChangedField>,
    pub makes_version: bool,
    /// False if it leaves the document in the trash, or purged.
    pub is_current: bool,
    pub from_case: Option<CaseId>,
    pub reason: Option<String>,
    pub comment: Option<String>,
    pub file_name: Option<String>,
}

impl<'a> Revision<'a> {
    pub fn first(by: &'a str, case: &'a CaseKey, record: &'a Record, stored: Bytes) -> Self {
        Self {
            action: Action::Created,
            by,
            case,
            record,
            stored: Some(stored),
            fields: Vec::new(),
            makes_version: true,
            is_current: true,
            from_case: None,
            reason: None,
            comment: None,
            file_name: None,
        }
    }

    fn into_history_entry(mut self, at: Timestamp) -> HistoryEntry {
        let Record { document, state } = self.record;
        let mut new_version = None;
        if self.makes_version
            && let Some(content) = &document.content
            && let Some(object) = &state.object
        {
            new_version = Some(StoredVersion {
                content: content.clone(),
                object: object.clone(),
                blake3: state.blake3.clone(),
                at: document.modified_at,
                by: document.modified_by.clone(),
                comment: self.comment,
                file_name: self.file_name,
            });
        }
        self.fields.truncate(MAX_FIELDS_NAMED);
        HistoryEntry {
            revision: document.revision,
            sequence: state.sequence,
            at,
            by: self.by.to_owned(),
            action: self.action,
            case: document.case.clone(),
            version: document.version,
            gone: !self.is_current,
            changed: self.fields,
            reason: self.reason,
            from_case: self.from_case,
            new_version,
            proof: None,
        }
    }
}

impl Repository {
    /// Adds the revision's own writes to its commit.
    pub(crate) fn log_revision(
        &self,
        mut revision: Revision<'_>,
        writes: &mut Vec<Write>,
    ) -> Result<()> {
        let Revision { case, record, .. } = revision;
        let id = record.document.id;

        let mut outbox_entry = OutboxEntry::new(case, id, record.sequence());
        match self.follow_up_queue(&revision) {
            Some(queue)
                if queue == self.text_queue() && self.store_abilities().discounts_single_puts =>
            {
                outbox_entry.leads_to_text = true;
            }
            Some(queue) => writes.push(self.outbox().entry_write(&queue, &outbox_entry)?),
            None => {}
        }
        writes.push(
            self.outbox()
                .entry_write(&self.index_queue(), &outbox_entry)?,
        );

        let stored = revision.stored.take();
        let mut entry = revision.into_history_entry(self.now());
        entry.proof = Some(self.prove(entry.at, stored.as_deref(), &entry.details()?)?);
        // A new ID has no history, and looking would cost a read.
        let expect = if entry.revision == 1 && self.store_abilities().knows_commit_outcome {
            Expect::Anything
        } else {
            Expect::Absent
        };
        writes.push(
            Write::put(keys::revision(id, entry.revision), stored::encode(&entry)?)
                .expecting(expect),
        );

        writes.extend(self.stores().event_writes(entry.event(id))?);
        Ok(())
    }

    /// The proof of a revision that is being made, which also gives its event an ID.
    pub(crate) fn prove(
        &self,
        at: Timestamp,
        record: Option<&[u8]>,
        details: &[u8],
    ) -> Result<Proof> {
        let event = self.stores().new_event_id(at);
        Proof::new(event, self.environment().salt(), record, details)
    }

    /// The work, beside indexing, that a revision leaves to be done.
    fn follow_up_queue(&self, revision: &Revision<'_>) -> Option<Queue> {
        if revision.action == Action::Purged {
            return Some(Queue::Erase);
        }
        // Extraction drops its entry for a document in the trash, so a restore needs a new one.
        let may_need_text = revision.makes_version || revision.action == Action::Restored;
        if !may_need_text {
            return None;
        }
        if revision.record.text_status()? != TextStatus::Pending {
            // An upgrade of text passes the trash over, so extraction checks what comes back from it.
            return (revision.action == Action::Restored).then_some(Queue::BulkText);
        }
        Some(if revision.record.is_filtered() {
            Queue::Ocr
        } else {
            self.text_queue()
        })
    }
}

//! A document's history: one entry for each revision, written in the revision's own commit.

use std::future::ready;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AuditEvent, Lane, Note, Repository};
use crate::{
    CaseId, CaseKey, Content, DocumentId, Record, Result, TextStatus, keys,
    kv::{Expect, Item, Scan, Write},
    stored,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    Created,
    #[default]
    Edited,
    VersionAdded,
    CheckedOut,
    CheckedIn,
    CheckoutCancelled,
    Moved,
    Deleted,
    Restored,
    Purged,
    HoldPlaced,
    HoldReleased,
    Downloaded,
    Merged,
}

/// What a revision did, beyond the state that it left.
#[derive(Default)]
pub(super) struct Deed {
    pub action: Action,
    pub changed: Vec<String>,
    /// A version's. A purge erases it.
    pub comment: Option<String>,
    /// A hold's. It stays in the audit trail.
    pub reason: Option<String>,
    pub from_case: Option<CaseId>,
    pub makes_version: bool,
    pub is_gone: bool,
    /// For a version that comes from another system.
    pub original_time: Option<Timestamp>,
    pub original_author: Option<String>,
    /// Whatever else must commit with it.
    pub writes: Vec<Write>,
}

impl Deed {
    pub fn rewrites_provenance(&self) -> bool {
        self.changed
            .iter()
            .any(|field| field == "created_at" || field == "created_by")
    }
}

impl From<Action> for Deed {
    fn from(action: Action) -> Self {
        Self {
            action,
            makes_version: matches!(action, Action::Created | Action::VersionAdded),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HistoryEntry {
    pub revision: u64,
    pub sequence: u64,
    pub at: Timestamp,
    pub by: String,
    pub action: Action,
    pub case: CaseId,
    pub version: u64,
    /// Whether it left the document in the trash, or purged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gone: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_case: Option<CaseId>,
    /// Set in the entry that made the version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made: Option<Made>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Made {
    pub content: Content,
    pub object: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blake3: Option<String>,
    /// As the document shows them, which for an imported version is not who stored it.
    pub at: Timestamp,
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// An edit of more fields than this names only the first of them.
const CHANGES_NAMED: usize = 200;

/// The whole history of most documents.
pub(super) const FEW: usize = 16;

impl HistoryEntry {
    /// Readers page by the revision, and would never get past one that is not its key's.
    pub fn decode(item: &Item) -> Result<Self> {
        let entry: Self = stored::decode(&item.value)?;
        if item.key.sort.get(1..) == Some(&entry.revision.to_be_bytes()) {
            Ok(entry)
        } else {
            Err(stored::damaged())
        }
    }

    pub fn is_current(&self) -> bool {
        !self.gone
    }

    /// Without what it changed, so that it holds nothing that a purge must erase.
    pub fn event(&self, id: DocumentId) -> AuditEvent {
        let reason = self.reason.clone();
        let from_case = self.from_case.clone();
        AuditEvent {
            document: Some(id),
            revision: Some(self.revision),
            version: Some(self.version),
            reason,
            from_case,
            ..AuditEvent::new(self.at, &self.by, self.action, &self.case)
        }
    }
}

impl Repository {
    /// What commits with every revision: its history entry, its audit events and its change notes.
    pub(super) fn trail(
        &self,
        by: &str,
        case: &CaseKey,
        record: &Record,
        mut deed: Deed,
    ) -> Result<Vec<Write>> {
        let document = &record.document;
        let stored_content = document
            .content
            .clone()
            .zip(record.state.object.clone())
            .filter(|_| deed.makes_version);
        deed.changed.truncate(CHANGES_NAMED);
        let entry = HistoryEntry {
            revision: document.revision,
            sequence: record.sequence(),
            at: self.environment().now(),
            by: by.to_owned(),
            action: deed.action,
            case: document.case.clone(),
            version: document.version,
            gone: deed.is_gone,
            changed: deed.changed,
            reason: deed.reason,
            from_case: deed.from_case,
            made: stored_content.map(|(content, object)| Made {
                content,
                object,
                blake3: record.state.blake3.clone(),
                at: document.modified_at,
                by: document.modified_by.clone(),
                comment: deed.comment,
            }),
        };
        let note = Note::new(case, document.id, record.sequence());
        let event = entry.event(document.id);
        // A new ID has no history, and looking would cost a read. DynamoDB needs the condition to judge a lost reply.
        let is_first = document.revision == 1 && !self.is_shared();
        let mut writes = vec![
            Write::put(
                keys::revision(document.id, document.revision),
                stored::encode(&entry)?,
            )
            .expecting(if is_first {
                Expect::Anything
            } else {
                Expect::Absent
            }),
            self.audit_write(case, &event)?,
            self.note_write(&self.lane, &note)?,
        ];
        if let Some(from) = &entry.from_case {
            writes.push(self.audit_write(&self.case_key(from), &event)?);
        }
        // The text lanes drop their notes about a document in the trash, so a restore needs a new one.
        if (deed.makes_version || deed.action == Action::Restored)
            && record.text_status() == Some(TextStatus::Pending)
        {
            writes.push(self.note_write(
                &if record.is_filtered() {
                    Lane::Ocr
                } else {
                    self.text_lane()
                },
                &note,
            )?);
        }
        if deed.action == Action::Purged {
            writes.push(self.note_write(&Lane::Erase, &note)?);
        }
        Ok(writes)
    }

    pub(super) async fn newest_history(&self, id: DocumentId) -> Result<Option<HistoryEntry>> {
        let items = self.scan_fully(keys::revisions(id, 1).reversed()).await?;
        items.first().map(HistoryEntry::decode).transpose()
    }

    /// The entries that follow a revision, of which about `expected` will be read.
    pub(super) fn history(
        &self,
        id: DocumentId,
        after: u64,
        expected: usize,
    ) -> BoxStream<'_, Result<HistoryEntry>> {
        self.entries(keys::revisions(id, expected).after(keys::revision(id, after).sort))
    }

    pub(super) fn history_newest_first(
        &self,
        id: DocumentId,
    ) -> BoxStream<'_, Result<HistoryEntry>> {
        self.entries(keys::revisions(id, FEW).reversed())
    }

    /// The first entry after a revision that `is_wanted` accepts.
    pub(super) async fn find_history(
        &self,
        id: DocumentId,
        after: u64,
        is_wanted: impl Fn(&HistoryEntry) -> bool,
    ) -> Result<Option<HistoryEntry>> {
        self.history(id, after, FEW)
            .try_filter(|entry| ready(is_wanted(entry)))
            .try_next()
            .await
    }

    fn entries(&self, scan: Scan) -> BoxStream<'_, Result<HistoryEntry>> {
        self.items(scan)
            .map(|item| HistoryEntry::decode(&item?))
            .boxed()
    }
}

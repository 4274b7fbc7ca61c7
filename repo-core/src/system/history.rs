//! A document's history: one entry for each revision, written in the revision's own commit.
//!
//! It is keyed by the document's ID alone and never moves. So it serves as the list of versions, the
//! document's audit trail, and the way from an ID to its case.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::proof::Proof;
use crate::{
    Action, AuditEvent, CaseId, Content, DocumentId, Result,
    kv::{Expect, Item, Scan, Write},
    model::field::ChangedField,
    storage::{keys, lifecycle::Lifecycle, stored, stores::Stores},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HistoryEntry {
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
    pub changed: Vec<ChangedField>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_case: Option<CaseId>,
    /// Set in the entry that made the version.
    #[serde(rename = "made", default, skip_serializing_if = "Option::is_none")]
    pub new_version: Option<StoredVersion>,
    /// `None` in an entry from before the log, until its event has been sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredVersion {
    pub content: Content,
    pub object: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blake3: Option<String>,
    /// As the document shows them, which for an imported version is not who stored it.
    pub at: Timestamp,
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_name: Option<String>,
}

/// The whole history of most documents.
pub(crate) const SHORT_HISTORY: usize = 16;

impl HistoryEntry {
    /// Readers page by the revision, and would never get past one that is not its key's.
    pub fn decode(item: &Item) -> Result<Self> {
        let entry: Self = stored::decode(&item.value)?;
        if item.key.sort.get(1..) != Some(&entry.revision.to_be_bytes()) {
            return Err(stored::damaged());
        }
        Ok(entry)
    }

    pub fn is_current(&self) -> bool {
        !self.gone
    }

    /// Where it left the document, unless it purged it.
    pub fn lifecycle(&self) -> Option<Lifecycle> {
        match self.action {
            Action::Purged => None,
            _ if self.gone => Some(Lifecycle::Trash),
            _ => Some(Lifecycle::Current),
        }
    }

    /// Without what it changed, so that it holds nothing that a purge must erase.
    pub fn event(&self, id: DocumentId) -> AuditEvent {
        let event = AuditEvent {
            document: Some(id),
            revision: Some(self.revision),
            version: Some(self.version),
            reason: self.reason.clone(),
            from_case: self.from_case.clone(),
            ..AuditEvent::new(self.at, &self.by, self.action, &self.case)
        };
        match &self.proof {
            Some(proof) => proof.add_to(event),
            None => event,
        }
    }

    /// What it holds beyond its event, for its proof to cover.
    pub fn details(&self) -> Result<Vec<u8>> {
        stored::to_json(&(self.sequence, self.gone, &self.changed, &self.new_version))
    }
}

#[derive(Clone)]
pub(crate) struct History {
    stores: Arc<Stores>,
}

impl History {
    pub fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
        }
    }

    pub async fn newest(&self, id: DocumentId) -> Result<Option<HistoryEntry>> {
        let items = self
            .stores
            .scan_fully(keys::revisions(id, 1).reversed())
            .await?;
        items.first().map(HistoryEntry::decode).transpose()
    }

    pub async fn is_purged(&self, id: DocumentId) -> Result<bool> {
        let newest = self.newest(id).await?;
        Ok(newest.is_some_and(|entry| entry.action == Action::Purged))
    }

    /// The entries that follow a revision, of which about `expected` will be read.
    pub fn after(
        &self,
        id: DocumentId,
        revision: u64,
        expected: usize,
    ) -> BoxStream<'_, Result<HistoryEntry>> {
        self.entries(keys::revisions(id, expected).after(keys::revision(id, revision).sort))
    }

    pub fn newest_first(&self, id: DocumentId) -> BoxStream<'_, Result<HistoryEntry>> {
        self.entries(keys::revisions(id, SHORT_HISTORY).reversed())
    }

    /// The first entry after a revision that `is_wanted` accepts.
    pub async fn find(
        &self,
        id: DocumentId,
        after: u64,
        is_wanted: impl Fn(&HistoryEntry) -> bool,
    ) -> Result<Option<HistoryEntry>> {
        let mut entries = self.after(id, after, SHORT_HISTORY);
        while let Some(entry) = entries.try_next().await? {
            if is_wanted(&entry) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Whether a condition holds while the document has no later revision. Two reads can disagree because
    /// a change came between them. The conditions of one commit cannot.
    pub async fn holds_at_revision(
        &self,
        condition: Write,
        id: DocumentId,
        revision: u64,
    ) -> Result<bool> {
        let no_later = Write::check(keys::revision(id, stored::next(revision)?), Expect::Absent);
        self.stores.commit_rows(vec![condition, no_later]).await
    }

    pub fn entries(&self, scan: Scan) -> BoxStream<'_, Result<HistoryEntry>> {
        self.stores
            .items(scan)
            .map(|item| HistoryEntry::decode(&item?))
            .boxed()
    }
}

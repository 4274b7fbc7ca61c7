//! A document's notes. They lie in one row beside its history, so that a listing never reads them.

use serde::{Deserialize, Serialize};

use super::{keys, stored, stores::Stores};
use crate::{
    DocumentNote, Record, Result,
    kv::{Expect, Write},
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredNotes {
    /// Counts their changes. The document's record has the same count.
    pub changes: u64,
    /// The oldest first.
    pub notes: Vec<DocumentNote>,
}

impl Stores {
    /// The notes, at least as new as the record.
    pub async fn notes(&self, record: &Record) -> Result<StoredNotes> {
        if record.state.note_changes == 0 {
            return Ok(StoredNotes::default());
        }
        let key = keys::notes(record.document.id);
        let attempt = || async {
            let raw = self.kv.get(&key).await?;
            let notes: StoredNotes = raw
                .as_deref()
                .map(stored::decode)
                .transpose()?
                .unwrap_or_default();
            if notes.changes >= record.state.note_changes {
                return Ok(Some(notes));
            }
            // A read can see half a commit, and a condition cannot. After a purge or a restore, the row is behind for good.
            let is_so = Write::check(key.clone(), raw.map_or(Expect::Absent, Expect::Value));
            Ok(self.commit_rows(vec![is_so]).await?.then_some(notes))
        };
        self.retry(attempt).await
    }
}

//! A case's own history: one entry for each revision, but for the blank first one that an upload implies.

use std::ops::Bound;

use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::proof::Proof;
use crate::{
    Action, AuditEvent, CaseKey, Result,
    kv::{COMMIT_WRITES, Item, Scan, Write},
    storage::{keys, stored, stores::Stores},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CaseEntry {
    pub revision: u64,
    pub at: Timestamp,
    pub action: Action,
    pub proof: Proof,
}

impl CaseEntry {
    /// As much of its event as it keeps.
    pub fn outline(&self) -> AuditEvent {
        outline(&self.proof.add_to(AuditEvent {
            revision: Some(self.revision),
            ..AuditEvent::blank(self.at, "", self.action)
        }))
    }
}

/// An event, without what a [`CaseEntry`] does not keep.
pub(crate) fn outline(event: &AuditEvent) -> AuditEvent {
    AuditEvent {
        id: event.id,
        revision: event.revision,
        state_hash: event.state_hash.clone(),
        before_log: event.before_log,
        ..AuditEvent::blank(event.at, "", event.action)
    }
}

/// Erases what the case was at each earlier revision. It says whether `condition` held throughout.
pub(crate) async fn erase_old_values(
    stores: &Stores,
    case: &CaseKey,
    current_revision: u64,
    condition: Write,
) -> Result<bool> {
    let per_commit = (COMMIT_WRITES - 1) / 2;
    let entries = stores.items(Scan {
        upper: Bound::Excluded(keys::case_revision(case, current_revision).sort),
        ..keys::case_revisions(case, per_commit)
    });
    let mut pages = entries.try_chunks(per_commit);
    // The first revision may have no entry.
    let first = Write::delete(keys::old_state(&keys::case_revision(case, 1)));
    if !stores.commit(vec![first, condition.clone()]).await? {
        return Ok(false);
    }
    while let Some(items) = pages.try_next().await.map_err(|failure| failure.1)? {
        let mut writes = vec![condition.clone()];
        for item in items {
            writes.push(Write::delete(keys::old_state(&item.key)));
            writes.push(erase_salt(item)?);
        }
        if !stores.commit(writes).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Without its salt, an entry's hash cannot confirm a guess at what the case was.
pub(crate) fn erase_salt(item: Item) -> Result<Write> {
    let mut entry: CaseEntry = stored::decode(&item.value)?;
    entry.proof.salt = None;
    Ok(Write::put(item.key, stored::encode(&entry)?))
}

//! The stored list of pending access changes.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::backlog::{Backlog, MAX_PENDING};
use crate::{
    Actor, CaseKey, ControlTables, DocumentId, IndexSource, Result, Role, Row,
    kv::Write,
    storage::{stores::Stores, tables::ACCESS_CHANGES},
};

/// What an index may be wrong about.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccessScope {
    /// `cursor` is how far its documents have been queued again.
    Case {
        case: CaseKey,
        revision: u64,
        cursor: Option<Vec<u8>>,
    },
    Document {
        case: CaseKey,
        id: DocumentId,
    },
    /// What the index has under `case` may be in `into` by now.
    Merge {
        case: CaseKey,
        into: CaseKey,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PendingAccessChange {
    #[serde(rename = "fence")]
    pub scope: AccessScope,
    /// Makes each row differ from the last of its scope, so that removing the old cannot remove the new.
    #[serde(rename = "change")]
    pub nonce: String,
    /// Every document in its scope is in the outbox.
    pub is_queued: bool,
}

/// Changes to who may see what, which an index may not show yet.
pub struct AccessChanges {
    pub(super) stores: Arc<Stores>,
    pub(super) control: ControlTables,
    pub(super) source: IndexSource,
    backlog: Mutex<Backlog>,
}

impl AccessChanges {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            control: ControlTables::new(stores),
            source: IndexSource::new(stores),
            backlog: Mutex::default(),
        }
    }

    /// The write that marks a scope as pending, for the commit of its change.
    pub(crate) fn pending_write(&self, scope: AccessScope) -> Result<Write> {
        let nonce = self.stores.environment.random_name();
        let name = match &scope {
            AccessScope::Case { case, .. } => format!("case {}", case.as_str()),
            AccessScope::Document { id, .. } => format!("document {id}"),
            AccessScope::Merge { .. } => format!("merge {nonce}"),
        };
        ACCESS_CHANGES.put(
            &name,
            &PendingAccessChange {
                scope,
                nonce,
                is_queued: false,
            },
        )
    }

    /// At most [`MAX_PENDING`] of them.
    pub(crate) async fn pending(&self) -> Result<Vec<Row<PendingAccessChange>>> {
        self.control.rows(&ACCESS_CHANGES, None, MAX_PENDING).await
    }

    /// Comes before each change of access, and waits if too many are pending.
    pub(crate) async fn back_off(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Writer)?;
        let must_count = self.backlog.lock().add();
        if must_count {
            let rows = self
                .stores
                .scan_fully(ACCESS_CHANGES.scan(MAX_PENDING))
                .await?;
            self.backlog.lock().set_count(rows.len());
        }
        let delay = self.backlog.lock().delay();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(())
    }
}

//! Where in its case a document's record lies. A purged document has no record.

use serde::{Deserialize, Serialize};

use super::keys;
use crate::{
    CaseKey, DocumentId,
    kv::{Key, Scan},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lifecycle {
    Current,
    Trash,
}

pub(crate) const CURRENT: &[Lifecycle] = &[Lifecycle::Current];
pub(crate) const CURRENT_OR_TRASH: &[Lifecycle] = &[Lifecycle::Current, Lifecycle::Trash];

impl Lifecycle {
    pub fn key(self, case: &CaseKey, id: DocumentId) -> Key {
        match self {
            Self::Current => keys::document(case, id),
            Self::Trash => keys::trash(case, id),
        }
    }

    pub fn scan(self, case: &CaseKey, after: Option<DocumentId>, limit: usize) -> Scan {
        let scan = match self {
            Self::Current => keys::documents(case, limit),
            Self::Trash => keys::all_trash(case, limit),
        };
        scan.resumed(after.map(|id| self.key(case, id).sort))
    }
}

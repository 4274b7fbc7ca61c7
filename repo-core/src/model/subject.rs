//! A case or a document, as the registers of holds and retention name it.

use serde::{Deserialize, Serialize};

use crate::{CaseId, DocumentId};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Case(CaseId),
    /// By its ID alone, since it may move.
    Document(DocumentId),
}

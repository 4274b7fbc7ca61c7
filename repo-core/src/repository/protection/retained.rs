//! The register of everything that has been given a retention.

use serde::{Deserialize, Serialize};

use crate::{CaseId, CaseKey, DocumentId, Result, kv::Write, storage::tables::RETAINED};

/// A row of [`RETAINED`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Retained {
    Case(CaseId),
    Document(DocumentId),
}

impl Retained {
    pub fn case_write(case: &CaseId, key: &CaseKey) -> Result<Write> {
        RETAINED.put(&format!("case {}", key.as_str()), &Self::Case(case.clone()))
    }

    pub fn document_write(id: DocumentId) -> Result<Write> {
        RETAINED.put(&format!("document {id}"), &Self::Document(id))
    }
}

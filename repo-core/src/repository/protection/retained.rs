//! The register of everything that has been given a retention. Each row is a [`Subject`].

use crate::{
    CaseId, CaseKey, DocumentId, Result, kv::Write, model::subject::Subject,
    storage::tables::RETAINED,
};

pub(crate) fn case_write(case: &CaseId, key: &CaseKey) -> Result<Write> {
    RETAINED.put(
        &format!("case {}", key.as_str()),
        &Subject::Case(case.clone()),
    )
}

pub(crate) fn document_write(id: DocumentId) -> Result<Write> {
    RETAINED.put(&format!("document {id}"), &Subject::Document(id))
}

//! The register of legal holds, by which they are listed across cases with no index.
//!
//! A row only says where to look. It may outlive its hold, so its reader checks the record.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::tables::HOLDS;
use crate::{
    CaseId, CaseKey, DocumentId, Hold, Result,
    kv::Write,
    model::{hold::matter_key, subject::Subject},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RegisteredHold {
    pub subject: Subject,
    /// The hold's ID.
    pub hold: String,
}

/// Begins the names of one matter's rows.
pub(crate) fn matter_prefix(matter: &str) -> String {
    hex::encode(&Sha256::digest(matter_key(matter))[..16])
}

/// What keeps the register true when a document's holds change.
pub(crate) fn document_writes(
    id: DocumentId,
    before: &[Hold],
    after: &[Hold],
) -> Result<Vec<Write>> {
    writes(&Subject::Document(id), id, before, after)
}

pub(crate) fn case_writes(
    case: &CaseId,
    key: &CaseKey,
    before: &[Hold],
    after: &[Hold],
) -> Result<Vec<Write>> {
    writes(
        &Subject::Case(case.clone()),
        DocumentId::of_case(key),
        before,
        after,
    )
}

fn writes(
    subject: &Subject,
    id: DocumentId,
    before: &[Hold],
    after: &[Hold],
) -> Result<Vec<Write>> {
    let name = |hold: &Hold| format!("{} {id} {}", matter_prefix(hold.matter()), hold.id);
    let mut writes = Vec::new();
    for released in before.iter().filter(|hold| !after.contains(hold)) {
        writes.push(Write::delete(HOLDS.key(&name(released))));
    }
    for placed in after.iter().filter(|hold| !before.contains(hold)) {
        let row = RegisteredHold {
            subject: subject.clone(),
            hold: placed.id.clone(),
        };
        writes.push(HOLDS.put(&name(placed), &row)?);
    }
    Ok(writes)
}

//! What a verification has found, and how it names a place.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    kv::Key,
    storage::keys::{self, KeyKind},
};

/// Any more are only counted.
const FAULTS_NAMED: usize = 100;

/// How far a verification of the event log has come, and what it has found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Verification {
    /// Only then do no faults mean that all is well.
    pub finished: bool,
    /// How many of the log's events have been read.
    pub events: u64,
    /// How many of those were sealed at an upgrade, and so are proven only from then on.
    pub events_before_log: u64,
    /// How many checkpoints it was given.
    pub checkpoints: u64,
    /// The first hundred.
    pub faults: Vec<LogFault>,
    /// How many more it came across. It stops looking once there are many.
    pub more_faults: u64,
    /// Why it could not finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Something that is not as the event log says.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct LogFault {
    /// A segment of the log, a case's trail, or a revision of a document or a case.
    pub place: String,
    /// What is wrong there, in words.
    pub problem: String,
}

#[derive(Default)]
pub(super) struct Report(pub Mutex<Verification>);

impl Report {
    pub fn fault(&self, place: impl Into<String>, problem: impl Into<String>) {
        let mut report = self.0.lock();
        if report.faults.len() >= FAULTS_NAMED {
            report.more_faults += 1;
            return;
        }
        report.faults.push(LogFault {
            place: place.into(),
            problem: problem.into(),
        });
    }

    pub fn has_faults(&self) -> bool {
        !self.0.lock().faults.is_empty()
    }
}

/// A row of a history or of a case, in words.
pub(super) fn place(key: &Key) -> String {
    let owner = match keys::history_owner(key) {
        Some(id) => format!("document {id}"),
        None => format!("case {}", String::from_utf8_lossy(&key.partition)),
    };
    let number = keys::revision_number(key);
    match (keys::kind(key), keys::document_id_in(key)) {
        (KeyKind::Trail, _) => format!("the audit trail of {owner}"),
        (KeyKind::Revision | KeyKind::CaseRevision | KeyKind::OldState, _) => {
            format!("{owner}, revision {number}")
        }
        (KeyKind::Document | KeyKind::Trash, Ok(id)) => format!("document {id} in {owner}"),
        _ => owner,
    }
}

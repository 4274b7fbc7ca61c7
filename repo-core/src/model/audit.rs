//! Who did what, and when.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CaseId, DocumentId};

/// What happened to a document or a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    Created,
    #[default]
    Edited,
    VersionAdded,
    CheckedOut,
    CheckedIn,
    CheckoutCancelled,
    Moved,
    Deleted,
    Restored,
    Purged,
    HoldPlaced,
    HoldReleased,
    Downloaded,
    Merged,
}

/// One entry of an audit trail. It is never changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct AuditEvent {
    pub at: Timestamp,
    pub by: String,
    pub action: Action,
    /// Left out if the reader may not see that case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<CaseId>,
    /// Where a move or a merge came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_case: Option<CaseId>,
    /// Left out for an event of the case itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<DocumentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    /// The fields that an edit changed. Only a document's own trail names a document's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// A hold's reason, or the groups or retention that an edit of a case left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl AuditEvent {
    pub(crate) fn new(at: Timestamp, by: &str, action: Action, case: &CaseId) -> Self {
        Self {
            at,
            by: by.to_owned(),
            action,
            case: Some(case.clone()),
            from_case: None,
            document: None,
            revision: None,
            version: None,
            changed: Vec::new(),
            reason: None,
        }
    }
}

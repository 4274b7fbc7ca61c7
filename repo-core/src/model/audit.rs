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
    /// It was first stored.
    Created,
    /// Its metadata changed.
    #[default]
    Edited,
    /// The document got new content.
    VersionAdded,
    /// Somebody checked the document out.
    CheckedOut,
    /// A new version ended the check-out.
    CheckedIn,
    /// The check-out ended without a new version.
    CheckoutCancelled,
    /// The document moved to another case.
    Moved,
    /// The document went to the trash.
    Deleted,
    /// The document came back from the trash.
    Restored,
    /// The document was removed for good.
    Purged,
    /// A legal hold was placed.
    HoldPlaced,
    /// A legal hold was released.
    HoldReleased,
    /// The document's content, its text or a link to it was handed out.
    Downloaded,
    /// One case was merged into another.
    Merged,
    /// The case was marked for erasure.
    ErasureStarted,
    /// The erasure of the case was refused or cancelled. What it had purged stays purged.
    ErasureStopped,
    /// The case was erased.
    Erased,
}

/// One entry of an audit trail. It is never changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct AuditEvent {
    /// When it happened.
    pub at: Timestamp,
    /// Who did it.
    pub by: String,
    /// What was done.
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
    /// The revision that the change made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The document's version after the change, or the one that was downloaded.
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

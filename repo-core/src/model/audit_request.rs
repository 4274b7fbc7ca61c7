//! What an audit asks for.

use jiff::Timestamp;

use super::case_id::fold_case;
use crate::{Action, AuditEvent, CaseId, DocumentId};

/// Which events to list. Each condition that is set must hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditRequest {
    /// At this time or later.
    pub since: Option<Timestamp>,
    /// At this time or earlier.
    pub until: Option<Timestamp>,
    /// By this person, in any letter case.
    pub by: Option<String>,
    /// Of any of these actions, unless it is empty.
    pub actions: Vec<Action>,
    /// In this case's trail. Without one, the audit needs an admin.
    pub case: Option<CaseId>,
    /// Of this document.
    pub document: Option<DocumentId>,
    /// The order is by time either way.
    pub newest_first: bool,
    /// The most events on the page.
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Default for AuditRequest {
    fn default() -> Self {
        Self {
            since: None,
            until: None,
            by: None,
            actions: Vec::new(),
            case: None,
            document: None,
            newest_first: false,
            limit: 100,
            cursor: None,
        }
    }
}

impl AuditRequest {
    pub(crate) fn times(&self) -> (Timestamp, Timestamp) {
        (
            self.since.unwrap_or(Timestamp::MIN),
            self.until.unwrap_or(Timestamp::MAX),
        )
    }

    pub(crate) fn matcher(&self) -> impl Fn(&AuditEvent) -> bool {
        let (since, until) = self.times();
        let by = self.by.as_deref().map(|by| fold_case(by.trim()));
        move |event| {
            (since..=until).contains(&event.at)
                && (self.actions.is_empty() || self.actions.contains(&event.action))
                && self.document.is_none_or(|id| event.document == Some(id))
                && by.as_ref().is_none_or(|by| fold_case(&event.by) == *by)
        }
    }
}

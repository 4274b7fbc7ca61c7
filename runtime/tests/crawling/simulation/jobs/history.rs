//! What the event log says happened to each document.

use std::collections::BTreeMap;

use casestore_core::{Action, AuditEvent, DocumentId};

/// Whether it made a revision of a document.
pub fn is_change_by(event: &AuditEvent, caller: &str) -> bool {
    event.by == caller && event.document.is_some() && event.revision.is_some()
}

/// Each document's changes, in the order of their revisions.
pub struct Histories<'a>(pub BTreeMap<DocumentId, Vec<&'a AuditEvent>>);

impl<'a> Histories<'a> {
    pub fn of(events: &'a [AuditEvent]) -> Self {
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for event in events.iter().filter(|event| event.revision.is_some()) {
            if let Some(id) = event.document {
                histories.entry(id).or_default().push(event);
            }
        }
        for history in histories.values_mut() {
            history.sort_by_key(|event| event.revision);
        }
        Self(histories)
    }

    pub fn changes_by(&self, caller: &str) -> Vec<&'a AuditEvent> {
        let events = self.0.values().flatten().copied();
        events.filter(|event| event.by == caller).collect()
    }

    pub fn has(&self, id: DocumentId, action: Action) -> bool {
        self.0[&id].iter().any(|event| event.action == action)
    }

    /// Whether anyone but `caller` has moved, deleted or purged it.
    pub fn is_disturbed(&self, id: DocumentId, caller: &str) -> bool {
        let mut events = self.0[&id].iter();
        events.any(|event| event.by != caller && leaves(event))
    }

    /// The reasons of the holds that it must have now. It fails if the document left while it had one.
    pub fn holds(&self, id: DocumentId) -> Vec<&'a str> {
        let mut holds = Vec::new();
        for event in &self.0[&id] {
            let reasons = event.reason.as_deref().unwrap_or_default().split("; ");
            match event.action {
                Action::HoldPlaced => holds.extend(reasons),
                Action::HoldReleased => {
                    for reason in reasons {
                        holds.remove(holds.iter().position(|held| *held == reason).unwrap());
                    }
                }
                _ => assert!(
                    holds.is_empty() || !leaves(event),
                    "a document left under the holds {holds:?}: {event:?}"
                ),
            }
        }
        holds
    }
}

pub fn leaves(event: &AuditEvent) -> bool {
    matches!(
        event.action,
        Action::Moved | Action::Deleted | Action::Purged
    )
}

//! A row as the log implies it and as the store has it, in one form.

use crate::{
    AuditEvent, Result,
    kv::{Item, Key},
    storage::{
        keys::{self, KeyKind},
        stored,
        stores::Stores,
    },
    system::{
        case_history::{self, CaseEntry},
        history::HistoryEntry,
    },
};

/// Says that a row holds an event.
#[derive(Hash)]
pub(super) struct Fact<E> {
    pub key: Key,
    pub event: E,
}

/// A trail's rows from before the log have no ID, so only the first byte of their sort key counts.
fn old_trail_key(mut key: Key) -> Key {
    key.sort.truncate(1);
    key
}

/// Calls `each` with every row that an event of the log implies.
pub(super) fn implied_by(
    stores: &Stores,
    event: &AuditEvent,
    mut each: impl FnMut(Fact<&AuditEvent>),
) {
    if let Some(key) = stores.revision_key(event) {
        match event.document {
            Some(_) => each(Fact { key, event }),
            None => each(Fact {
                key,
                event: &case_history::outline(event),
            }),
        }
    }
    for key in stores.trail_keys(event) {
        if !event.before_log {
            each(Fact { key, event });
            continue;
        }
        let as_it_was = AuditEvent {
            id: None,
            state_hash: None,
            before_log: false,
            ..event.clone()
        };
        each(Fact {
            key: old_trail_key(key),
            event: &as_it_was,
        });
    }
}

/// `None` for a row that holds no event.
pub(super) fn held_by(item: &Item) -> Result<Option<Fact<AuditEvent>>> {
    let mut key = item.key.clone();
    let event = match (keys::kind(&key), keys::history_owner(&key)) {
        (KeyKind::Revision, Some(id)) => HistoryEntry::decode(item)?.event(id),
        (KeyKind::CaseRevision, _) => stored::decode::<CaseEntry>(&item.value)?.outline(),
        (KeyKind::Trail, _) => {
            let event: AuditEvent = stored::decode(&item.value)?;
            if event.id.is_none() {
                key = old_trail_key(key);
            }
            event
        }
        _ => return Ok(None),
    };
    Ok(Some(Fact { key, event }))
}

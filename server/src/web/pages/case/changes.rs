//! What an edit changed, from what to what.

use askama::filters::Safe;
use casestore_core::{
    Action, AsOf, AttributeValue, Attributes, AuditEvent, CaseId, ErrorKind, Result, Scalar,
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::{
    http::extract::Caller,
    web::render::show::{self, ShowTime},
};

const MOST_CHANGES: usize = 20;
const MOST_CHARACTERS: usize = 200;
const NOTHING: &str = "(none)";

/// Beside attributes, the fields of a document or a case that an edit can change.
const FIELDS: [&str; 10] = [
    "name",
    "title",
    "folder",
    "status",
    "groups",
    "retain_until",
    "retain_after_close",
    "created_at",
    "created_by",
    "closed_at",
];

/// A record's fields, as JSON, and its attributes.
struct State(Value, Attributes);

impl State {
    fn of(record: &impl Serialize, attributes: &Attributes) -> Self {
        Self(
            serde_json::to_value(record).unwrap_or_default(),
            attributes.clone(),
        )
    }
}

/// A line for each value that the event's revision changed, such as `amount: 900 → 1,250`.
pub(super) async fn lines(
    caller: &Caller,
    case: &CaseId,
    event: &AuditEvent,
) -> Result<Vec<Safe<String>>> {
    let may_change_values = matches!(
        event.action,
        Action::Edited | Action::VersionAdded | Action::CheckedIn | Action::Moved
    );
    let Some(revision) = event
        .revision
        .filter(|revision| may_change_values && *revision > 1)
    else {
        return Ok(Vec::new());
    };
    let before = state(caller, case, event, revision - 1).await?;
    let after = state(caller, case, event, revision).await?;
    let (Some(before), Some(after)) = (before, after) else {
        // Otherwise the record is purged, or was closed to the reader then.
        let is_old_edit =
            event.action == Action::Edited && (event.before_log || event.id.is_none());
        let note = is_old_edit
            .then(|| Safe("The old values were not kept: this was before the upgrade.".to_owned()));
        return Ok(note.into_iter().collect());
    };

    let mut lines = Vec::new();
    for field in FIELDS {
        if before.0[field] != after.0[field] {
            let name = field.replace('_', " ");
            lines.push(line(
                &name,
                shown_field(field, &before.0[field]),
                shown_field(field, &after.0[field]),
            ));
        }
    }
    let added = after.1.keys().filter(|name| !before.1.contains_key(*name));
    for name in before.1.keys().chain(added) {
        let (old, new) = (before.1.get(name), after.1.get(name));
        if old != new {
            lines.push(line(
                name,
                old.map(shown_attribute),
                new.map(shown_attribute),
            ));
        }
    }
    if lines.len() > MOST_CHANGES {
        let more = lines.split_off(MOST_CHANGES).len();
        lines.push(Safe(format!("and {more} more")));
    }
    Ok(lines)
}

async fn state(
    caller: &Caller,
    case: &CaseId,
    event: &AuditEvent,
    revision: u64,
) -> Result<Option<State>> {
    let Caller { actor, repository } = caller;
    let as_of = AsOf::Revision(revision);
    let state = match event.document {
        Some(id) => {
            let document = repository.document_as_of(actor, case, id, as_of).await;
            document.map(|document| State::of(&document, &document.attributes))
        }
        None => {
            let case = repository.case_as_of(actor, case, as_of).await;
            case.map(|case| State::of(&case, &case.attributes))
        }
    };
    match state {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        state => state.map(Some),
    }
}

fn line(name: &str, old: Option<Safe<String>>, new: Option<Safe<String>>) -> Safe<String> {
    let [old, new] = [old, new].map(|value| value.map_or(NOTHING.to_owned(), |html| html.0));
    Safe(format!("{}: {old} → {new}", show::escaped(name)))
}

fn shortened(mut text: String) -> Safe<String> {
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    Safe(show::escaped(&text))
}

fn shown_field(field: &str, value: &Value) -> Option<Safe<String>> {
    match value {
        Value::String(text) => Some(match (field, text.parse::<Timestamp>()) {
            ("retain_until", Ok(end)) => end.shown_as_end(),
            ("created_at" | "closed_at", Ok(time)) => time.shown(),
            _ => shortened(text.clone()),
        }),
        Value::Array(items) if !items.is_empty() => {
            let items: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            Some(shortened(items.join(", ")))
        }
        _ => None,
    }
}

fn shown_attribute(value: &AttributeValue) -> Safe<String> {
    let shown = |scalar: &Scalar| match scalar.is_text() {
        true => scalar.as_str().to_owned(),
        false => show::with_thousands(scalar.as_str()),
    };
    let scalars: Vec<_> = value.scalars().iter().map(shown).collect();
    shortened(scalars.join("; "))
}

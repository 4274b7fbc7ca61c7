//! An audit event in words.

use casestore_core::{AccessKind, Action, AuditEvent};

use super::show;

pub(crate) fn label(event: &AuditEvent) -> String {
    match event.access {
        Some(AccessKind::View) => "Viewed".to_owned(),
        _ if is_revert(event) => "Reverted".to_owned(),
        _ => show::label(event.action),
    }
}

fn is_revert(event: &AuditEvent) -> bool {
    event.action == Action::VersionAdded && event.reason.is_some()
}

/// For choosing among actions, where one stands for both kinds of access.
pub(crate) fn action_label(action: Action) -> String {
    match action {
        Action::Downloaded => "Viewed or downloaded".to_owned(),
        _ => show::label(action),
    }
}

/// The one most telling detail of an event.
pub(crate) fn detail(event: &AuditEvent) -> String {
    if let Some(subject) = &event.subject {
        return match &event.query {
            Some(query) => format!("{subject}: {query}"),
            None => subject.clone(),
        };
    }
    if let Some(reason) = &event.reason {
        return reason.trim_start_matches("reverted ").to_owned();
    }
    if let Some(from) = &event.from_case
        && let Some(to) = &event.case
    {
        return format!("from {from} to {to}");
    }

    let fields: Vec<&str> = event
        .changed
        .iter()
        .map(|field| field_name(field))
        .collect();
    if !fields.is_empty() {
        return fields.join(", ");
    }
    match event.version {
        Some(version) if version > 1 => format!("version {version}"),
        _ => String::new(),
    }
}

fn field_name(field: &str) -> &str {
    field.strip_prefix("attributes.").unwrap_or(field)
}

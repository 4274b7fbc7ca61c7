//! Audit events as rows of a spreadsheet.

use std::io::{self, Write};

use casestore_core::AuditEvent;
use serde::Serialize;

use crate::cells;

const HEADINGS: [&str; 14] = [
    "at",
    "by",
    "action",
    "access",
    "case",
    "from_case",
    "document",
    "revision",
    "version",
    "changed",
    "reason",
    "subject",
    "query",
    "id",
];

/// Writes events as CSV. The start of a file has a byte-order mark and the headings.
pub fn write_events(to: impl Write, events: &[AuditEvent], is_start: bool) -> io::Result<()> {
    let mut table = if is_start {
        cells::writer(to)?
    } else {
        csv::Writer::from_writer(to)
    };
    if is_start {
        table.write_record(HEADINGS)?;
    }
    for event in events {
        let row = [
            format!("{:.3}", event.at),
            event.by.clone(),
            text(event.action),
            text(event.access),
            text(&event.case),
            text(&event.from_case),
            text(event.document),
            text(event.revision),
            text(event.version),
            event.changed.join(", "),
            text(&event.reason),
            text(&event.subject),
            text(&event.query),
            text(event.id),
        ];
        table.write_record(row.iter().map(|cell| cells::inert(cell)))?;
    }
    table.flush()
}

/// As the API spells it.
fn text(value: impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    }
}

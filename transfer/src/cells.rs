//! Writing a spreadsheet's cells so that text stays text, and comes back as it was.

use std::io::{self, Write};

use casestore_core::{AttributeValue, Scalar};

use crate::manifest::stays_text;

/// Escapes a cell so that a spreadsheet shows it as text.
///
/// It puts an apostrophe before text that would run as a formula, starts with an apostrophe, or has
/// white space at either end.
pub fn inert(text: &str) -> String {
    let is_risky =
        text.starts_with(char::is_whitespace) || text.starts_with(['=', '+', '-', '@', '\'']);
    if is_risky || text.ends_with(char::is_whitespace) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// Numbers, booleans and lists as JSON, and an apostrophe before text that would be read as anything else.
pub(crate) fn of_value(value: &AttributeValue) -> String {
    match value {
        AttributeValue::One(scalar) if scalar.is_text() => match scalar.as_str() {
            // Readers of CSV take every kind of line ending for the same one.
            text if text.contains('\r') => serde_json::to_string(text).unwrap_or_default(),
            text if text.is_empty() || as_json(text).is_some() || !stays_text(text) => {
                format!("'{text}")
            }
            text => inert(text),
        },
        value => serde_json::to_string(value).unwrap_or_default(),
    }
}

/// The value of a cell that [`of_value`] wrote, unless it is ordinary text.
pub(crate) fn marked_value(cell: &str) -> Option<AttributeValue> {
    match cell.strip_prefix('\'') {
        Some(text) => Some(Scalar::text(text).into()),
        None => as_json(cell),
    }
}

fn as_json(cell: &str) -> Option<AttributeValue> {
    if !cell.starts_with(|c: char| c.is_ascii_digit() || "-[tf\"".contains(c)) {
        return None;
    }
    serde_json::from_str(cell).ok()
}

/// A CSV writer that starts with a byte-order mark, so that Excel opens the file as UTF-8.
pub fn writer<W: Write>(mut to: W) -> io::Result<csv::Writer<W>> {
    to.write_all("\u{FEFF}".as_bytes())?;
    Ok(csv::Writer::from_writer(to))
}

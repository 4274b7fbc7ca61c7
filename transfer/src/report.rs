//! A report's rows as a spreadsheet.

use std::io::{self, Write};

use casestore_core::Scalar;

use crate::cells;

/// Writes CSV in which numbers stay numbers, and no text can run as a formula.
pub fn write_table(
    to: impl Write,
    headings: &[String],
    rows: impl IntoIterator<Item = Vec<Option<Scalar>>>,
) -> io::Result<()> {
    let mut table = cells::writer(to)?;
    table.write_record(headings.iter().map(|heading| cells::inert(heading)))?;
    for row in rows {
        table.write_record(row.iter().map(|cell| match cell {
            Some(value) if value.is_text() => cells::inert(value.as_str()),
            Some(value) => value.as_str().to_owned(),
            None => String::new(),
        }))?;
    }
    table.flush()
}

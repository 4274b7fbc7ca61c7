//! The cases of an export's documents, with their rules.

use std::{collections::HashSet, io::Write};

use casestore_core::{Case, CaseId, Result};

use super::table::{SpooledTable, holds_cell, list_cell};
use crate::manifest::{Kind, Known};

const COLUMNS: &[Known] = &[
    Known::Case,
    Known::Title,
    Known::Status,
    Known::CreatedAt,
    Known::ClosedAt,
    Known::Groups,
    Known::RetainUntil,
    Known::RetainAfterClose,
    Known::Hold,
    Known::RowKind,
];

/// Writes the file that an import reads before the manifest beside it.
pub struct CaseExporter {
    added: HashSet<CaseId>,
    table: SpooledTable,
}

impl CaseExporter {
    /// The file's name.
    pub const FILE: &str = "cases.csv";

    /// Starts the file, with a temporary one for its rows.
    pub fn new() -> Result<Self> {
        Ok(Self {
            added: HashSet::new(),
            table: SpooledTable::new(Kind::Cases, COLUMNS)?,
        })
    }

    /// Whether the case is still to be added.
    pub fn lacks(&self, case: &CaseId) -> bool {
        !self.added.contains(case)
    }

    /// Adds a case's row, unless it is there.
    pub fn add(&mut self, case: &Case) -> Result<()> {
        if !self.added.insert(case.case.clone()) {
            return Ok(());
        }
        let status = if case.closed_at.is_some() {
            "closed"
        } else {
            "open"
        };
        let cells = [
            Some(case.case.to_string()),
            case.title.clone(),
            Some(status.to_owned()),
            Some(case.created_at.to_string()),
            case.closed_at.map(|time| time.to_string()),
            list_cell(&case.groups)?,
            case.retain_until.map(|time| time.to_string()),
            case.retain_after_close.clone(),
            holds_cell(&case.holds)?,
            Some("case".to_owned()),
        ];
        self.table.add(&cells, &case.attributes)
    }

    /// Writes the file as CSV.
    pub fn write(self, to: impl Write) -> Result<()> {
        self.table.write(to)
    }
}

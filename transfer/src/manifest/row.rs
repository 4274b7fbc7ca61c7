//! A row of a manifest, and its cells.

use casestore_core::AttributeValue;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Cell {
    /// As someone wrote it.
    Written(String),
    /// Typed by the file itself.
    Exact(AttributeValue),
    /// A workbook's number, whose format shows it as an ID, such as 4217 as `004217`.
    Shown {
        shown: String,
        number: AttributeValue,
    },
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Written(text) | Self::Shown { shown: text, .. } => text,
            Self::Exact(value) => value.scalars().first().map_or("", |scalar| scalar.as_str()),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Row {
    pub line: u64,
    /// Those that are not blank, each with its column's number.
    pub cells: Vec<(usize, Cell)>,
    /// Why it could not be read.
    pub fault: Option<String>,
}

impl Row {
    /// The row as a release that knew no number formats read it, if that differs.
    pub fn without_formats(&self) -> Option<Self> {
        if !self
            .cells
            .iter()
            .any(|(_, cell)| matches!(cell, Cell::Shown { .. }))
        {
            return None;
        }
        let mut row = self.clone();
        for (_, cell) in &mut row.cells {
            if let Cell::Shown { number, .. } = cell {
                *cell = Cell::Exact(number.clone());
            }
        }
        Some(row)
    }
}

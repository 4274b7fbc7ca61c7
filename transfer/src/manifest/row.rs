//! A row of a manifest, and its cells.

use casestore_core::AttributeValue;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Cell {
    /// As someone wrote it.
    Written(String),
    /// Typed by the file itself.
    Exact(AttributeValue),
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Written(text) => text,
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

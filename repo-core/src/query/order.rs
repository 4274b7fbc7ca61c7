//! Sorting documents by a field.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Column, Dialect, Field, Searchable};
use crate::{CaseIds, Document, DocumentId, Result};

/// An order by one field. Documents without it come last either way, and ties go by ID.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sort {
    /// Where the field's values are.
    pub column: Column,
    /// Whether the highest key comes first.
    pub descending: bool,
}

/// A document's place in an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// What the document sorts by, or `None` if it has no value or the order needs none.
    pub key: Option<String>,
    /// The document, which also breaks ties.
    pub id: DocumentId,
}

impl Sort {
    /// Sorts by name, with `doc-2` before `doc-10`.
    pub const NATURAL_NAME: &str = "name:natural";

    /// Reads `amount` or `-amount`. An empty text asks for no order.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        Self::parse_with(text, Field::parse)
    }

    /// As [`Self::parse`], with the fields of this dialect.
    pub fn parse_in(text: &str, dialect: &Dialect) -> Result<Option<Self>> {
        Self::parse_with(text, |name| dialect.field(name))
    }

    fn parse_with(text: &str, field: impl Fn(&str) -> Result<Field>) -> Result<Option<Self>> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(None);
        }
        let name = text.strip_prefix('-');
        let column = match name.unwrap_or(text) {
            Self::NATURAL_NAME => Column::of_natural_names(),
            name => field(name)?.column()?,
        };
        Ok(Some(Self {
            column,
            descending: name.is_some(),
        }))
    }

    /// Whether it sorts by [`Self::NATURAL_NAME`].
    pub fn is_natural(&self) -> bool {
        self.column == Column::of_natural_names()
    }

    /// Whether it sorts by `@text`, the one field that a [`Document`] does not carry.
    pub fn is_by_text_status(&self) -> bool {
        Field::built_in("text")
            .column()
            .is_ok_and(|text| text == self.column)
    }

    /// The document's position among those of its case. It has no key if [`Self::is_by_text_status`].
    pub fn position(&self, document: &Document) -> Position {
        let is_sorted_by = |field: &Field| field.column().is_ok_and(|column| column == self.column);
        let searchable = Searchable::with_attributes(document, CaseIds::default(), is_sorted_by);
        Position {
            key: searchable.sort_key(&self.column).map(str::to_owned),
            id: document.id,
        }
    }

    /// Compares two positions in this order. `Less` means that `a` comes first.
    pub fn compare(&self, a: &Position, b: &Position) -> Ordering {
        let by_key = match (&a.key, &b.key) {
            (Some(a), Some(b)) if self.descending => b.cmp(a),
            (Some(a), Some(b)) => a.cmp(b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        };
        by_key.then(a.id.cmp(&b.id))
    }
}

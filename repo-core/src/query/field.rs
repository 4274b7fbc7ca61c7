//! The fields that a query can name, and the columns that hold their values.

use crate::{Error, Result, model::case_id::fold_case};

/// Values for sorting and facets are spread over this many columns. Attribute names are data
/// inside them, so no number of names can outgrow an engine's schema.
pub const COLUMNS: usize = 64;

/// Ends a field's name in a term. Sorts below every character that a key can hold.
pub(super) const SEPARATOR: char = '\u{1F}';

/// Written bare in a query. Each has the column of its position here.
const BUILT_IN: [&str; 8] = [
    "case",
    "name",
    "folder",
    "created_at",
    "modified_at",
    "size",
    "media_type",
    "sha256",
];

/// Written with `@`, so that adding one never takes a name from an attribute.
const MARKED: [&str; 10] = [
    "id",
    "external_id",
    "created_by",
    "modified_by",
    "version",
    "text",
    "from",
    "to",
    "subject",
    "date",
];

/// Different for nearly every document, and of no use in sorts or facets.
const WITHOUT_COLUMN: [&str; 2] = ["@sha256", "@id"];

/// A built-in field or an attribute, held as the start of its terms: `@name` or `.name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field(String);

/// Where a field's values lie: those in column `number` that begin with `prefix`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// The column's index, below [`COLUMNS`].
    pub number: usize,
    /// Begins each of the field's values, since several fields may share a column.
    pub prefix: String,
}

impl Field {
    /// Reads a field's name as a query, a sort or a facet gives it.
    pub fn parse(name: &str) -> Result<Self> {
        let folded = fold_case(name.trim());
        if let Some(attribute) = folded.strip_prefix("attr.") {
            let unquoted = attribute
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            return Ok(Self::attribute(unquoted.unwrap_or(attribute)));
        }
        match folded.strip_prefix('@') {
            Some(marked) if MARKED.contains(&marked) || BUILT_IN.contains(&marked) => {
                Ok(Self::built_in(marked))
            }
            Some(_) => Err(Error::invalid(format!(
                "there is no field {name}; use one of @{}, or attr.{name} for an attribute",
                MARKED.join(", @")
            ))),
            None if folded.is_empty() => Err(Error::invalid(
                "a field's name is empty; name an attribute or a built-in field",
            )),
            None if BUILT_IN.contains(&folded.as_str()) => Ok(Self::built_in(&folded)),
            None => Ok(Self::attribute(&folded)),
        }
    }

    /// The attribute with this name, in any letter case, even if a built-in field has the same name.
    pub fn attribute(name: &str) -> Self {
        let folded = [".", &fold_case(name.trim())].concat();
        Self(if folded.contains(char::is_control) {
            folded.replace(char::is_control, " ")
        } else {
            folded
        })
    }

    pub(super) fn built_in(name: &str) -> Self {
        Self(["@", name].concat())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn is_case(&self) -> bool {
        self.0 == "@case"
    }

    /// Whether it always holds a point in time, so that `2024` can only mean a year.
    pub(super) fn is_time(&self) -> bool {
        matches!(self.0.as_str(), "@created_at" | "@modified_at" | "@date")
    }

    pub(super) fn is_size(&self) -> bool {
        self.0 == "@size"
    }

    /// The column to sort or facet by. Fails for `sha256` and `@id`, which have none.
    pub fn column(&self) -> Result<Column> {
        let number = self.column_number().ok_or_else(|| {
            Error::invalid(format!(
                "{} cannot be sorted or counted by; choose another field",
                &self.0[1..]
            ))
        })?;
        Ok(Column {
            number,
            prefix: format!("{}{SEPARATOR}", self.0),
        })
    }

    pub(super) fn column_number(&self) -> Option<usize> {
        if WITHOUT_COLUMN.contains(&self.0.as_str()) {
            return None;
        }
        if let Some(name) = self.0.strip_prefix('@')
            && let Some(number) = BUILT_IN.iter().position(|built_in| *built_in == name)
        {
            return Some(number);
        }
        // FNV-1a. Indexes on disk depend on it, so it cannot be a hasher that may change.
        let mut hash = 0x811C_9DC5_u32;
        for byte in self.0.bytes() {
            hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
        Some(BUILT_IN.len() + hash as usize % (COLUMNS - BUILT_IN.len()))
    }
}

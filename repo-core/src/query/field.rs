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
const MARKED: [&str; 11] = [
    "id",
    "external_id",
    "created_by",
    "modified_by",
    "version",
    "kind",
    "text",
    "from",
    "to",
    "subject",
    "date",
];

/// Those of [`MARKED`] that only a document's text has a say in.
const OF_TEXT: [&str; 5] = ["text", "from", "to", "subject", "date"];

/// Also written with `@`. Format 1 did not have them.
const PROTECTION: [&str; 5] = [
    "groups",
    "hold",
    "retain_until",
    "checked_out_by",
    "checked_out_until",
];

/// A case's fields, which a query about cases writes bare.
const OF_CASE: [&str; 4] = ["title", "status", "created_at", "closed_at"];
/// Those that it writes with `@`, as one about documents does.
const PROTECTION_OF_CASE: [&str; 3] = ["groups", "hold", "retain_until"];

/// Begins a case's fields in the entries of its documents.
pub(super) const IN_DOCUMENT: &str = "@case.";
/// Begins them in the case's own entry, so that a search for cases walks no document's terms.
pub(super) const IN_CASE: &str = "#";

/// Which names a query can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vocabulary {
    Documents,
    Cases,
    /// Documents, with only the fields that format 1 had.
    Format1,
}

/// Fields whose values come from more than a document's own record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldGroup {
    /// `@case.title`, `@case.status` and all else that begins so.
    Case,
    /// Groups, holds and retention, which include those of its case, and check-outs.
    Protection,
    /// The status of its text, and an email's headers.
    Text,
}

impl FieldGroup {
    /// Whether a term, or the start of one, belongs to one of these fields.
    pub(super) fn has(self, term: &str) -> bool {
        let field = term.split(SEPARATOR).next().unwrap_or_default();
        let is_among = |names: &[&str]| {
            field
                .strip_prefix('@')
                .is_some_and(|name| names.contains(&name))
        };
        match self {
            Self::Case => field.starts_with(IN_DOCUMENT),
            Self::Protection => is_among(&PROTECTION),
            Self::Text => is_among(&OF_TEXT),
        }
    }
}

/// Begins the values of [`Column::of_natural_names`].
pub(super) const NATURAL_NAMES: &str = "@n";
/// That of `sha256`, which does not use it.
pub(super) const NATURAL_NAMES_COLUMN: usize = 7;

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

impl Column {
    /// Whether its field is one of these.
    pub fn is_in(&self, group: FieldGroup) -> bool {
        group.has(&self.prefix)
    }

    /// Whether all its values are instants, so that their order is the order of their days in any time zone.
    pub fn holds_instants(&self) -> bool {
        Field(self.prefix.trim_end_matches(SEPARATOR).to_owned()).is_instant()
    }

    /// Names, in an order that puts `doc-2` before `doc-10`.
    pub(super) fn of_natural_names() -> Self {
        Self {
            number: NATURAL_NAMES_COLUMN,
            prefix: format!("{NATURAL_NAMES}{SEPARATOR}"),
        }
    }
}

/// The name in `attr.NAME` or `attr."NAME"`.
fn marked_attribute(name: &str) -> Option<&str> {
    let name = name.strip_prefix("attr.")?;
    Some(unquoted(name).unwrap_or(name))
}

fn unquoted(name: &str) -> Option<&str> {
    name.strip_prefix('"')?.strip_suffix('"')
}

impl Field {
    /// Reads a field's name as a query, a sort or a facet gives it.
    pub fn parse(name: &str) -> Result<Self> {
        Self::parse_in(name, Vocabulary::Documents)
    }

    /// The names in a list with commas between them. A name with quotes in it stands alone.
    pub fn names_in(list: &str) -> Vec<String> {
        if list.contains('"') {
            return vec![list.to_owned()];
        }
        list.split(',').map(|name| name.trim().to_owned()).collect()
    }

    pub(super) fn parse_in(name: &str, vocabulary: Vocabulary) -> Result<Self> {
        let folded = fold_case(name.trim());
        if folded.is_empty() {
            return Err(Error::invalid(
                "a field's name is empty; name an attribute or a built-in field",
            ));
        }
        let of_case = folded
            .strip_prefix(IN_DOCUMENT)
            .filter(|name| !name.is_empty());
        let field = match (vocabulary, of_case) {
            (Vocabulary::Documents, Some(name)) => Some(Self::named_in_case(IN_DOCUMENT, name)),
            (Vocabulary::Cases, Some(name)) => Some(Self::named_in_case(IN_CASE, name)),
            (Vocabulary::Cases, None) => Self::named_for_cases(&folded),
            _ => Self::named_for_documents(&folded, vocabulary),
        };
        field.ok_or_else(|| {
            let known = match vocabulary {
                Vocabulary::Cases => PROTECTION_OF_CASE.to_vec(),
                _ => [&MARKED[..], &PROTECTION, &["case.NAME"]].concat(),
            };
            Error::invalid(format!(
                "there is no field {name}; use one of @{}, or attr.{name} for an attribute",
                known.join(", @")
            ))
        })
    }

    fn named_for_documents(name: &str, vocabulary: Vocabulary) -> Option<Self> {
        if let Some(attribute) = marked_attribute(name) {
            return Some(Self::attribute(attribute));
        }
        let Some(marked) = name.strip_prefix('@') else {
            let is_built_in = BUILT_IN.contains(&name);
            return Some(if is_built_in {
                Self::built_in(name)
            } else {
                Self::attribute(name)
            });
        };
        let is_known = MARKED.contains(&marked)
            || BUILT_IN.contains(&marked)
            || (PROTECTION.contains(&marked) && vocabulary != Vocabulary::Format1);
        is_known.then(|| Self::built_in(marked))
    }

    fn named_for_cases(name: &str) -> Option<Self> {
        let marked = name.strip_prefix('@');
        match marked.unwrap_or(name) {
            "case" => Some(Self::built_in("case")),
            own if OF_CASE.contains(&own) => Some(Self::of_case(IN_CASE, own)),
            own if marked.is_some() => PROTECTION_OF_CASE
                .contains(&own)
                .then(|| Self::of_case(IN_CASE, own)),
            attribute => {
                let attribute = marked_attribute(attribute).unwrap_or(attribute);
                Some(Self::attribute_of_case(IN_CASE, attribute))
            }
        }
    }

    /// What follows `@case.` in a query.
    fn named_in_case(place: &str, name: &str) -> Self {
        if OF_CASE.contains(&name) || PROTECTION_OF_CASE.contains(&name) {
            return Self::of_case(place, name);
        }
        let attribute = marked_attribute(name).or(unquoted(name)).unwrap_or(name);
        Self::attribute_of_case(place, attribute)
    }

    /// `place` is [`IN_DOCUMENT`] or [`IN_CASE`].
    pub(super) fn of_case(place: &str, name: &str) -> Self {
        Self([place, name].concat())
    }

    pub(super) fn attribute_of_case(place: &str, name: &str) -> Self {
        Self::of_case(place, Self::attribute(name).as_str())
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
        matches!(
            self.built_in_name(),
            "created_at"
                | "modified_at"
                | "closed_at"
                | "date"
                | "retain_until"
                | "checked_out_until"
        )
    }

    /// Whether casestore keeps the time, so that it is an instant, and never a date as somebody wrote it.
    pub(super) fn is_instant(&self) -> bool {
        self.is_time() && !self.is("date")
    }

    pub(super) fn is_number(&self) -> bool {
        self.is("size") || self.is("version")
    }

    pub(super) fn is_attribute(&self) -> bool {
        self.built_in_name().starts_with('.')
    }

    /// Whether it also matches by its words, where other fields compare whole.
    pub(super) fn has_words(&self) -> bool {
        self.is("title") || self.is("subject") || self.has_addresses()
    }

    /// Whether it is a field of the document's case, so that all of that case's documents repeat it.
    pub fn is_of_case(&self) -> bool {
        self.0.starts_with(IN_DOCUMENT)
    }

    pub(crate) fn is_of_mail(&self) -> bool {
        self.is("subject") || self.is("date") || self.has_addresses()
    }

    pub(super) fn has_addresses(&self) -> bool {
        self.is("from") || self.is("to")
    }

    /// Whether it is the built-in field of this name, be it the document's or the case's.
    pub(super) fn is(&self, name: &str) -> bool {
        self.built_in_name() == name
    }

    /// If it is an attribute of a document or of its case, the document's attribute of that name.
    pub fn as_attribute(&self) -> Option<Self> {
        self.is_attribute()
            .then(|| Self(self.built_in_name().to_owned()))
    }

    pub(super) fn is_checkout(&self) -> bool {
        self.built_in_name().starts_with("checked_out_")
    }

    /// Its name, whether it is the document's or the case's. An attribute's begins with a dot.
    fn built_in_name(&self) -> &str {
        [IN_DOCUMENT, IN_CASE, "@"]
            .iter()
            .find_map(|place| self.0.strip_prefix(place))
            .unwrap_or(&self.0)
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

//! Users' text as a part of a query.

use casestore_core::query::Sort;

/// Text as a query's quoted value.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// An attribute as a query, a sort or a facet names it.
pub(super) fn attribute_field(name: &str) -> String {
    format!("attr.\"{name}\"")
}

/// The inverse of [`attribute_field`]. `None` if the field is not an attribute.
pub(super) fn attribute_name(field: &str) -> Option<&str> {
    field.strip_prefix("attr.\"")?.strip_suffix('"')
}

/// A field as a query names it, where the quotes in an attribute's name need escaping.
pub(super) fn in_query(field: &str) -> String {
    match attribute_name(field) {
        Some(name) => format!("attr.{}", quoted(name)),
        None => field.to_owned(),
    }
}

/// A sort as pages have it: by name means that `doc-2` comes before `doc-10`.
pub(super) fn natural(sort: &str) -> String {
    match sort.strip_suffix("name") {
        Some(direction @ ("" | "-")) => format!("{direction}{}", Sort::NATURAL_NAME),
        _ => sort.to_owned(),
    }
}

//! Users' text as a part of a query.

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

//! The names by which metrics and pages show a value.

use serde::Serialize;

/// A variant's name as the API spells it.
pub(crate) fn variant_name(value: impl Serialize) -> String {
    let json = serde_json::to_string(&value).unwrap_or_default();
    json.trim_matches('"').to_owned()
}

//! The cases that an import sends in one request.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::object;
use crate::{AttributeValue, CaseStatus, ImportedHold};

/// Cases to start or update. Each item succeeds or fails by itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CaseBatch {
    /// At most 1,000 items.
    #[schema(max_items = 1000)]
    #[serde(deserialize_with = "object::list")]
    pub items: Vec<CaseItem>,
    /// Says what would happen, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Attributes that the items speak for: an update removes those of them that its item lacks.
    #[serde(default)]
    pub columns: Vec<String>,
}

/// A case as another system has it. What is left out stays as it is, and no rule is ever lifted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CaseItem {
    /// The case's ID.
    pub case: String,
    /// A name for people to read.
    pub title: Option<String>,
    /// The case's own metadata, by name.
    #[serde(default)]
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Who may see it, beside admins.
    #[serde(default)]
    pub groups: Vec<String>,
    /// Without it, a case with `closed_at` is closed.
    pub status: Option<CaseStatus>,
    /// The original date.
    pub created_at: Option<Timestamp>,
    /// When it was closed, which `retain_after_close` is counted from.
    pub closed_at: Option<Timestamp>,
    /// Its documents are kept at least until this time.
    pub retain_until: Option<Timestamp>,
    /// How long its documents are kept after it closes, such as `7 years`.
    pub retain_after_close: Option<String>,
    /// Its legal holds.
    #[serde(default, deserialize_with = "object::list")]
    pub holds: Vec<ImportedHold>,
}

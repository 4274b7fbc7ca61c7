//! What an import or an integrator sends in one request, and what became of each item.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::object;
use crate::{
    CaseId, CaseIds, Document, DocumentId, Error, ErrorKind, ImportedHold, NewDocument,
    VersionLabel,
};

/// Documents to store or update. Each item succeeds or fails by itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Batch {
    /// At most 1,000 items.
    #[schema(max_items = 1000)]
    #[serde(deserialize_with = "object::list")]
    pub items: Vec<BatchItem>,
    /// Says what would happen, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Attributes that the items speak for: an update removes those of them that its item lacks.
    #[serde(default)]
    pub columns: Vec<String>,
}

/// A document to store, or to bring up to date if its `external_id` or `import_key` is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BatchItem {
    /// The ID of the case that it goes into.
    pub case: String,
    /// Its metadata.
    #[serde(deserialize_with = "object::one")]
    pub document: NewDocument,
    /// The request's next `file` part is its content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub file: bool,
    /// Its content is a file under a configured root. This needs an admin.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub link: Option<LinkedFile>,
    /// What the content must hash to. With it, content that is already stored need not be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The content's media type, as the sender declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// The old system's version number. Send a document's versions in rising order.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "2.1")]
    pub version: Option<VersionLabel>,
    /// Dates a new document or version that has no `created_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_time: Option<Timestamp>,
    /// The ID that an export gave. If the case still holds that document, none is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exported_id: Option<DocumentId>,
    /// What commits with it, beside its groups.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub governance: Option<Governance>,
}

/// A document's rules and last change, as another system had them. An import never lifts a rule.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Governance {
    /// It is kept at least until this time. This needs an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain_until: Option<Timestamp>,
    /// Its legal holds.
    #[serde(
        deserialize_with = "object::list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub holds: Vec<ImportedHold>,
    /// The comment of the version that the item makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// When it was last changed there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_at: Option<Timestamp>,
    /// Who last changed it there. The history still records who imported it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_by: Option<String>,
    /// It is kept while its case is open, and this long after. This needs an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retain_after_close: Option<String>,
}

/// Who may see a case that an item has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StartedCase {
    /// It has no groups, so every signed-in user may.
    Open,
    /// It has groups.
    Restricted,
}

impl StartedCase {
    pub(crate) fn with_groups(groups: &[String]) -> Self {
        if groups.is_empty() {
            Self::Open
        } else {
            Self::Restricted
        }
    }
}

/// A file that stays where it is, and is read from there as a document's content.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LinkedFile {
    /// The name of a configured content root.
    pub root: String,
    /// The file's path under that root.
    pub path: String,
}

impl LinkedFile {
    /// The file at `path` under the content root named `root`.
    pub fn new(root: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            root: root.into(),
            path: path.into(),
        }
    }
}

/// What became of one item of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ItemOutcome {
    /// It made a new document.
    Created,
    /// Its content became a new version of a known document.
    VersionAdded,
    /// It updated a known document without adding a version.
    Updated,
    /// It has been applied before.
    Unchanged,
    /// It has changed, but its document has been deleted since, and stays so.
    Gone,
    /// The item is at fault, and `problem` says how.
    Refused,
    /// The fault is the server's. Sending it again is safe if it has an external ID or import key.
    Failed,
}

/// The answer for one item of a batch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ItemResult {
    /// What became of it.
    pub outcome: ItemOutcome,
    /// Its document, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<DocumentId>,
    /// The hash of its content. In a dry run, that of what was last sent for this item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The size of the content that was read for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Why it was refused or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Names a part of the item that was not applied, though the rest was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Set if the item started its case or, in a dry run, if that does not exist yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_case: Option<StartedCase>,
}

impl ItemResult {
    pub(crate) fn new(outcome: ItemOutcome, id: Option<DocumentId>) -> Self {
        Self {
            outcome,
            id,
            sha256: None,
            size: None,
            problem: None,
            warning: None,
            started_case: None,
        }
    }
}

impl From<Error> for ItemResult {
    fn from(error: Error) -> Self {
        let is_ours = matches!(
            error.kind(),
            ErrorKind::Unavailable | ErrorKind::Full | ErrorKind::Internal
        );
        Self {
            problem: Some(error.to_string()),
            ..Self::new(
                if is_ours {
                    ItemOutcome::Failed
                } else {
                    ItemOutcome::Refused
                },
                None,
            )
        }
    }
}

/// The answer to a batch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct BatchResults {
    /// One for each item, in order.
    pub results: Vec<ItemResult>,
    /// Whether letter case tells cases apart here.
    #[schema(value_type = String)]
    pub case_ids: CaseIds,
}

/// Where a document with an external ID is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct KnownExternalId {
    /// The external ID.
    pub external_id: String,
    /// The case that the document is in.
    pub case: CaseId,
    /// The document's own ID.
    pub id: DocumentId,
}

impl KnownExternalId {
    /// `None` if the document has no external ID.
    pub fn of(document: &Document) -> Option<Self> {
        Some(Self {
            external_id: document.external_id.clone()?,
            case: document.case.clone(),
            id: document.id,
        })
    }
}

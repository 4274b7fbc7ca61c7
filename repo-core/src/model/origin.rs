//! Where a document that was made of others came from.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::DocumentId;

/// One source of a bundle, of a part of a split scan, or of a filed attachment. It holds none of the source's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Origin {
    /// The source's ID.
    pub id: DocumentId,
    /// The version that was used.
    pub version: u64,
    /// The pages that were taken, in order, such as `1-2,5`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pages: Option<String>,
    /// The number of the attachment that was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<u32>,
    /// Whether words or boxes were to be redacted from those pages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

impl Origin {
    /// The whole of that version.
    pub fn new(id: DocumentId, version: u64) -> Self {
        Self {
            id,
            version,
            pages: None,
            attachment: None,
            redacted: false,
        }
    }
}

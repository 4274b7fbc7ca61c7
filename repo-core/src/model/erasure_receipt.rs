//! What erasing a case leaves to show for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::CaseId;

/// The erasure of a case, under way or ended. The case's audit trail lists each purged document.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ErasureReceipt {
    /// The case's ID.
    pub case: CaseId,
    /// Who asked for it.
    pub by: String,
    /// When they did.
    pub started_at: Timestamp,
    /// When it ended, unless it is still under way.
    pub finished_at: Option<Timestamp>,
    /// Whether the whole case is gone. If it has ended without that, `problem` says why.
    pub is_erased: bool,
    /// How many documents it has purged, from the trash too.
    pub documents: u64,
    /// Why it ended early, or why some content is still to be erased.
    pub problem: Option<String>,
}

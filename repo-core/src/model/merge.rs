//! The progress of a merge of two cases.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::CaseId;

/// The merge of one case into another, under way or finished.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Merge {
    /// The case that documents move out of.
    pub from: CaseId,
    /// The case that they move into.
    pub into: CaseId,
    /// Who started the merge.
    pub by: String,
    /// When it started.
    pub started_at: Timestamp,
    /// When it ended, unless it is still under way.
    pub finished_at: Option<Timestamp>,
    /// Documents and trash that have moved. After a crash or a cancellation it may fall short.
    pub moved: u64,
    /// Those that could not move.
    pub left: u64,
    /// Why the first of those could not, or why the merge ended early.
    pub problem: Option<String>,
}

//! Where a job stands in its walk of a keyspace.

use serde::{Deserialize, Serialize};

/// How far a walk of a whole keyspace has come.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WalkPosition {
    /// The groups that are left.
    pub groups: Vec<Vec<u8>>,
    /// How far the last of them has been read.
    pub cursor: Option<Vec<u8>>,
}

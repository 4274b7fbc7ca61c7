//! The state of what is left to do once a repository of format 1 has been opened. `jobs/upgrade.rs` does it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{tables::RUNNING_UPGRADES, walk_position::WalkPosition};
use crate::{Result, kv::Write};

pub(crate) const UPGRADE_ROW: &str = "format-3";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Upgrade {
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// How many records it has looked at.
    pub records: u64,
    /// How many keyspaces it has been through.
    pub passes_done: usize,
    /// How far it has come in the next.
    pub position: Option<WalkPosition>,
}

impl Upgrade {
    pub fn start_write(now: Timestamp) -> Result<Write> {
        let upgrade = Self {
            started_at: now,
            finished_at: None,
            records: 0,
            passes_done: 0,
            position: None,
        };
        RUNNING_UPGRADES.put(UPGRADE_ROW, &upgrade)
    }
}

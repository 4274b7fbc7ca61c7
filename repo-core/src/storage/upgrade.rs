//! The state of what is left to do once a repository of an earlier format has been opened. `jobs/upgrade.rs` does it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{tables::RUNNING_UPGRADES, walk_position::WalkPosition};
use crate::{Result, kv::Write};

pub(crate) const HOLDS_ROW: &str = "format-3";
pub(crate) const EVENTS_ROW: &str = "format-4";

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
    pub fn of_holds_write(now: Timestamp) -> Result<Write> {
        Self::start_write(HOLDS_ROW, now)
    }

    pub fn of_events_write(now: Timestamp) -> Result<Write> {
        Self::start_write(EVENTS_ROW, now)
    }

    fn start_write(name: &str, now: Timestamp) -> Result<Write> {
        let upgrade = Self {
            started_at: now,
            finished_at: None,
            records: 0,
            passes_done: 0,
            position: None,
        };
        RUNNING_UPGRADES.put(name, &upgrade)
    }
}

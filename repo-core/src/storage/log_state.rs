//! The rows of the table `log`, which opening a repository may have to make. `system/event_log/` works with them.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{tables::LOG, walk_position::WalkPosition};
use crate::{Environment, Result, kv::Write};

pub(crate) const OLD_EVENTS_ROW: &str = "old-events";
pub(crate) const HEAD_ROW: &str = "head";
/// A backup's head, which takes the other's place when the restore ends.
pub(crate) const RESTORED_HEAD_ROW: &str = "restored-head";

/// The end of the chain, which each commit of the sealer moves on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The log's ID which, unlike the repository's, a restore keeps.
    pub log: String,
    /// Encrypts the feed's cursors, so they too outlive a restore.
    pub cursor_key: [u8; 32],
    /// The most queue shards that the log has had. A restore may bring it to a repository with fewer.
    pub queue_shards: u16,
    pub segments: u64,
    pub events: u64,
    /// Of the last segment. While there is none it is the log's ID, where the chain starts.
    pub hash: String,
    /// The first segment of the last commit. Events from there on may still be in their queue.
    pub last_commit_from: u64,
    /// The highest ID of any event so far.
    pub highest_id: Uuid,
}

impl Head {
    /// Starts an empty log.
    pub fn start_write(environment: &Environment, queue_shards: u16) -> Result<Write> {
        let log = environment.random_name();
        let head = Self {
            hash: log.clone(),
            log,
            cursor_key: environment.random_bytes(),
            queue_shards,
            segments: 0,
            events: 0,
            last_commit_from: 1,
            highest_id: Uuid::nil(),
        };
        LOG.replace(HEAD_ROW, None, &head)
    }
}

/// How far the events from before the log have been sealed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OldEvents {
    pub passes_done: usize,
    pub position: Option<WalkPosition>,
    /// How many rows the walks have looked at.
    pub rows: u64,
}

impl OldEvents {
    pub fn start_write() -> Result<Write> {
        LOG.put(OLD_EVENTS_ROW, &Self::default())
    }
}

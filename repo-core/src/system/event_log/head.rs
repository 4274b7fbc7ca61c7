//! The end of the chain, which each commit of the sealer moves on.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Environment, Error, Result, Row,
    kv::{Item, Write},
    storage::{stores::Stores, tables::LOG},
};

pub(crate) const HEAD_ROW: &str = "head";
/// A backup's head, which takes the other's place when the restore ends.
pub(crate) const RESTORED_HEAD_ROW: &str = "restored-head";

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

    pub async fn read(stores: &Stores) -> Result<Row<Self>> {
        let key = LOG.key(HEAD_ROW);
        let Some(value) = stores.read_surely(&key).await? else {
            return Err(Error::damaged(
                "the head of the event log is missing; restore a backup into a new repository",
            ));
        };
        Row::decode(Item { key, value })
    }
}

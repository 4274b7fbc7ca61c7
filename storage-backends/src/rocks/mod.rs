//! RocksDB: a column family for each keyspace, with keys that begin with their partition.

mod case_cache;
mod committer;
mod database;
mod groups;
mod idle_compaction;
mod low_water_marks;
mod options;
mod packed;
mod read_latency;
mod seen_partitions;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    Error, Result,
    kv::{Abilities, Item, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use futures::stream::BoxStream;

use self::{
    case_cache::Pool,
    committer::Committer,
    database::{Database, SHORT_PAGE},
    idle_compaction::IdleCompaction,
};
use crate::key_range::KeyRange;

/// A read of more keys is worth a thread of its own even when nothing comes from the disk.
const INLINE_KEYS: usize = 4;

/// A [`KvStore`] in a local RocksDB database, which one process opens at a time.
pub struct RocksStore {
    // Dropped first, so that queued commits finish before the database closes.
    committer: Committer,
    _idle_compaction: IdleCompaction,
    database: Arc<Database>,
}

impl RocksStore {
    /// Opens or creates the database, with `cache_bytes` of memory for blocks that it has read.
    pub async fn open(path: &Path, cache_bytes: usize) -> Result<Self> {
        let path = path.to_owned();
        let database = Arc::new(
            tokio::task::spawn_blocking(move || Database::open(&path, cache_bytes)).await??,
        );
        Ok(Self {
            committer: Committer::start(database.clone())?,
            _idle_compaction: IdleCompaction::start(database.clone())?,
            database,
        })
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.database.clone();
        tokio::task::spawn_blocking(move || work(&database)).await?
    }
}

#[async_trait]
impl KvStore for RocksStore {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        if let Some(value) = self.database.get_inline(key) {
            return Ok(value);
        }
        let key = key.clone();
        self.blocking(move |database| database.read_latency.time(|| database.get(&key)))
            .await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        if keys.len() <= INLINE_KEYS {
            let values: Option<Vec<_>> = keys
                .iter()
                .map(|key| self.database.get_inline(key))
                .collect();
            if let Some(values) = values {
                return Ok(values);
            }
        }
        if let Some(values) = self.database.case_cache.get_all(Pool::BatchReads, keys) {
            return Ok(values);
        }
        let keys = keys.to_vec();
        self.blocking(move |database| database.get_many(&keys))
            .await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        let is_small = scan.limit <= SHORT_PAGE && scan.keyspace != Keyspace::Queues;
        if is_small && let Some(page) = self.database.scan_inline(scan) {
            return Ok(page);
        }
        let scan = scan.clone();
        self.blocking(move |database| {
            if is_small {
                database.read_latency.time(|| database.scan(&scan))
            } else {
                database.scan(&scan)
            }
        })
        .await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        self.commit_many(vec![writes])
            .await
            .pop()
            .unwrap_or_else(|| Err(Error::internal("a commit gave no answer")))
    }

    async fn commit_many(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        self.committer.submit(commits).await
    }

    async fn clear(&self, keyspace: Keyspace, partition: &[u8]) -> Result<()> {
        let partition = partition.to_vec();
        self.blocking(move |database| database.clear(keyspace, &partition))
            .await
    }

    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        self.blocking(move |database| groups::split(database, keyspace, items_each))
            .await
    }

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        let range = KeyRange::decode(group, cursor)?;
        self.blocking(move |database| database.scan_range(keyspace, range, limit))
            .await
    }

    fn snapshot(&self) -> Option<BoxStream<'static, Result<Vec<Item>>>> {
        let database = self.database.clone();
        let (pages, mut receiver) = tokio::sync::mpsc::channel(2);
        tokio::task::spawn_blocking(move || {
            if let Err(error) =
                database.read_snapshot(|items| pages.blocking_send(Ok(items)).is_ok())
            {
                let _ = pages.blocking_send(Err(error));
            }
        });
        Some(Box::pin(futures::stream::poll_fn(move |context| {
            receiver.poll_recv(context)
        })))
    }

    async fn erase_deleted(&self) -> Result<()> {
        self.blocking(Database::erase_deleted).await
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn abilities(&self) -> Abilities {
        Abilities::EMBEDDED
    }
}

//! The key-value store, which is the only truth.

use std::ops::Bound;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::{Error, Result};

// DynamoDB's limits, which every back end applies so that they all behave alike.
pub const PARTITION_BYTES: usize = 2048;
pub const SORT_BYTES: usize = 1024;
/// 400 KB an item, less room for its key and a back end's own fields.
pub const VALUE_BYTES: usize = 390 * 1024;
pub const COMMIT_WRITES: usize = 100;
/// 4 MB a transaction, less room for its conditions.
pub const COMMIT_BYTES: usize = 3_000_000;
/// A scan ends its page once it holds this much.
pub const SCAN_BYTES: usize = 1024 * 1024;

/// How many requests the default methods for many keys or commits keep in flight.
const IN_FLIGHT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Keyspace {
    Documents,
    History,
    Cases,
    Queues,
    Control,
}

impl Keyspace {
    pub const ALL: &[Self] = &[
        Self::Documents,
        Self::History,
        Self::Cases,
        Self::Queues,
        Self::Control,
    ];

    /// The name of its column family or table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::History => "history",
            Self::Cases => "cases",
            Self::Queues => "queues",
            Self::Control => "control",
        }
    }
}

/// Order is promised only inside a partition, by the bytes of `sort`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub keyspace: Keyspace,
    pub partition: Vec<u8>,
    pub sort: Vec<u8>,
}

impl Key {
    pub fn new(
        keyspace: Keyspace,
        partition: impl Into<Vec<u8>>,
        sort: impl Into<Vec<u8>>,
    ) -> Self {
        Self {
            keyspace,
            partition: partition.into(),
            sort: sort.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub value: Bytes,
}

/// What a key must hold for a commit to go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Value(Bytes),
}

impl Expect {
    pub fn holds(&self, current: Option<&[u8]>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => current.is_none(),
            Self::Value(expected) => current == Some(expected),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Put(Bytes),
    Delete,
    /// Changes nothing; only the expectation counts.
    Check,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    pub operation: Operation,
    pub expect: Expect,
}

impl Write {
    pub fn put(key: Key, value: impl Into<Bytes>) -> Self {
        Self {
            key,
            operation: Operation::Put(value.into()),
            expect: Expect::Anything,
        }
    }

    pub fn delete(key: Key) -> Self {
        Self {
            key,
            operation: Operation::Delete,
            expect: Expect::Anything,
        }
    }

    pub fn check(key: Key, expect: Expect) -> Self {
        Self {
            key,
            operation: Operation::Check,
            expect,
        }
    }

    #[must_use]
    pub fn expecting(self, expect: Expect) -> Self {
        Self { expect, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Committed,
    /// An expectation did not hold, and nothing was written.
    Rejected,
}

impl Outcome {
    pub fn is_committed(self) -> bool {
        self == Self::Committed
    }
}

/// A range of one partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan {
    pub keyspace: Keyspace,
    pub partition: Vec<u8>,
    pub lower: Bound<Vec<u8>>,
    pub upper: Bound<Vec<u8>>,
    pub reverse: bool,
    pub limit: usize,
}

impl Scan {
    pub fn new(keyspace: Keyspace, partition: impl Into<Vec<u8>>, limit: usize) -> Self {
        Self {
            keyspace,
            partition: partition.into(),
            lower: Bound::Unbounded,
            upper: Bound::Unbounded,
            reverse: false,
            limit,
        }
    }

    /// Keeps to sort keys that begin with `prefix`.
    #[must_use]
    pub fn with_prefix(mut self, prefix: &[u8]) -> Self {
        if !prefix.is_empty() {
            self.lower = Bound::Included(prefix.to_vec());
        }
        if let Some(last) = prefix.iter().rposition(|byte| *byte != u8::MAX) {
            self.upper = Bound::Excluded([&prefix[..last], &[prefix[last] + 1]].concat());
        }
        self
    }

    #[must_use]
    pub fn reversed(self) -> Self {
        Self {
            reverse: true,
            ..self
        }
    }

    /// Goes on past `sort`, in the scan's direction.
    #[must_use]
    pub fn after(mut self, sort: Vec<u8>) -> Self {
        if self.reverse {
            self.upper = Bound::Excluded(sort);
        } else {
            self.lower = Bound::Excluded(sort);
        }
        self
    }

    /// As [`Self::after`], if there is a position to go on from.
    pub(crate) fn resumed(self, sort: Option<Vec<u8>>) -> Self {
        match sort {
            Some(sort) => self.after(sort),
            None => self,
        }
    }
}

/// A page may be short, or even empty, and still have a `next`. Only its absence is the end.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub items: Vec<Item>,
    /// For [`Scan::after`], or the cursor of [`KvStore::scan_group`].
    pub next: Option<Vec<u8>>,
}

/// Every read is strongly consistent, and every commit is durable when it returns.
#[async_trait]
pub trait KvStore: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>>;

    /// One answer for each key, in order. Keys may repeat.
    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        let reads: Vec<_> = keys.iter().map(|key| self.get(key)).collect();
        stream::iter(reads).buffered(IN_FLIGHT).try_collect().await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page>;

    /// Applies all of the writes or none.
    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome>;

    /// Independent commits, each atomic by itself, with one answer for each.
    async fn commit_many(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        stream::iter(commits)
            .map(|writes| self.commit(writes))
            .buffered(IN_FLIGHT)
            .collect()
            .await
    }

    /// Removes keys, whatever they hold, and not atomically.
    async fn delete_many(&self, keys: Vec<Key>) -> Result<()> {
        let commits = keys
            .chunks(COMMIT_WRITES)
            .map(|keys| keys.iter().cloned().map(Write::delete).collect())
            .collect();
        self.commit_many(commits)
            .await
            .into_iter()
            .try_for_each(|outcome| outcome.map(drop))
    }

    /// Empties a partition, and not atomically. What is written to it meanwhile may stay or go.
    async fn clear(&self, keyspace: Keyspace, partition: &[u8]) -> Result<()> {
        let mut scan = Scan::new(keyspace, partition, 1000);
        loop {
            let page = self.scan(&scan).await?;
            self.delete_many(page.items.into_iter().map(|item| item.key).collect())
                .await?;
            let Some(next) = page.next else { return Ok(()) };
            scan = scan.after(next);
        }
    }

    /// Divides a keyspace into groups of about `items_each`, without reading every item. Together
    /// they cover every key, present or future, once. Only this store can read a group's bytes.
    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split>;

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page>;

    /// Every item of every keyspace as it stands now, in pages, if this store can hold still for that.
    fn snapshot(&self) -> Option<stream::BoxStream<'static, Result<Vec<Item>>>> {
        None
    }

    /// Rewrites the store's own files, if it has any, so that they hold nothing that has been deleted or replaced.
    async fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }

    /// Whether other processes can write to the store, so that work must be leased and polled for.
    fn is_shared(&self) -> bool;

    /// What the store can do beyond this trait's promises. Unless it says, a shared store has no
    /// abilities and any other has those of an embedded one.
    fn abilities(&self) -> Abilities {
        if self.is_shared() {
            Abilities::NONE
        } else {
            Abilities::EMBEDDED
        }
    }
}

/// What a store is good at. The rules ask this, and never which store it is. Each ability only
/// saves work, so `false` is always safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// It always learns whether a commit was applied. A store that can lose a reply needs a
    /// condition in each commit, by which a retry recognises its own first attempt.
    pub knows_commit_outcome: bool,
    /// A few partitions can take any share of the reads.
    pub serves_hot_partitions: bool,
    /// It keeps no connections, so a thread of low priority can use it and hold nobody else up.
    pub runs_in_process: bool,
}

impl Abilities {
    /// Start from this, and set what the store can do.
    pub const NONE: Self = Self {
        knows_commit_outcome: false,
        serves_hot_partitions: false,
        runs_in_process: false,
    };
    /// Those of a store that is linked into the program.
    pub const EMBEDDED: Self = Self {
        knows_commit_outcome: true,
        serves_hot_partitions: true,
        runs_in_process: true,
    };
}

#[derive(Clone, Debug)]
pub struct Split {
    pub groups: Vec<Vec<u8>>,
    pub estimated_items: u64,
}

/// Refuses a commit that some back end could not take. Each back end calls this first.
pub fn check_commit(writes: &[Write]) -> Result<()> {
    if writes.len() > COMMIT_WRITES {
        return Err(Error::too_large(format!(
            "a commit holds {} writes; the limit is {COMMIT_WRITES}",
            writes.len()
        )));
    }
    let mut total = 0;
    for (position, Write { key, operation, .. }) in writes.iter().enumerate() {
        let value = if let Operation::Put(value) = operation {
            value.len()
        } else {
            0
        };
        total += key.partition.len() + key.sort.len() + value;
        if key.partition.is_empty() || key.sort.is_empty() {
            return Err(Error::invalid("part of a key is empty"));
        }
        if key.partition.len() > PARTITION_BYTES
            || key.sort.len() > SORT_BYTES
            || value > VALUE_BYTES
            || total > COMMIT_BYTES
        {
            return Err(Error::too_large(format!(
                "a record in {} is larger than the store takes",
                key.keyspace.name()
            )));
        }
        if writes[..position].iter().any(|earlier| earlier.key == *key) {
            return Err(Error::invalid("a commit names one key twice"));
        }
    }
    Ok(())
}

pub use super::flat;

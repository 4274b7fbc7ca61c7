//! The key-value store, which is the only truth.

use std::ops::Bound;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::{Error, Result};

// DynamoDB's limits, which every back end applies so that they all behave alike.

/// The longest partition key.
pub const PARTITION_BYTES: usize = 2048;
/// The longest sort key.
pub const SORT_BYTES: usize = 1024;
/// The largest value: 400 KB an item, less room for its key and a back end's own fields.
pub const VALUE_BYTES: usize = 390 * 1024;
/// The most writes in one commit, checks included.
pub const COMMIT_WRITES: usize = 100;
/// The largest commit: 4 MB a transaction, less room for its conditions.
pub const COMMIT_BYTES: usize = 3_000_000;
/// A scan ends its page once it holds this much.
pub const SCAN_BYTES: usize = 1024 * 1024;

/// How many requests the default methods for many keys or commits keep in flight.
const IN_FLIGHT: usize = 16;

/// A separate set of keys, which a back end keeps as a column family or a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Keyspace {
    /// The records of current documents, partitioned by case.
    Documents,
    /// Revisions and downloads, partitioned by document.
    History,
    /// Each case's own record, trash, audit trail and idempotency records.
    Cases,
    /// Outbox entries, partitioned by queue and shard.
    Queues,
    /// Small tables, such as tokens, leases and the directory of cases.
    Control,
}

impl Keyspace {
    /// Every keyspace, for a back end to create.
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
    /// The keyspace that it lies in.
    pub keyspace: Keyspace,
    /// Groups the keys that one scan can read. It is never empty.
    pub partition: Vec<u8>,
    /// Orders the keys of a partition. It is never empty.
    pub sort: Vec<u8>,
}

impl Key {
    /// A key from its three parts.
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

/// A key and its value, as a scan returns them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Where the value is stored.
    pub key: Key,
    /// Bytes that the store does not interpret.
    pub value: Bytes,
}

/// What a key must hold for a commit to go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    /// There is no condition.
    Anything,
    /// The key must not exist.
    Absent,
    /// The key must hold exactly these bytes.
    Value(Bytes),
}

impl Expect {
    /// Whether the condition is met by a key's value, which is `None` if the key is absent.
    pub fn holds(&self, current: Option<&[u8]>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => current.is_none(),
            Self::Value(expected) => current == Some(expected),
        }
    }
}

/// What a write does to its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Sets the value.
    Put(Bytes),
    /// Removes the key, if it exists.
    Delete,
    /// Changes nothing; only the expectation counts.
    Check,
}

/// One part of a commit.
#[derive(Clone, Debug)]
pub struct Write {
    /// The key that it applies to. A commit names each key only once.
    pub key: Key,
    /// What it does to the key.
    pub operation: Operation,
    /// Its condition. If that fails, the whole commit is rejected.
    pub expect: Expect,
}

impl Write {
    /// Sets a key's value, whatever it holds.
    pub fn put(key: Key, value: impl Into<Bytes>) -> Self {
        Self {
            key,
            operation: Operation::Put(value.into()),
            expect: Expect::Anything,
        }
    }

    /// Removes a key, whatever it holds.
    pub fn delete(key: Key) -> Self {
        Self {
            key,
            operation: Operation::Delete,
            expect: Expect::Anything,
        }
    }

    /// Makes a commit depend on a key that it does not change.
    pub fn check(key: Key, expect: Expect) -> Self {
        Self {
            key,
            operation: Operation::Check,
            expect,
        }
    }

    /// The same write, with this condition in place of its own.
    #[must_use]
    pub fn expecting(self, expect: Expect) -> Self {
        Self { expect, ..self }
    }
}

/// The store's answer to a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// Every write was applied, durably.
    Committed,
    /// An expectation did not hold, and nothing was written.
    Rejected,
}

impl Outcome {
    /// Whether the writes were applied.
    pub fn is_committed(self) -> bool {
        self == Self::Committed
    }
}

/// A range of one partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan {
    /// The keyspace to read.
    pub keyspace: Keyspace,
    /// The partition to read.
    pub partition: Vec<u8>,
    /// The lower bound of the sort keys, whichever way the scan runs.
    pub lower: Bound<Vec<u8>>,
    /// The upper bound of the sort keys, whichever way the scan runs.
    pub upper: Bound<Vec<u8>>,
    /// Reads from the highest sort key down.
    pub reverse: bool,
    /// The most items on a page.
    pub limit: usize,
}

impl Scan {
    /// The whole partition, in ascending order.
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

    /// The same range, in descending order.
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

    /// Goes on from `sort` itself, in the scan's direction.
    pub(crate) fn starting_at(mut self, sort: Vec<u8>) -> Self {
        if self.reverse {
            self.upper = Bound::Included(sort);
        } else {
            self.lower = Bound::Included(sort);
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
    /// The items of this page, in the order of the scan.
    pub items: Vec<Item>,
    /// For [`Scan::after`], or the cursor of [`KvStore::scan_group`].
    pub next: Option<Vec<u8>>,
}

/// Every read is strongly consistent, and every commit is durable when it returns.
#[async_trait]
pub trait KvStore: Send + Sync {
    /// A key's value, or `None` if it is absent.
    async fn get(&self, key: &Key) -> Result<Option<Bytes>>;

    /// One answer for each key, in order. Keys may repeat.
    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        let reads: Vec<_> = keys.iter().map(|key| self.get(key)).collect();
        stream::iter(reads).buffered(IN_FLIGHT).try_collect().await
    }

    /// The first page of a range. It ends at the scan's limit, or at about [`SCAN_BYTES`].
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
        for result in self.commit_many(commits).await {
            // These writes have no conditions, so they cannot be rejected.
            let _outcome = result?;
        }
        Ok(())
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

    /// A page of a group that [`Self::split`] made. `cursor` is the `next` of the page before.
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

    /// What an operator should know to be wrong with the store's servers, even if it still answers.
    async fn problems(&self) -> Vec<String> {
        Vec::new()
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
    /// A scan from the front of a queue is as quick however many entries have just been deleted there.
    pub skips_deleted_entries: bool,
    /// A put costs less as a commit of its own than as part of a larger one.
    pub discounts_single_puts: bool,
}

impl Abilities {
    /// Start from this, and set what the store can do.
    pub const NONE: Self = Self {
        knows_commit_outcome: false,
        serves_hot_partitions: false,
        runs_in_process: false,
        skips_deleted_entries: false,
        discounts_single_puts: false,
    };
    /// Those of a store that is linked into the program.
    pub const EMBEDDED: Self = Self {
        knows_commit_outcome: true,
        serves_hot_partitions: true,
        runs_in_process: true,
        skips_deleted_entries: true,
        discounts_single_puts: false,
    };
}

/// A keyspace divided into groups that can be read independently.
#[derive(Clone, Debug)]
pub struct Split {
    /// Each describes one group, for [`KvStore::scan_group`].
    pub groups: Vec<Vec<u8>>,
    /// About how many items the whole keyspace holds.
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

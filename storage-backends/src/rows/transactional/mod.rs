//! [`Transactional`].

mod address;
mod commit;
mod decision;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod groups;
mod janitor;
mod protocol;
mod reads;
mod row;
mod sightings;

use std::{slice, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    Environment, Error, Result,
    kv::{self, Abilities, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use tokio::{sync::mpsc, time::Instant};
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::groups::cut;
use self::{address::Address, protocol::Protocol};
use super::store::{RowRange, RowStore, Table};
use crate::{key_locks::KeyLocks, key_range::KeyRange};

/// How much work may wait for the janitor. What does not fit is found again later.
const JANITOR_BACKLOG: usize = 10_000;
const REMOVALS_PER_CALL: usize = 1000;
/// Past the millisecond in which a removal hides writes.
const AFTER_REMOVAL: Duration = Duration::from_millis(2);

/// A [`KvStore`] whose commits are made of single-row swaps. Several nodes can share it, and any
/// can stop at any step: the others finish or undo what it left.
pub struct Transactional {
    protocol: Arc<Protocol>,
    /// Spares commits of this process from meeting each other's locks in the store.
    key_locks: KeyLocks,
    _janitor: AbortOnDropHandle<()>,
}

impl Transactional {
    /// Call it inside a Tokio runtime: it starts a task that tidies the tables until it is dropped.
    pub fn new(rows: Arc<dyn RowStore>, environment: Environment) -> Self {
        let (finished, finished_receiver) = mpsc::channel(JANITOR_BACKLOG);
        let (litter, litter_receiver) = mpsc::channel(JANITOR_BACKLOG);
        let protocol = Arc::new(Protocol {
            rows,
            environment,
            sightings: Default::default(),
            finished,
            litter,
        });
        let janitor = janitor::run(protocol.clone(), finished_receiver, litter_receiver);
        Self {
            protocol,
            key_locks: KeyLocks::default(),
            _janitor: AbortOnDropHandle::new(tokio::spawn(janitor)),
        }
    }

    /// Queues cannot keep an empty row for each entry that has passed through. They need not: an
    /// entry that comes back is harmless, and so is losing a copy of one that has just been done.
    async fn remove_entries(&self, keys: &[Key]) -> Result<()> {
        let table = Table::Of(Keyspace::Queues);
        for chunk in keys.chunks(REMOVALS_PER_CALL) {
            let row_keys: Vec<_> = chunk.iter().map(|key| Address::of(key).key).collect();
            self.protocol.rows.remove_many(table, &row_keys).await?;
        }
        tokio::time::sleep(AFTER_REMOVAL).await;
        Ok(())
    }
}

#[async_trait]
impl KvStore for Transactional {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        Ok(self.get_many(slice::from_ref(key)).await?.pop().flatten())
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        reads::get_many(&self.protocol, keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        let range = address::range_of(scan);
        let (items, last) = reads::page(&self.protocol, scan.keyspace, range, scan.limit).await?;
        let last = last.map(|row_key| address::key_of(scan.keyspace, &row_key));
        let next = last.transpose()?.map(|key| key.sort);
        Ok(Page { items, next })
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        kv::check_commit(&writes)?;
        let started = Instant::now();
        let guard = self.key_locks.acquire(&writes).await;
        let protocol = self.protocol.clone();
        // A task of its own, so that a caller who hangs up leaves no row locked.
        let task = tokio::spawn(async move {
            let _guard = guard;
            commit::commit(&protocol, &writes, started).await
        });
        task.await
            .map_err(|cause| Error::internal("a commit was cut short").caused_by(&cause))?
    }

    async fn delete_many(&self, keys: Vec<Key>) -> Result<()> {
        let (entries, others): (Vec<_>, Vec<_>) = keys
            .into_iter()
            .partition(|key| key.keyspace == Keyspace::Queues);
        if !entries.is_empty() {
            self.remove_entries(&entries).await?;
        }
        for chunk in others.chunks(kv::COMMIT_WRITES) {
            let writes = chunk.iter().cloned().map(Write::delete).collect();
            let _unconditional = self.commit(writes).await?;
        }
        Ok(())
    }

    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        groups::split(self.protocol.rows.as_ref(), keyspace, items_each).await
    }

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        let KeyRange { start, end } = KeyRange::decode(group, cursor)?;
        let range = RowRange::ascending(start, end);
        let (items, next) = reads::page(&self.protocol, keyspace, range, limit).await?;
        Ok(Page { items, next })
    }

    async fn problems(&self) -> Vec<String> {
        self.protocol.rows.problems().await
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        Abilities::NONE
    }
}

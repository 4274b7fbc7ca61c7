//! A store whose commits show one write at a time, as DynamoDB's can. Reads see each write as it
//! lands. A commit that shares a key with an unfinished one waits, and one that has begun always
//! ends.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    Result,
    kv::{Abilities, Expect, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use parking_lot::Mutex;
use tokio::time::sleep;

use super::faults::Faults;

const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
struct State {
    unfinished: BTreeSet<Key>,
    /// While anyone waits for the store to settle, new commits land whole.
    observers: usize,
}

#[derive(Clone, Default)]
pub struct Commits(Arc<Mutex<State>>);

impl Commits {
    /// Returns at a moment when no commit is half visible.
    pub async fn settled(&self) {
        self.0.lock().observers += 1;
        while !self.0.lock().unfinished.is_empty() {
            sleep(POLL).await;
        }
        self.0.lock().observers -= 1;
    }
}

pub struct HalfVisible {
    pub inner: Arc<dyn KvStore>,
    pub commits: Commits,
    pub faults: Faults,
}

#[async_trait]
impl KvStore for HalfVisible {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        self.inner.get(key).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        self.inner.get_many(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        self.inner.scan(scan).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        let state = self.commits.0.clone();
        while writes
            .iter()
            .any(|write| state.lock().unfinished.contains(&write.key))
        {
            sleep(POLL).await;
        }
        let is_observed = state.lock().observers > 0;
        let delays = match self.faults.visibility_delays(writes.len()) {
            Some(delays) if !is_observed => delays,
            _ => return self.inner.commit(writes).await,
        };

        let conditions = writes
            .iter()
            .map(|write| Write::check(write.key.clone(), write.expect.clone()))
            .collect();
        if !self.inner.commit(conditions).await?.is_committed() {
            return Ok(Outcome::Rejected);
        }
        state
            .lock()
            .unfinished
            .extend(writes.iter().map(|write| write.key.clone()));

        let mut timed_writes: Vec<_> = delays.into_iter().zip(writes).collect();
        timed_writes.sort_by_key(|(delay, _)| *delay);
        let inner = self.inner.clone();
        let began = tokio::time::Instant::now();
        // A task of its own, so that it outlives a node that crashes.
        let land = async move {
            for (delay, write) in timed_writes {
                tokio::time::sleep_until(began + delay).await;
                let key = write.key.clone();
                let outcome = inner.commit(vec![write.expecting(Expect::Anything)]).await;
                assert!(outcome.unwrap().is_committed());
                state.lock().unfinished.remove(&key);
            }
        };
        tokio::spawn(land).await.unwrap();
        Ok(Outcome::Committed)
    }

    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        self.inner.split(keyspace, items_each).await
    }

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        self.inner.scan_group(keyspace, group, cursor, limit).await
    }

    fn is_shared(&self) -> bool {
        self.inner.is_shared()
    }

    fn abilities(&self) -> Abilities {
        self.inner.abilities()
    }
}

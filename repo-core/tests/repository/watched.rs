//! A store that can be watched, paused and made to fail.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    kv::{Abilities, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
    *,
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Records what is read, and makes every other page an empty one with a continuation.
pub struct Watched {
    inner: Arc<dyn KvStore>,
    pub read: Mutex<Vec<Key>>,
    /// Once this many have been made, commits fail, as if the process had been killed.
    pub commits_left: Mutex<Option<usize>>,
    gate: Mutex<Option<(oneshot::Sender<()>, oneshot::Receiver<()>)>>,
}

impl Watched {
    pub fn new(inner: Arc<dyn KvStore>) -> Self {
        Self {
            inner,
            read: Mutex::default(),
            commits_left: Mutex::default(),
            gate: Mutex::default(),
        }
    }

    /// The next commit says that it has been reached, and waits to be released.
    pub fn hold_next_commit(&self) -> (oneshot::Receiver<()>, oneshot::Sender<()>) {
        let (arrive, reached) = oneshot::channel();
        let (release, released) = oneshot::channel();
        *self.gate.lock() = Some((arrive, released));
        (reached, release)
    }

    /// Runs `between` after `work` has made its checks, and before its first commit.
    pub async fn interrupt<T>(&self, work: impl Future<Output = T>, between: impl Future) -> T {
        let (reached, release) = self.hold_next_commit();
        let interruption = async {
            reached.await.unwrap();
            between.await;
            release.send(()).unwrap();
        };
        tokio::join!(work, interruption).0
    }

    async fn before_commit(&self) -> Result<()> {
        if let Some(left) = self.commits_left.lock().as_mut() {
            *left = left.checked_sub(1).ok_or(Error::unavailable("killed"))?;
        }
        let gate = self.gate.lock().take();
        if let Some((arrive, released)) = gate {
            arrive.send(()).unwrap();
            released.await.unwrap();
        }
        Ok(())
    }

    /// How many records `work` reads.
    pub async fn count_reads<T>(&self, work: impl Future<Output = T>) -> (T, usize) {
        self.read.lock().clear();
        (work.await, self.read.lock().len())
    }
}

const DETOUR: &[u8] = b"\xFFdetour";

#[async_trait]
impl KvStore for Watched {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        self.read.lock().push(key.clone());
        // Lets a racing task in between any two reads.
        tokio::task::yield_now().await;
        self.inner.get(key).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        self.read.lock().extend_from_slice(keys);
        tokio::task::yield_now().await;
        self.inner.get_many(keys).await
    }

    async fn delete_many(&self, keys: Vec<Key>) -> Result<()> {
        self.before_commit().await?;
        self.inner.delete_many(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        let page = self.inner.scan(scan).await?;
        self.read
            .lock()
            .extend(page.items.iter().map(|item| item.key.clone()));
        Ok(page)
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        self.before_commit().await?;
        self.inner.commit(writes).await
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
        match cursor.map(|cursor| (cursor, cursor.strip_prefix(DETOUR))) {
            Some((cursor, None)) => Ok(Page {
                items: Vec::new(),
                next: Some([DETOUR, cursor].concat()),
            }),
            cursor => {
                self.inner
                    .scan_group(keyspace, group, cursor.and_then(|(_, real)| real), limit)
                    .await
            }
        }
    }

    fn is_shared(&self) -> bool {
        self.inner.is_shared()
    }

    fn abilities(&self) -> Abilities {
        self.inner.abilities()
    }
}

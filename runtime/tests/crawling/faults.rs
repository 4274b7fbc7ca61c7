//! Stores and an engine that delay, fail, lose replies, refuse and crash their node, on request or by the dice.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{collections::HashSet, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::content::{ByteStream, ContentStore, ObjectInfo, stream_of};
use casestore_core::{
    DocumentId, Error, Result,
    kv::{Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use casestore_search::engine::*;
use futures::TryStreamExt;
use parking_lot::{Mutex, MutexGuard};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::Instant;
use tokio::time::sleep;

#[derive(Default)]
pub struct Plan {
    /// The share of calls that fail, half of them after taking effect.
    pub failures: f64,
    /// The share of calls at which the node crashes, half of them after taking effect.
    pub crashes: f64,
    /// Each call takes up to this long, before it takes effect and again after.
    pub jitter: Duration,
    /// The share of commits whose writes show one by one, within twice `jitter`.
    pub half_visible: f64,
    pub read_latency: Duration,
    pub scan_latency: Duration,
    pub entry_latency: Duration,
    /// For each megabyte that is read from the content store, begun or whole.
    pub content_latency: Duration,
    /// Cuts plans short, which makes a small crawl of a large store.
    pub most_groups: Option<usize>,
    pub scans_are_damaged: bool,
    /// Generations whose names hold this never answer a write.
    pub hanging: Option<&'static str>,
    pub refused: HashSet<DocumentId>,
    pub documents_scanned: usize,
    /// How many calls there have been, and a hash of each one's moment and fate.
    pub trace: (u64, u64),
}

#[derive(Clone)]
pub struct Faults {
    shared: Arc<(Mutex<Plan>, Mutex<StdRng>, Instant)>,
    node: u64,
    pub crashed: CancellationToken,
}

impl Faults {
    pub fn new(seed: u64) -> Self {
        let shared = Arc::new((
            Mutex::default(),
            Mutex::new(StdRng::seed_from_u64(seed)),
            Instant::now(),
        ));
        Self {
            shared,
            node: 0,
            crashed: CancellationToken::new(),
        }
    }

    pub fn for_node(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            node: self.shared.1.lock().random(),
            crashed: CancellationToken::new(),
        }
    }

    pub fn plan(&self) -> MutexGuard<'_, Plan> {
        self.shared.0.lock()
    }

    /// When each of a commit's writes shows, if they are not to show together.
    pub fn landings(&self, writes: usize) -> Option<Vec<Duration>> {
        let plan = self.plan();
        let mut random = self.shared.1.lock();
        let is_half_visible =
            writes > 1 && plan.half_visible > 0.0 && random.random_bool(plan.half_visible);
        is_half_visible.then(|| {
            (0..writes)
                .map(|_| plan.jitter.mul_f64(2.0 * random.random::<f64>().powi(3)))
                .collect()
        })
    }

    async fn hazard(&self) -> Result<()> {
        let (wait, fails) = {
            let mut plan = self.plan();
            let mut random = self.shared.1.lock();
            if random.random_bool(plan.crashes / 2.0) {
                self.crashed.cancel();
            }
            let fate = (
                plan.jitter.mul_f64(random.random::<f64>().powi(6)),
                random.random_bool(plan.failures / 2.0),
            );
            let mut hasher = DefaultHasher::new();
            (plan.trace, self.node, self.shared.2.elapsed(), fate).hash(&mut hasher);
            plan.trace = (plan.trace.0 + 1, hasher.finish());
            fate
        };
        wait_for(wait).await;
        // Nothing more comes of a crashed node, in any of its tasks.
        if self.crashed.is_cancelled() {
            std::future::pending::<()>().await;
        }
        if fails {
            Err(Error::unavailable("injected"))
        } else {
            Ok(())
        }
    }

    async fn around<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.hazard().await?;
        let result = call.await;
        self.hazard().await.and(result)
    }
}

async fn wait_for(time: Duration) {
    if !time.is_zero() {
        sleep(time).await;
    }
}

pub struct Faulty<T: ?Sized> {
    pub faults: Faults,
    pub inner: Arc<T>,
}

#[async_trait]
impl KvStore for Faulty<dyn KvStore> {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        let latency = self.faults.plan().read_latency;
        wait_for(latency).await;
        self.faults.around(self.inner.get(key)).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        self.faults.around(self.inner.get_many(keys)).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        self.faults.around(self.inner.scan(scan)).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        self.faults.around(self.inner.commit(writes)).await
    }

    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        let mut split = self
            .faults
            .around(self.inner.split(keyspace, items_each))
            .await?;
        split
            .groups
            .truncate(self.faults.plan().most_groups.unwrap_or(usize::MAX));
        Ok(split)
    }

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        let page = self
            .faults
            .around(self.inner.scan_group(keyspace, group, cursor, limit))
            .await?;
        let (latency, is_damaged) = {
            let mut plan = self.faults.plan();
            plan.documents_scanned += page.items.len();
            (plan.scan_latency, plan.scans_are_damaged)
        };
        wait_for(latency).await;
        if is_damaged {
            Err(Error::damaged("injected damage"))
        } else {
            Ok(page)
        }
    }

    fn is_shared(&self) -> bool {
        self.inner.is_shared()
    }
}

#[async_trait]
impl ContentStore for Faulty<dyn ContentStore> {
    async fn put(&self, name: &str, body: ByteStream<'_>) -> Result<()> {
        self.faults.around(self.inner.put(name, body)).await
    }

    async fn get(
        &self,
        name: &str,
        range: Option<std::ops::Range<u64>>,
    ) -> Result<Option<ByteStream<'static>>> {
        let Some(body) = self.faults.around(self.inner.get(name, range)).await? else {
            return Ok(None);
        };
        let bytes = body.try_collect::<Vec<_>>().await?.concat();
        let latency = self.faults.plan().content_latency;
        wait_for(latency * bytes.len().div_ceil(1 << 20) as u32).await;
        Ok(Some(stream_of(bytes)))
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.faults.around(self.inner.delete(name)).await
    }

    fn list(&self, prefix: &str) -> futures::stream::BoxStream<'static, Result<ObjectInfo>> {
        self.inner.list(prefix)
    }
}

#[async_trait]
impl SearchEngine for Faulty<dyn SearchEngine> {
    async fn create(&self, generation: &str) -> Result<()> {
        self.faults.around(self.inner.create(generation)).await
    }

    async fn is_usable(&self, generation: &str) -> Result<bool> {
        self.faults.around(self.inner.is_usable(generation)).await
    }

    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>> {
        Ok(Arc::new(FaultyIndex {
            faults: self.faults.clone(),
            name: generation.to_owned(),
            inner: self.inner.open(generation).await?,
        }))
    }

    async fn remove(&self, generation: &str) -> Result<()> {
        self.faults.around(self.inner.remove(generation)).await
    }

    async fn prepare(&self) -> Result<()> {
        self.inner.prepare().await
    }
}

struct FaultyIndex {
    faults: Faults,
    name: String,
    inner: Arc<dyn SearchIndex>,
}

#[async_trait]
impl SearchIndex for FaultyIndex {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        while self
            .faults
            .plan()
            .hanging
            .is_some_and(|part| self.name.contains(part))
        {
            sleep(Duration::from_secs(1)).await;
        }
        let latency = self.faults.plan().entry_latency;
        wait_for(latency * entries.len() as u32).await;
        let (refused, taken): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            entry.body.is_some() && self.faults.plan().refused.contains(&entry.id)
        });
        self.faults.around(self.inner.write(taken)).await?;
        Ok(refused
            .iter()
            .map(|entry| Refusal {
                id: entry.id,
                reason: "injected refusal".into(),
            })
            .collect())
    }

    async fn commit(&self) -> Result<()> {
        self.faults.around(self.inner.commit()).await
    }

    async fn search(&self, request: &Request) -> Result<Found> {
        self.faults.around(self.inner.search(request)).await
    }

    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        self.faults.around(self.inner.held(ids)).await
    }

    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        self.faults.around(self.inner.scan(after, limit)).await
    }
}

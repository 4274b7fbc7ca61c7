//! Stores and an engine that delay, fail, lose replies, refuse and crash their node, on request or
//! at random.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use casestore_core::{
    DocumentId, Error, Result,
    content::{ByteStream, ContentStore, ObjectInfo, stream_of},
    kv::{Abilities, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use casestore_search::engine::*;
use futures::TryStreamExt;
use parking_lot::{Mutex, MutexGuard};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// Which faults to inject. A test changes it as it goes.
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
    /// The share of a row store's writes that are carried out twice, half of them again much later.
    pub repeats: f64,
    /// The share of a row store's writes that fail, and yet are carried out later.
    pub late_arrivals: f64,
    pub read_latency: Duration,
    pub scan_latency: Duration,
    pub entry_latency: Duration,
    /// For each megabyte that is read from the content store, begun or whole.
    pub content_latency: Duration,
    /// Cuts plans short, which makes a small crawl of a large store.
    pub max_groups: Option<usize>,
    pub scans_are_damaged: bool,
    /// Generations whose names hold this never answer a write.
    pub hanging: Option<&'static str>,
    pub refused: HashSet<DocumentId>,
    pub documents_scanned: usize,
    /// How many calls there have been, and a hash of each one's time and outcome.
    pub trace: (u64, u64),
}

impl Plan {
    /// Faults of every kind, each at a rate of its own.
    pub fn begin_faults(&mut self, random: &mut StdRng) {
        self.failures = random.random_range(0.0..0.1);
        self.crashes = random.random::<f64>().powi(3) * 0.03;
        self.jitter = Duration::from_millis(random.random_range(1..1500));
        self.half_visible = random.random::<f64>().powi(2);
        self.repeats = self.half_visible / 10.0;
    }

    pub fn end_faults(&mut self) {
        self.failures = 0.0;
        self.crashes = 0.0;
        self.jitter = Duration::ZERO;
        self.half_visible = 0.0;
    }
}

/// When a row store's write is carried out.
pub enum Delivery {
    Once,
    Twice,
    AgainAfter(Duration),
    OnlyAfter(Duration),
}

struct Shared {
    plan: Mutex<Plan>,
    random: Mutex<StdRng>,
    started: Instant,
}

/// One node's handle on the plan.
#[derive(Clone)]
pub struct Faults {
    shared: Arc<Shared>,
    node: u64,
    pub crashed: CancellationToken,
}

impl Faults {
    pub fn new(seed: u64) -> Self {
        let shared = Arc::new(Shared {
            plan: Mutex::default(),
            random: Mutex::new(StdRng::seed_from_u64(seed)),
            started: Instant::now(),
        });
        Self {
            shared,
            node: 0,
            crashed: CancellationToken::new(),
        }
    }

    pub fn for_node(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            node: self.shared.random.lock().random(),
            crashed: CancellationToken::new(),
        }
    }

    pub fn plan(&self) -> MutexGuard<'_, Plan> {
        self.shared.plan.lock()
    }

    /// When each of a commit's writes shows, if they are not to show together.
    pub fn visibility_delays(&self, writes: usize) -> Option<Vec<Duration>> {
        let plan = self.plan();
        let mut random = self.shared.random.lock();
        let is_half_visible =
            writes > 1 && plan.half_visible > 0.0 && random.random_bool(plan.half_visible);
        is_half_visible.then(|| {
            (0..writes)
                .map(|_| plan.jitter.mul_f64(2.0 * random.random::<f64>().powi(3)))
                .collect()
        })
    }

    pub fn delivery(&self) -> Delivery {
        let plan = self.plan();
        let mut random = self.shared.random.lock();
        let delay = Duration::from_secs(30).mul_f64(random.random::<f64>().powi(4));
        if random.random_bool(plan.late_arrivals) {
            Delivery::OnlyAfter(delay)
        } else if !random.random_bool(plan.repeats) {
            Delivery::Once
        } else if random.random() {
            Delivery::Twice
        } else {
            Delivery::AgainAfter(delay)
        }
    }

    /// Decides how long a call waits and whether it fails, and adds that to the trace. It may also
    /// crash the node.
    fn draw(&self) -> (Duration, bool) {
        let mut plan = self.plan();
        let mut random = self.shared.random.lock();
        if random.random_bool(plan.crashes / 2.0) {
            self.crashed.cancel();
        }
        let wait = plan.jitter.mul_f64(random.random::<f64>().powi(6));
        let fails = random.random_bool(plan.failures / 2.0);

        let mut hasher = DefaultHasher::new();
        let elapsed = self.shared.started.elapsed();
        (plan.trace, self.node, elapsed, wait, fails).hash(&mut hasher);
        plan.trace = (plan.trace.0 + 1, hasher.finish());
        (wait, fails)
    }

    async fn inject(&self) -> Result<()> {
        let (wait, fails) = self.draw();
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

    pub async fn around<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.inject().await?;
        let result = call.await;
        self.inject().await?;
        result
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
        if let Some(max_groups) = self.faults.plan().max_groups {
            split.groups.truncate(max_groups);
        }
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
        self.faults.plan().documents_scanned += page.items.len();
        let latency = self.faults.plan().scan_latency;
        let is_damaged = self.faults.plan().scans_are_damaged;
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

    fn abilities(&self) -> Abilities {
        self.inner.abilities()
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

impl FaultyIndex {
    fn is_hanging(&self) -> bool {
        let hanging = self.faults.plan().hanging;
        hanging.is_some_and(|part| self.name.contains(part))
    }
}

#[async_trait]
impl SearchIndex for FaultyIndex {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        while self.is_hanging() {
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

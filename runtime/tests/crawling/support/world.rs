//! Nodes over one store and one engine.

use std::{sync::Arc, time::Duration};

use casestore_core::{kv::KvStore, *};
use casestore_crawler::{Crawl, CrawlState, Crawler, Settings, Status};
use casestore_runtime::Runtime;
use casestore_search::{engine::*, *};
use casestore_storage::{
    MemoryContent, MemoryKv,
    rows::{MemoryRows, RowStore, Transactional},
};
use jiff::{SignedDuration, Timestamp};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use super::{
    faults::{Faults, Faulty},
    half_visible::{Commits, HalfVisible},
};

pub fn admin() -> Actor {
    Actor::admin("admin")
}

pub fn json<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_str(text).unwrap()
}

/// Waits until `is_so`, and says how long that took.
pub async fn eventually(what: &str, mut is_so: impl AsyncFnMut() -> bool) -> Duration {
    let started = Instant::now();
    while !is_so().await {
        assert!(
            started.elapsed() < Duration::from_secs(1000),
            "never happened: {what}"
        );
        sleep(Duration::from_millis(50)).await;
    }
    started.elapsed()
}

/// What the nodes share.
pub struct World {
    pub faults: Faults,
    pub settings: Settings,
    pub kv: Arc<dyn KvStore>,
    /// If there is one, `kv` lies on it, and nodes meet their faults between its operations.
    pub rows: Option<Arc<dyn RowStore>>,
    pub commits: Commits,
    pub content: Arc<MemoryContent>,
    pub engine: Arc<dyn SearchEngine>,
    pub clock: Environment,
}

/// Dropping it is a crash.
pub struct Node {
    pub runtime: Runtime,
    pub repository: Repository,
    pub indexes: Indexes,
    pub crawler: Crawler,
    pub faults: Faults,
    tasks: JoinSet<()>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let clock =
            Environment::simulated("2030-01-06T00:00:30Z".parse::<Timestamp>().unwrap(), seed);
        let kv = Arc::new(MemoryKv::shared());
        let content = Arc::new(MemoryContent::new(clock.clone()));
        let engine = Arc::new(MemoryEngine::default());
        Self {
            faults: Faults::new(seed),
            settings: json(r#"{"group_size":10,"cores":2}"#),
            kv,
            rows: None,
            commits: Commits::default(),
            content,
            engine,
            clock,
        }
    }

    pub fn on_rows(seed: u64) -> Self {
        let mut world = Self::new(seed);
        let rows = Arc::new(MemoryRows::new(world.clock.clone()));
        world.kv = Arc::new(Transactional::new(rows.clone(), world.clock.clone()));
        world.rows = Some(rows);
        world
    }

    fn faulty_kv(&self, faults: &Faults, clock: &Environment) -> Arc<dyn KvStore> {
        let faults = faults.clone();
        if let Some(inner) = self.rows.clone() {
            let rows = Arc::new(Faulty { faults, inner });
            return Arc::new(Transactional::new(rows, clock.clone()));
        }
        let inner = Arc::new(HalfVisible {
            inner: self.kv.clone(),
            commits: self.commits.clone(),
            faults: faults.clone(),
        });
        Arc::new(Faulty::<dyn KvStore> { faults, inner })
    }

    /// A node that runs no background work yet, whose clock is off by `skew` seconds.
    pub async fn idle_node(&self, skew: i64) -> Node {
        loop {
            let faults = self.faults.for_node();
            let mut options = Options::default();
            options.environment = Environment::simulated(
                self.clock.now() + SignedDuration::from_secs(skew),
                self.clock.random(),
            );
            let kv = self.faulty_kv(&faults, &options.environment);
            let content = Arc::new(Faulty::<dyn content::ContentStore> {
                faults: faults.clone(),
                inner: self.content.clone(),
            });
            if let Some(Ok(repository)) = faults
                .crashed
                .run_until_cancelled(Repository::open(kv, content, options))
                .await
            {
                let engine = Arc::new(Faulty {
                    faults: faults.clone(),
                    inner: self.engine.clone(),
                });
                return self.node_of(repository, engine, faults);
            }
        }
    }

    /// A node that meets no fault, and runs no background work.
    pub async fn observer(&self) -> Node {
        let mut options = Options::default();
        options.environment = self.clock.clone();
        // Its own commits show whole, but like any other they wait for those that are half visible.
        let kv = Arc::new(HalfVisible {
            inner: self.kv.clone(),
            commits: self.commits.clone(),
            faults: Faults::new(0),
        });
        let repository = Repository::open(kv, self.content.clone(), options)
            .await
            .unwrap();
        self.node_of(repository, self.engine.clone(), self.faults.clone())
    }

    fn node_of(
        &self,
        repository: Repository,
        engine: Arc<dyn SearchEngine>,
        faults: Faults,
    ) -> Node {
        let mut options = casestore_runtime::Options::default();
        options.engine = Some(engine);
        options.crawler = self.settings.clone();
        let runtime = Runtime::new(repository.clone(), options).unwrap();
        Node {
            indexes: runtime.indexes().clone(),
            crawler: runtime.crawler().clone(),
            runtime,
            repository,
            faults,
            tasks: JoinSet::new(),
        }
    }

    /// The stored rows of up to `limit` pending access changes.
    pub async fn pending_access_changes(&self, limit: usize) -> Vec<kv::Item> {
        let scan = kv::Scan::new(kv::Keyspace::Control, "fences", limit);
        self.kv.scan(&scan).await.unwrap().items
    }

    pub async fn has_pending_access_changes(&self) -> bool {
        !self.pending_access_changes(1).await.is_empty()
    }

    /// A working node whose first index is in service.
    pub async fn node(&self) -> Node {
        let mut node = self.idle_node(0).await;
        node.start();
        node.indexes.prepare().await.unwrap();
        node.indexes.wait(None).await.unwrap();
        node
    }
}

impl Node {
    /// Not `Runtime::start`, which would wait for the store: here that may fail, or crash the node.
    pub fn start(&mut self) {
        let runtime = self.runtime.clone();
        self.tasks
            .spawn(async move { runtime.run(RunMode::Server).await });
    }

    /// Work that ends with the node.
    pub fn spawn(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(work);
    }

    pub async fn stop(&mut self) {
        self.tasks.shutdown().await;
    }

    pub async fn put(&self, name: &str, attributes: &str) -> Document {
        let new = json(&format!(r#"{{"name":"{name}","attributes":{attributes}}}"#));
        self.repository
            .store(&admin(), &"X".parse().unwrap(), new, None)
            .await
            .unwrap()
            .document
    }

    /// Imports records, the first half of them into one case.
    pub async fn load(&self, count: usize) {
        let mut drafts = Vec::new();
        for number in 0..count {
            let case = if number < count / 2 {
                "huge".to_owned()
            } else {
                format!("C{}", number % 17)
            };
            let new = NewDocument::named("loaded");
            let draft = self.repository.draft(&admin(), &case.parse().unwrap(), new);
            drafts.push(draft.unwrap());
        }
        let results = self.repository.bulk().commit_many(drafts).await;
        assert!(results.iter().all(Result::is_ok));
    }

    pub async fn search(&self, index: &str, query: &str) -> SearchResults {
        let mut request = SearchRequest::new(query);
        request.index = index.to_owned();
        request.limit = 1000;
        self.indexes.search(&admin(), &request).await.unwrap()
    }

    pub async fn total(&self, query: &str) -> u64 {
        self.search(DEFAULT_INDEX, query).await.total
    }

    pub async fn crawl(&self, id: &str) -> Crawl {
        self.crawler.crawl(&admin(), id).await.unwrap().crawl
    }

    /// Starts a rebuild of the default index, and gives its ID.
    pub async fn rebuild(&self) -> String {
        let started = self.crawler.rebuild(&admin(), DEFAULT_INDEX).await;
        started.unwrap().crawl.id
    }

    /// Waits for a crawl to end.
    pub async fn finish(&self, id: &str) -> Crawl {
        eventually("the crawl ends", async || {
            self.crawl(id).await.state.is_over()
        })
        .await;
        self.crawl(id).await
    }

    pub async fn verify(&self, index: &str, repair: bool) -> Crawl {
        let started = self.crawler.verify(&admin(), index, repair).await.unwrap();
        let crawl = self.finish(&started.crawl.id).await;
        assert_eq!(crawl.state, CrawlState::Done, "{crawl:?}");
        crawl
    }

    pub async fn add_index(&self, name: &str, definition: &str) {
        let definition = json(definition);
        let started = self.crawler.add_index(&admin(), name, definition).await;
        self.finish(&started.unwrap().crawl.id).await;
    }

    pub async fn status(&self) -> Status {
        self.runtime.status(&admin()).await.unwrap()
    }

    /// Waits for every index. No filter runs here, so it does not wait for text.
    pub async fn catch_up(&self) {
        for generation in self.indexes.generations().await.unwrap() {
            if generation.is_serving {
                let caught_up =
                    timeout(Duration::from_secs(300), self.indexes.catch_up(&generation));
                caught_up.await.unwrap().unwrap();
            }
        }
    }

    /// The state of the document's entry in each index.
    pub async fn entry_states(&self, document: &Document) -> Vec<EntryState> {
        let answers = self
            .indexes
            .why(&admin(), &document.case, document.id)
            .await
            .unwrap();
        answers.iter().map(|answer| answer.standing).collect()
    }
}

pub fn target(document: &Document) -> Target<'_> {
    Target::new(&document.case, document.id)
}

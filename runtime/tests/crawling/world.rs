//! Nodes over one store and one engine.

use std::{sync::Arc, time::Duration};

use casestore_core::{kv::KvStore, *};
use casestore_crawler::{Crawl, Crawler, Settings, Workers};
use casestore_search::{engine::*, *};
use casestore_storage::{MemoryContent, MemoryKv};
use jiff::{SignedDuration, Timestamp};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    faults::{Faults, Faulty},
    half_visible::{Commits, HalfVisible},
};

pub fn admin() -> Actor {
    Actor::admin("admin")
}

pub fn json<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_str(text).unwrap()
}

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

pub struct World {
    pub faults: Faults,
    pub settings: Settings,
    pub kv: Arc<dyn KvStore>,
    pub commits: Commits,
    pub content: Arc<MemoryContent>,
    pub engine: Arc<dyn SearchEngine>,
    pub clock: Environment,
}

/// Dropping it is a crash.
pub struct Node {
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
            commits: Commits::default(),
            content,
            engine,
            clock,
        }
    }

    /// A node that runs no workers yet, whose clock is off by `skew` seconds.
    pub async fn idle_node(&self, skew: i64) -> Node {
        loop {
            let faults = self.faults.for_node();
            let mut options = Options::default();
            options.environment = Environment::simulated(
                self.clock.now() + SignedDuration::from_secs(skew),
                self.clock.random(),
            );
            let kv = HalfVisible {
                inner: self.kv.clone(),
                commits: self.commits.clone(),
                faults: faults.clone(),
            };
            let kv = Arc::new(Faulty::<dyn KvStore> {
                faults: faults.clone(),
                inner: Arc::new(kv),
            });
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

    /// A node that meets no fault, and runs no workers.
    pub async fn observer(&self) -> Node {
        let mut options = Options::default();
        options.environment = self.clock.clone();
        let repository = Repository::open(self.kv.clone(), self.content.clone(), options)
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
        let indexes = Indexes::new(repository.clone(), Some(engine), None);
        let crawler = Crawler::new(indexes.clone(), self.settings.clone()).unwrap();
        Node {
            repository,
            indexes,
            crawler,
            faults,
            tasks: JoinSet::new(),
        }
    }

    pub async fn has_fences(&self) -> bool {
        !self
            .kv
            .scan(&kv::Scan::new(kv::Keyspace::Control, "fences", 1))
            .await
            .unwrap()
            .items
            .is_empty()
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
    pub fn start(&mut self) {
        let crawler = self.crawler.clone();
        self.tasks
            .spawn(async move { crawler.run(Stay::Lasting).await });
    }

    pub async fn halt(&mut self) {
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
        let case = |number: usize| {
            if number < count / 2 {
                "huge".to_owned()
            } else {
                format!("C{}", number % 17)
            }
            .parse()
            .unwrap()
        };
        let drafts = (0..count).map(|number| {
            self.repository
                .draft(&admin(), &case(number), NewDocument::named("loaded"))
                .unwrap()
        });
        assert!(
            self.repository
                .bulk()
                .commit_many(drafts.collect())
                .await
                .iter()
                .all(Result::is_ok)
        );
    }

    pub async fn search(&self, index: &str, query: &str) -> SearchResults {
        let mut request = SearchRequest::new(query);
        (request.index, request.limit) = (index.to_owned(), 1000);
        self.indexes.search(&admin(), &request).await.unwrap()
    }

    pub async fn total(&self, query: &str) -> u64 {
        self.search(DEFAULT_INDEX, query).await.total
    }

    pub async fn crawl(&self, id: &str) -> Crawl {
        self.crawler.crawl(&admin(), id).await.unwrap().crawl
    }

    pub async fn rebuild(&self) -> String {
        self.crawler
            .rebuild(&admin(), DEFAULT_INDEX)
            .await
            .unwrap()
            .crawl
            .id
    }

    pub async fn finish(&self, id: &str) -> Crawl {
        eventually("the crawl ends", async || {
            self.crawl(id).await.state.is_over()
        })
        .await;
        self.crawl(id).await
    }

    pub async fn verify(&self, index: &str, repair: bool) -> Crawl {
        let crawl = self
            .finish(
                &self
                    .crawler
                    .verify(&admin(), index, repair)
                    .await
                    .unwrap()
                    .crawl
                    .id,
            )
            .await;
        assert_eq!(
            crawl.state,
            casestore_crawler::CrawlState::Done,
            "{crawl:?}"
        );
        crawl
    }

    pub async fn add_index(&self, name: &str, definition: &str) {
        self.finish(
            &self
                .crawler
                .add_index(&admin(), name, json(definition))
                .await
                .unwrap()
                .crawl
                .id,
        )
        .await;
    }

    pub async fn status(&self) -> casestore_crawler::Status {
        Workers::new(self.crawler.clone())
            .status(&admin())
            .await
            .unwrap()
    }

    /// Waits for every index. No filter runs here, so it does not wait for text.
    pub async fn catch_up(&self) {
        for generation in self
            .indexes
            .generations()
            .await
            .unwrap()
            .iter()
            .filter(|generation| generation.is_serving)
        {
            tokio::time::timeout(Duration::from_secs(300), self.indexes.catch_up(generation))
                .await
                .unwrap()
                .unwrap();
        }
    }

    pub async fn standings(&self, document: &Document) -> Vec<Standing> {
        self.indexes
            .why(&admin(), &document.case, document.id)
            .await
            .unwrap()
            .iter()
            .map(|answer| answer.standing)
            .collect()
    }
}

pub fn target(document: &Document) -> Target<'_> {
    Target::new(&document.case, document.id)
}

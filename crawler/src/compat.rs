//! Names that a release had, so that programs written against it keep working. Nothing else in the
//! project uses them.

#![allow(deprecated, missing_docs)]

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::{Actor, Result};
use casestore_extraction::SourcePermits;
use casestore_search::{RunMode, Stay, Turns};
use tokio::{sync::Mutex, task::JoinSet};

use crate::{crawler::Crawler, status::report::Status};

struct PermitsAsTurns(Arc<dyn SourcePermits>);

#[async_trait]
impl Turns for PermitsAsTurns {
    async fn turn(&self, source: &str) -> Box<dyn Send> {
        self.0.acquire(source).await
    }
}

impl Crawler {
    #[deprecated = "use `casestore_runtime::Runtime::run`"]
    pub async fn run(&self, stay: Stay) {
        let turns = Arc::new(PermitsAsTurns(self.source_permits()));
        tokio::join!(
            self.indexes().follow(stay, turns),
            self.run_crawls(RunMode::from(stay))
        );
    }
}

#[deprecated = "use `casestore_runtime::Runtime`"]
#[derive(Clone)]
pub struct Workers {
    crawler: Crawler,
    tasks: Arc<Mutex<JoinSet<()>>>,
}

impl Workers {
    pub fn new(crawler: Crawler) -> Self {
        Self {
            crawler,
            tasks: Arc::default(),
        }
    }

    pub fn crawler(&self) -> &Crawler {
        &self.crawler
    }

    /// A `Runtime` that is made from these workers shares this, so that either can stop the other.
    #[doc(hidden)]
    pub fn tasks(&self) -> Arc<Mutex<JoinSet<()>>> {
        self.tasks.clone()
    }

    /// Does nothing if they are running.
    pub async fn start(&self, stay: Stay) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if !tasks.is_empty() {
            return Ok(());
        }

        let indexes = self.crawler.indexes();
        indexes.join().await?;
        // A command cannot do without the engine, while a server carries on until it is back.
        if stay == Stay::Brief
            && let Err(error) = indexes.prepare().await
        {
            indexes.leave().await?;
            return Err(error);
        }

        let crawler = self.crawler.clone();
        tasks.spawn(async move { crawler.run(stay).await });
        Ok(())
    }

    /// Stops at once. Nothing is lost: unfinished outbox entries and groups are still in the store.
    pub async fn stop(&self) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if tasks.is_empty() {
            return Ok(());
        }
        tasks.shutdown().await;
        self.crawler.indexes().leave().await
    }

    pub async fn status(&self, actor: &Actor) -> Result<Status> {
        let is_running = !self.tasks.lock().await.is_empty();
        let mut status = self.crawler.status(actor, is_running).await?;
        if let Some(filters) = self.crawler.indexes().filters() {
            let (busy, total) = filters.load();
            status.workers.add_filters(busy, total);
        }
        Ok(status)
    }
}

//! A node's background work as a whole: starting it, stopping it, and saying how it is doing.

use std::sync::Arc;

use casestore_core::{Actor, Result, Role};
use casestore_search::{IndexStatus, NodeInfo, QueueStatus, Stay};
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, task::JoinSet};
use utoipa::ToSchema;

use crate::{CrawlStatus, Crawler, Diagnosis, Load};

/// The follower and the crawler of one node.
#[derive(Clone)]
pub struct Workers {
    crawler: Crawler,
    tasks: Arc<Mutex<JoinSet<()>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Status {
    pub repository: String,
    /// A restore has not finished, so only part of the repository is there.
    #[serde(default)]
    pub is_restoring: bool,
    pub search_is_on: bool,
    pub indexes: Vec<IndexStatus>,
    pub queues: Vec<QueueStatus>,
    /// The newest first.
    pub crawls: Vec<CrawlStatus>,
    /// Those of the node that answered, as are the delay and the diagnosis.
    pub workers: Load,
    pub throttle_delay_ms: f64,
    pub diagnosis: Diagnosis,
    /// On a shared store, the nodes that run workers.
    pub nodes: Vec<NodeInfo>,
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

    /// Does nothing if they are running.
    pub async fn start(&self, stay: Stay) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if tasks.is_empty() {
            let indexes = self.crawler.indexes().clone();
            let crawler = self.crawler.clone();
            indexes.join().await?;
            // A command cannot do without the engine, while a server carries on until it is back.
            if stay == Stay::Brief
                && let Err(error) = indexes.prepare().await
            {
                return indexes.leave().await.and(Err(error));
            }
            tasks.spawn(async move { crawler.run(stay).await });
        }
        Ok(())
    }

    /// Stops at once. Nothing is lost: unfinished notes and groups are still in the store.
    pub async fn stop(&self) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if tasks.is_empty() {
            return Ok(());
        }
        tasks.shutdown().await;
        self.crawler.indexes().leave().await
    }

    pub async fn status(&self, actor: &Actor) -> Result<Status> {
        actor.require(Role::Admin)?;
        let crawler = &self.crawler;
        let repository = self.crawler.repository();
        let (indexes, queues) = crawler.indexes().status().await?;
        let mut crawls = Vec::new();
        for crawl in crawler.crawls().await? {
            crawls.push(crawler.describe(crawl).await?);
        }
        let mut workers = crawler.scheduler().load();
        let is_following =
            !self.tasks.lock().await.is_empty() && crawler.indexes().engine().is_ok();
        let live_lag = queues
            .first()
            .filter(|_| is_following)
            .map_or(0.0, |live| live.lag_seconds);
        let diagnosis = Diagnosis::of(&workers, live_lag);
        // Filters have processes of their own, so that a slow file takes no worker from a crawl.
        if let Some((busy, total)) = crawler.indexes().filters().map(|filters| filters.load()) {
            (workers.filtering, workers.idle, workers.total) =
                (busy, workers.idle + total - busy, workers.total + total);
        }
        Ok(Status {
            repository: repository.id().to_owned(),
            is_restoring: repository.is_restoring().await?,
            search_is_on: crawler.indexes().engine().is_ok(),
            diagnosis,
            throttle_delay_ms: repository.pace().delay().as_secs_f64() * 1000.0,
            nodes: crawler.indexes().nodes().await?,
            indexes,
            queues,
            crawls,
            workers,
        })
    }
}

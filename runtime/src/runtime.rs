//! [`Runtime`].

use std::sync::Arc;

use casestore_core::{Actor, Garbage, Jobs, Repository, Result, Signal};
use casestore_crawler::{Crawler, Status};
use casestore_extraction::Extractor;
use casestore_filters::Filters;
use casestore_search::{Indexes, RunMode, engine::SearchEngine};
use tokio::{sync::Mutex, task::JoinSet};

/// The parts of one node. Clones share them.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) repository: Repository,
    pub(crate) indexes: Indexes,
    pub(crate) crawler: Crawler,
    pub(crate) jobs: Jobs,
    pub(crate) filters: Option<Arc<Filters>>,
    /// Empty unless the background work has been started.
    pub(crate) tasks: Arc<Mutex<JoinSet<()>>>,
}

/// Settings for [`Runtime::new`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Without one, search is turned off.
    pub engine: Option<Arc<dyn SearchEngine>>,
    /// Without them, this node extracts no text.
    pub filters: Option<Arc<Filters>>,
    /// How crawls are scheduled and throttled.
    pub crawler: casestore_crawler::Settings,
}

impl Runtime {
    /// Nothing runs in the background until [`Self::start`] is called.
    pub fn new(repository: Repository, options: Options) -> Result<Self> {
        let indexes = Indexes::with_engine(repository.clone(), options.engine);
        Ok(Self {
            crawler: Crawler::new(indexes.clone(), options.crawler)?,
            jobs: Jobs::new(&repository).with_finder(Arc::new(indexes.clone())),
            filters: options.filters,
            tasks: Arc::default(),
            indexes,
            repository,
        })
    }

    /// Documents and cases.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// Searching, and the list of indexes.
    pub fn indexes(&self) -> &Indexes {
        &self.indexes
    }

    /// Rebuilding and verifying indexes.
    pub fn crawler(&self) -> &Crawler {
        &self.crawler
    }

    /// Long work, such as merges.
    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    /// The processes that read the text in files.
    pub fn filters(&self) -> Option<&Arc<Filters>> {
        self.filters.as_ref()
    }

    /// Joins the other nodes, if any, and spawns [`Self::run`]. It does nothing if that is running.
    pub async fn start(&self, mode: RunMode) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if !tasks.is_empty() {
            return Ok(());
        }
        self.indexes.join().await?;
        // A command cannot do without the engine, while a server carries on until it is back.
        if mode == RunMode::Command
            && let Err(error) = self.indexes.prepare().await
        {
            self.indexes.leave().await?;
            return Err(error);
        }
        // The task gets a set of its own. If it held this one, it would outlive the last handle.
        let runtime = Self {
            tasks: Arc::default(),
            ..self.clone()
        };
        tasks.spawn(async move { runtime.run(mode).await });
        Ok(())
    }

    /// Stops at once. Nothing is lost: unfinished work is still in the store.
    pub async fn stop(&self) -> Result<()> {
        let mut tasks = self.tasks.lock().await;
        if tasks.is_empty() {
            return Ok(());
        }
        tasks.shutdown().await;
        self.indexes.leave().await
    }

    /// Does all the background work of a node, until this future is dropped.
    pub async fn run(&self, mode: RunMode) {
        // The shards of the outbox that this node holds. They share out all but the crawls.
        let shards = Signal::default();
        tokio::join!(
            self.indexes.hold_shards(mode, &shards),
            self.indexes.run(&shards),
            self.repository.erasure().run(&shards),
            self.jobs.run(&shards),
            self.extract_text(&shards),
            self.crawler.run_crawls(mode),
        );
    }

    async fn extract_text(&self, shards: &Signal<Vec<u16>>) {
        if let Some(filters) = &self.filters {
            let permits = self.crawler.source_permits();
            let extractor = Extractor::new(&self.repository, filters.clone(), permits);
            extractor.run(shards).await;
        }
    }

    /// How the indexes, queues, crawls and workers are doing.
    pub async fn status(&self, actor: &Actor) -> Result<Status> {
        let is_running = !self.tasks.lock().await.is_empty();
        let mut status = self.crawler.status(actor, is_running).await?;
        if let Some(filters) = &self.filters {
            let (busy, total) = filters.load();
            status.workers.add_filters(busy, total);
        }
        Ok(status)
    }

    /// For a process that ends without having run its background work for long: finishes purges, and
    /// clears away what no index needs. On a shared store it leaves both to the other nodes.
    pub async fn tidy_up(&self) -> Result<()> {
        if !self.repository.is_shared() {
            self.repository.erasure().catch_up().await?;
        }
        self.indexes.clear_unused().await
    }

    /// The repository's `gc`, and the same for an index in a local folder. The runtime must be running.
    pub async fn collect_garbage(&self, actor: &Actor, dry_run: bool) -> Result<Garbage> {
        let mut warnings = Vec::new();
        if !dry_run {
            warnings = self.indexes.forget_purged(actor).await?;
        }
        // Last, so that the store also forgets the rows that the indexes have just removed.
        let mut garbage = self.repository.collect_garbage(actor, dry_run).await?;
        garbage.warnings.extend(warnings);
        Ok(garbage)
    }
}

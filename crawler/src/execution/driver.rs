//! Takes one crawl from its plan to its end.

use std::{sync::Arc, time::Duration};

use casestore_core::{ErrorKind, Result, Row};
use casestore_search::{Generation, RunMode};
use tokio::{runtime::Handle, sync::RwLock, task::JoinSet, time::sleep};

use super::{
    groups::{Group, LEASE},
    idle_runtime::IdleRuntime,
    spare_core,
    unit::Unit,
};
use crate::{
    crawler::Crawler,
    crawls::record::{Crawl, CrawlKind, CrawlState},
    pacing::pool::{Client, STORE},
    settings::{LARGEST_UNIT, Level},
};

/// How often to look whether other nodes have finished their groups, or lost them.
const POLL: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// A crawl fails after this many errors with no progress between them. An outage never counts.
const MAX_FAILURES: u32 = 3;

impl Crawler {
    /// Works at a crawl through errors, until it is over or this node has nothing to do for it.
    pub(super) async fn drive(self, id: String, mode: RunMode) {
        let mut failures = 0;
        let mut groups_done = 0;
        while let Err(error) = self.advance(&id, mode).await {
            tracing::warn!(%error, crawl = id, "a crawl was interrupted");
            let record_problem = |crawl: &mut Crawl| crawl.problem = Some(error.to_string());
            if let Ok(crawl) = self.edit(&id, record_problem).await
                && crawl.groups_done != groups_done
            {
                groups_done = crawl.groups_done;
                failures = 0;
            }

            if error.kind() != ErrorKind::Unavailable {
                failures += 1;
            }
            if failures >= MAX_FAILURES {
                let problem = Some(error.to_string());
                if self.end(&id, CrawlState::Failed, problem).await.is_ok() {
                    return;
                }
            }
            sleep(RETRY_DELAY).await;
        }
    }

    async fn advance(&self, id: &str, mode: RunMode) -> Result<()> {
        let mut crawl = self.read(id).await?;
        if crawl.state != CrawlState::Running {
            return Ok(());
        }
        let generations = self.indexes().generations().await?;
        let Some(generation) = generations
            .into_iter()
            .find(|generation| generation.name == crawl.generation)
        else {
            return Ok(());
        };

        if crawl.plan.is_none() {
            let repository = self.repository();
            let leases = repository.leases();
            if !leases.acquire(id, repository.node(), LEASE).await? {
                return Ok(());
            }
            crawl = self.plan(&crawl, &generation).await?;
        }

        let is_done = if self.can_wait(&crawl, mode).await? {
            let idle_runtime = IdleRuntime::start()?;
            let groups = self.run_groups(&crawl, &generation, idle_runtime.handle());
            let spare_core = spare_core::keep_for_requests(self.repository().throttle());
            tokio::select! {
                biased;
                is_done = groups => is_done?,
                never = spare_core => match never {},
            }
        } else {
            self.run_groups(&crawl, &generation, &Handle::current())
                .await?
        };
        if !is_done {
            return Ok(());
        }

        if crawl.kind == CrawlKind::Verify || self.indexes().finish_rebuild(&generation).await? {
            self.end(id, CrawlState::Done, None).await?;
        }
        Ok(())
    }

    /// Whether it is long work that shares a processor with requests, and that no search is
    /// waiting for.
    async fn can_wait(&self, crawl: &Crawl, mode: RunMode) -> Result<bool> {
        let is_long =
            crawl.documents_estimated >= LARGEST_UNIT && self.settings().level != Level::Maximum;
        // Connections to a remote store would be left on the idle threads, and requests would
        // share them.
        let is_local = self.repository().store_abilities().runs_in_process
            && self.indexes().engine()?.local_place().is_some();
        Ok(mode == RunMode::Server
            && is_long
            && is_local
            && self.indexes().serving(&crawl.index).await?.is_some())
    }

    pub(super) async fn is_running(&self, crawl: &Crawl) -> Result<bool> {
        Ok(self.read(&crawl.id).await?.state == CrawlState::Running)
    }

    /// Keeps as many groups in progress as the store's cap allows. True when every group is done,
    /// by whichever node.
    async fn run_groups(
        &self,
        crawl: &Crawl,
        generation: &Generation,
        runtime: &Handle,
    ) -> Result<bool> {
        let context = Arc::new(UnitContext {
            crawler: self.clone(),
            crawl: crawl.clone(),
            generation: generation.clone(),
            client: self.pool().client(),
            writing: RwLock::new(()),
        });
        let mut units = JoinSet::new();
        let mut in_progress = Vec::new();
        loop {
            while units.len() < self.settings().cap(STORE)
                && self.is_running(crawl).await?
                && let Some(row) = self.claim(crawl, &in_progress).await?
            {
                in_progress.push(row.name.clone());
                units.spawn_on(context.clone().run_unit(row), runtime);
            }

            if let Some(finished) = units.join_next().await {
                let name = finished??;
                in_progress.retain(|other| *other != name);
                continue;
            }

            // Any group that is left is leased by another node.
            let latest = self.read(&crawl.id).await?;
            if latest.state != CrawlState::Running {
                return Ok(false);
            }
            if latest.groups_done >= latest.groups {
                return Ok(true);
            }
            sleep(POLL).await;
        }
    }
}

/// What this node's units of one crawl share.
struct UnitContext {
    crawler: Crawler,
    crawl: Crawl,
    generation: Generation,
    client: Client,
    writing: RwLock<()>,
}

impl UnitContext {
    /// Works through one group, and gives its name.
    async fn run_unit(self: Arc<Self>, row: Row<Group>) -> Result<String> {
        let name = row.name.clone();
        let engine = self.crawler.indexes().engine()?;
        let index = engine.open(&self.generation.name).await?;
        let unit = Unit {
            crawler: &self.crawler,
            crawl: &self.crawl,
            generation: &self.generation,
            client: &self.client,
            index: index.as_ref(),
            writing: &self.writing,
        };
        unit.run(row).await?;
        Ok(name)
    }
}

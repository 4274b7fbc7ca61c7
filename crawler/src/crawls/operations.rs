//! What an operator can ask of the crawler.

use std::time::Duration;

use casestore_core::{Action, Actor, CaseId, Error, Result, Role};
use casestore_search::Definition;

use super::{
    progress::CrawlStatus,
    record::{Crawl, CrawlKind, CrawlState},
};
use crate::crawler::Crawler;

/// How long a verify waits for an index that is still being built.
const SERVING_WAIT: Duration = Duration::from_secs(20);

impl Crawler {
    /// Adds an index, and gives the crawl that fills it.
    pub async fn add_index(
        &self,
        actor: &Actor,
        name: &str,
        definition: Definition,
    ) -> Result<CrawlStatus> {
        let generation = self.indexes().add(actor, name, definition).await?;
        self.record_command(actor, &format!("add {name}")).await?;
        let crawl = self.register_rebuild(&generation).await?;
        self.describe(crawl).await
    }

    /// Starts a rebuild, or gives the one that is under way.
    pub async fn rebuild(&self, actor: &Actor, index: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        self.indexes().prepare().await?;
        let generation = self.indexes().begin_rebuild(index).await?;
        self.record_command(actor, &format!("rebuild {index}"))
            .await?;
        let crawl = self.register_rebuild(&generation).await?;
        self.describe(crawl).await
    }

    /// Starts a comparison of the index with the store, or gives the one that is under way.
    pub async fn verify(&self, actor: &Actor, index: &str, repair: bool) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        self.indexes().prepare().await?;
        let generation = self.indexes().until_serving(index, SERVING_WAIT).await?;
        if repair && !generation.takes_changes() {
            return Err(Error::conflict(format!(
                "a paused index cannot be repaired; run `casestore index resume {index}`"
            )));
        }
        let command = if repair { "repair" } else { "verify" };
        self.record_command(actor, &format!("{command} {index}"))
            .await?;

        for crawl in self.crawls().await? {
            let is_same = crawl.kind == CrawlKind::Verify
                && crawl.generation == generation.name
                && crawl.repair == repair;
            if is_same && !crawl.state.is_over() {
                return self.describe(crawl).await;
            }
        }

        let environment = self.repository().environment();
        let mut crawl = Crawl::new(CrawlKind::Verify, &generation, environment);
        crawl.repair = repair;
        let crawl = self.register(crawl).await?;
        self.describe(crawl).await
    }

    /// Queues every document of one case for every index, and says how many there were.
    pub async fn reindex_case(&self, actor: &Actor, case: &CaseId) -> Result<u64> {
        actor.require(Role::Admin)?;
        self.indexes().engine()?;
        self.record_command(actor, &format!("reindex the case {case}"))
            .await?;

        let repository = self.repository();
        let key = repository.case_key(case);
        let mut cursor = None;
        let mut count = 0;
        loop {
            let (queued, next) = repository.index_source().reindex_case(&key, cursor).await?;
            count += queued as u64;
            if next.is_none() {
                return Ok(count);
            }
            cursor = next;
            repository.throttle().back_off().await;
        }
    }

    /// Pauses or resumes a crawl, on every node.
    pub async fn set_paused(&self, actor: &Actor, id: &str, paused: bool) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        let state = if paused {
            CrawlState::Paused
        } else {
            CrawlState::Running
        };
        let now = self.repository().environment().now();
        let crawl = self.edit(id, |crawl| crawl.set_paused(paused, now)).await?;
        require_state(&crawl, state)?;
        let command = if paused { "pause" } else { "resume" };
        self.record_command(actor, &format!("{command} the crawl {id}"))
            .await?;
        self.describe(crawl).await
    }

    /// Ends a crawl. A rebuild's new generation is thrown away, and the old one serves on.
    pub async fn cancel(&self, actor: &Actor, id: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        let crawl = self.end(id, CrawlState::Cancelled, None).await?;
        require_state(&crawl, CrawlState::Cancelled)?;
        self.record_command(actor, &format!("cancel the crawl {id}"))
            .await?;
        self.describe(crawl).await
    }

    async fn record_command(&self, actor: &Actor, command: &str) -> Result<()> {
        let log = self.repository().event_log();
        log.record(&actor.name, Action::IndexCommand, command).await
    }

    /// One crawl, with its progress.
    pub async fn crawl(&self, actor: &Actor, id: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        let crawl = self.read(id).await?;
        self.describe(crawl).await
    }
}

/// An edit leaves a crawl that is over as it is, which shows in its state.
fn require_state(crawl: &Crawl, state: CrawlState) -> Result<()> {
    if crawl.state != state {
        return Err(Error::conflict(format!(
            "the crawl {} is already over",
            crawl.id
        )));
    }
    Ok(())
}

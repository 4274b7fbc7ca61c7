//! Keeps a task on this node for each running crawl, and takes each crawl from its plan to its end.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use casestore_core::{ErrorKind, Result};
use casestore_search::Generation;
use casestore_search::Stay;
use tokio::runtime::Handle;
use tokio::sync::RwLock;
use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Crawl, CrawlKind, CrawlState, Crawler,
    crawl::CRAWLS,
    groups::{self, LEASE},
    scheduler::STORE,
    unit::Unit,
};
use crate::{Level, settings::LARGEST_UNIT, spare_time::SpareTime};

const POLL: Duration = Duration::from_secs(1);
const FINISHED_KEPT: usize = 20;

/// A crawl fails after this many errors with no progress between them. An outage never counts.
const MOST_FAILURES: u32 = 3;

impl Crawler {
    pub(crate) async fn coordinate(&self, stay: Stay) {
        let mut tasks = BTreeMap::new();
        let mut crawl_changes = self.watch();
        let mut index_changes = self.indexes().watch();
        while self.indexes().engine().is_ok() {
            match self.running_crawls().await {
                Ok(running) => {
                    tasks.retain(|id, task: &mut AbortOnDropHandle<()>| {
                        running.contains(id) && !task.is_finished()
                    });
                    for id in running {
                        let start = || {
                            AbortOnDropHandle::new(tokio::spawn(
                                self.clone().persist(id.clone(), stay),
                            ))
                        };
                        tasks.entry(id.clone()).or_insert_with(start);
                    }
                }
                Err(error) => {
                    tracing::debug!(%error, "cannot read the list of crawls");
                    // The failed round may have signalled a change itself, and would be run again without end.
                    sleep(POLL).await;
                }
            }
            tokio::select! {
                biased;
                _ = crawl_changes.changed() => {}
                _ = index_changes.changed() => {}
                () = sleep(POLL) => {}
            }
        }
    }

    /// Also gives each new generation its crawl, and finishes what a crash left half done.
    async fn running_crawls(&self) -> Result<Vec<String>> {
        let mut crawls = self.crawls().await?;
        // Read after the crawls, so that a crawl's generation is here unless it has been given up.
        let generations = self.indexes().generations().await?;
        for generation in generations
            .iter()
            .filter(|generation| !generation.is_serving)
        {
            // By ID, which is what keeps a second crawl from being registered.
            let id = Crawl::rebuild_id(generation);
            match crawls.iter().find(|crawl| crawl.id == id) {
                Some(crawl) if crawl.state.is_over() => {
                    self.clear_up(&Crawl {
                        generation: generation.name.clone(),
                        ..crawl.clone()
                    })
                    .await?
                }
                Some(_) => {}
                None => crawls.insert(0, self.register_rebuild(generation).await?),
            }
        }
        for crawl in crawls
            .iter()
            .filter(|crawl| crawl.state.is_over())
            .skip(FINISHED_KEPT)
        {
            self.clear_up(crawl).await?;
            if let Some(row) = self.repository().row::<Crawl>(&CRAWLS, &crawl.id).await? {
                self.repository()
                    .write_rows(vec![CRAWLS.remove(&row)])
                    .await?;
            }
        }
        let mut running = Vec::new();
        for crawl in crawls.into_iter().filter(|crawl| !crawl.state.is_over()) {
            if !generations
                .iter()
                .any(|generation| generation.name == crawl.generation)
            {
                self.end(
                    &crawl.id,
                    CrawlState::Cancelled,
                    Some("its index was dropped or replaced".to_owned()),
                )
                .await?;
            } else if crawl.state == CrawlState::Running {
                running.push(crawl.id);
            }
        }
        Ok(running)
    }

    pub(crate) async fn clear_up(&self, crawl: &Crawl) -> Result<()> {
        if crawl.kind == CrawlKind::Rebuild && crawl.state != CrawlState::Done {
            self.indexes().abandon_rebuild(&crawl.generation).await?;
        }
        self.repository()
            .release(&crawl.id, self.repository().node())
            .await?;
        self.repository().clear_table(&groups::table(crawl)).await
    }

    /// Works at a crawl through errors, until it is over.
    async fn persist(self, id: String, stay: Stay) {
        let mut failures = 0;
        let mut groups_done = 0;
        while let Err(error) = self.advance(&id, stay).await {
            tracing::warn!(%error, crawl = id, "a crawl was interrupted");
            if let Ok(crawl) = self
                .edit(&id, |crawl| crawl.problem = Some(error.to_string()))
                .await
            {
                failures = if crawl.groups_done == groups_done {
                    failures
                } else {
                    0
                };
                groups_done = crawl.groups_done;
            }
            failures += u32::from(error.kind() != ErrorKind::Unavailable);
            if failures >= MOST_FAILURES
                && self
                    .end(&id, CrawlState::Failed, Some(error.to_string()))
                    .await
                    .is_ok()
            {
                return;
            }
            sleep(2 * POLL).await;
        }
    }

    async fn advance(&self, id: &str, stay: Stay) -> Result<()> {
        let mut crawl = self.read(id).await?;
        let Some(generation) = self
            .indexes()
            .generations()
            .await?
            .into_iter()
            .find(|known| known.name == crawl.generation)
        else {
            return Ok(());
        };
        if crawl.plan.is_none() {
            if !self
                .repository()
                .lease(id, self.repository().node(), LEASE)
                .await?
            {
                return Ok(());
            }
            crawl = self.plan(&crawl).await?;
        }
        let spare_time = self
            .can_wait(&crawl, stay)
            .await?
            .then(SpareTime::start)
            .transpose()?;
        let runtime = spare_time
            .as_ref()
            .and_then(SpareTime::handle)
            .unwrap_or_else(Handle::current);
        if !self
            .work_through(crawl.clone(), generation.clone(), &runtime)
            .await?
        {
            return Ok(());
        }
        if crawl.kind == CrawlKind::Verify || self.indexes().finish_rebuild(&generation).await? {
            self.end(id, CrawlState::Done, None).await?;
        }
        Ok(())
    }

    /// Whether it is long work that shares a processor with requests, and that no search is waiting for.
    async fn can_wait(&self, crawl: &Crawl, stay: Stay) -> Result<bool> {
        let is_long =
            crawl.documents_estimated >= LARGEST_UNIT && self.settings().level != Level::Maximum;
        // Connections to a remote store would be left on those threads, and requests would share them.
        let is_local =
            !self.repository().is_shared() && self.indexes().engine()?.local_place().is_some();
        Ok(stay == Stay::Lasting
            && is_long
            && is_local
            && self.indexes().serving(&crawl.index).await?.is_some())
    }

    /// Keeps the store's cap of groups in hand. True when every group is done, by whichever node.
    async fn work_through(
        &self,
        crawl: Crawl,
        generation: Generation,
        runtime: &Handle,
    ) -> Result<bool> {
        let context = Arc::new((
            self.clone(),
            crawl,
            generation,
            self.scheduler().job(),
            RwLock::new(()),
        ));
        let mut units = JoinSet::new();
        let mut in_hand = Vec::new();
        loop {
            while units.len() < self.settings().cap(STORE)
                && let Some(row) = self.claim(&context.1, &in_hand).await?
            {
                in_hand.push(row.name.clone());
                let context = context.clone();
                units.spawn_on(
                    async move {
                        let (crawler, crawl, generation, job, writing) = &*context;
                        let name = row.name.clone();
                        let index = crawler.indexes().engine()?.open(&generation.name).await?;
                        Unit {
                            crawler,
                            crawl,
                            generation,
                            job,
                            writing,
                            index: index.as_ref(),
                        }
                        .run(row)
                        .await
                        .map(|()| name)
                    },
                    runtime,
                );
            }
            if let Some(finished) = units.join_next().await {
                let name = finished??;
                in_hand.retain(|other| *other != name);
                continue;
            }
            let crawl = self.read(&context.1.id).await?;
            if crawl.state != CrawlState::Running || crawl.groups_done >= crawl.groups {
                return Ok(crawl.state == CrawlState::Running);
            }
            sleep(POLL).await;
        }
    }
}

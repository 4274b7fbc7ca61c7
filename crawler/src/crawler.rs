//! [`Crawler`], and what an operator can ask of it.

use std::{sync::Arc, time::Duration};

use casestore_core::Signal;
use casestore_core::{Actor, CaseId, Error, Repository, Result, Role};
use casestore_search::{Definition, Generation, Indexes, Stay};
use tokio::sync::watch;

use crate::{
    Crawl, CrawlKind, CrawlState, CrawlStatus, Settings,
    crawl::CRAWLS,
    scheduler::{Scheduler, TextJob},
    trend::{Reading, Trend},
};

/// Starts, steers and runs crawls. Clones share them.
#[derive(Clone)]
pub struct Crawler(Arc<Shared>);

struct Shared {
    indexes: Indexes,
    settings: Settings,
    scheduler: Scheduler,
    trend: Trend,
    changes: Signal,
}

impl Crawler {
    pub fn new(indexes: Indexes, settings: Settings) -> Result<Self> {
        settings.check()?;
        Ok(Self(Arc::new(Shared {
            indexes,
            scheduler: Scheduler::new(settings.clone()),
            settings,
            trend: Trend::new(),
            changes: Signal::default(),
        })))
    }

    pub fn indexes(&self) -> &Indexes {
        &self.0.indexes
    }

    /// Runs crawls, their schedules, the throttle and the follower until this future is dropped.
    pub async fn run(&self, stay: Stay) {
        let follower = self
            .indexes()
            .follow(stay, Arc::new(TextJob::new(self.scheduler().clone())));
        tokio::join!(
            follower,
            self.coordinate(stay),
            self.throttle(),
            self.keep_timetable()
        );
    }

    /// Adds an index, and gives the crawl that fills it.
    pub async fn add_index(
        &self,
        actor: &Actor,
        name: &str,
        definition: Definition,
    ) -> Result<CrawlStatus> {
        let generation = self.indexes().add(actor, name, definition).await?;
        self.describe(self.register_rebuild(&generation).await?)
            .await
    }

    /// Starts a rebuild, or gives the one that is under way.
    pub async fn rebuild(&self, actor: &Actor, index: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        self.indexes().prepare().await?;
        let generation = self.indexes().begin_rebuild(index).await?;
        self.describe(self.register_rebuild(&generation).await?)
            .await
    }

    /// Starts a comparison of the index with the store, or gives the one that is under way.
    pub async fn verify(&self, actor: &Actor, index: &str, repair: bool) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        self.indexes().prepare().await?;
        let generation = self
            .indexes()
            .until_serving(index, Duration::from_secs(20))
            .await?;
        if repair && !generation.takes_notes {
            return Err(Error::conflict(format!(
                "a paused index cannot be repaired; run `casestore index resume {index}`"
            )));
        }
        let is_same = |crawl: &Crawl| {
            crawl.kind == CrawlKind::Verify
                && crawl.generation == generation.name
                && crawl.repair == repair
        };
        let crawl = match self
            .crawls()
            .await?
            .into_iter()
            .find(|crawl| is_same(crawl) && !crawl.state.is_over())
        {
            Some(crawl) => crawl,
            None => {
                self.register(Crawl {
                    repair,
                    ..Crawl::new(
                        CrawlKind::Verify,
                        &generation,
                        self.repository().environment(),
                    )
                })
                .await?
            }
        };
        self.describe(crawl).await
    }

    /// Queues every document of one case for every index, and says how many there were.
    pub async fn reindex_case(&self, actor: &Actor, case: &CaseId) -> Result<u64> {
        actor.require(Role::Admin)?;
        self.indexes().engine()?;
        let repository = self.repository();
        let key = repository.case_key(case);
        let mut cursor = None;
        let mut count = 0;
        loop {
            let (touched, next) = repository.touch_case(&key, cursor).await?;
            (count, cursor) = (count + touched as u64, next);
            if cursor.is_none() {
                return Ok(count);
            }
            repository.pace().give_way().await;
        }
    }

    pub async fn set_paused(&self, actor: &Actor, id: &str, paused: bool) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        let state = if paused {
            CrawlState::Paused
        } else {
            CrawlState::Running
        };
        let crawl = self.edit(id, |crawl| crawl.state = state).await?;
        self.describe(settled_at(crawl, state)?).await
    }

    /// Ends a crawl. A rebuild's new generation is thrown away, and the old one serves on.
    pub async fn cancel(&self, actor: &Actor, id: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        let crawl = self.end(id, CrawlState::Cancelled, None).await?;
        self.describe(settled_at(crawl, CrawlState::Cancelled)?)
            .await
    }

    pub async fn crawl(&self, actor: &Actor, id: &str) -> Result<CrawlStatus> {
        actor.require(Role::Admin)?;
        self.describe(self.read(id).await?).await
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Crawl> {
        check_id(id)?;
        Ok(self
            .repository()
            .row(&CRAWLS, id)
            .await?
            .ok_or_else(|| no_such_crawl(id))?
            .value)
    }

    /// The newest first.
    pub(crate) async fn crawls(&self) -> Result<Vec<Crawl>> {
        let mut crawls: Vec<Crawl> = self
            .repository()
            .all_rows(&CRAWLS)
            .await?
            .into_iter()
            .map(|row| row.value)
            .collect();
        crawls.sort_by_key(|crawl| std::cmp::Reverse(crawl.started_at));
        Ok(crawls)
    }

    pub(crate) async fn register_rebuild(&self, generation: &Generation) -> Result<Crawl> {
        self.register(Crawl::new(
            CrawlKind::Rebuild,
            generation,
            self.repository().environment(),
        ))
        .await
    }

    async fn register(&self, crawl: Crawl) -> Result<Crawl> {
        let mut is_new = false;
        let add = |known: Option<Crawl>| {
            is_new |= known.is_none();
            Ok(known.is_none().then(|| crawl.clone()))
        };
        let stored = self
            .repository()
            .update_row(&CRAWLS, &crawl.id, add)
            .await?;
        if is_new {
            self.0.changes.raise(());
        }
        Ok(stored.unwrap_or(crawl))
    }

    /// Changes a crawl that is not over, and returns it as it then stands.
    pub(crate) async fn edit(&self, id: &str, edit: impl Fn(&mut Crawl)) -> Result<Crawl> {
        check_id(id)?;
        let apply = |crawl: Option<Crawl>| {
            Ok(crawl
                .filter(|crawl| !crawl.state.is_over())
                .map(|mut crawl| {
                    edit(&mut crawl);
                    crawl
                }))
        };
        let crawl = self.repository().update_row(&CRAWLS, id, apply).await?;
        self.0.changes.raise(());
        crawl.ok_or_else(|| no_such_crawl(id))
    }

    pub(crate) async fn end(
        &self,
        id: &str,
        state: CrawlState,
        problem: Option<String>,
    ) -> Result<Crawl> {
        let now = Some(self.repository().environment().now());
        let crawl = self
            .edit(id, |crawl| {
                (crawl.state, crawl.finished_at, crawl.problem) = (state, now, problem.clone())
            })
            .await?;
        self.clear_up(&crawl).await?;
        Ok(crawl)
    }

    pub(crate) async fn describe(&self, crawl: Crawl) -> Result<CrawlStatus> {
        let in_hand = if crawl.state == CrawlState::Running {
            self.groups_in_hand(&crawl).await?
        } else {
            Vec::new()
        };
        let documents_read = crawl.documents + in_hand.iter().map(|(_, read)| read).sum::<u64>();
        let end = crawl
            .finished_at
            .unwrap_or_else(|| self.repository().environment().now());
        let seconds = end
            .duration_since(crawl.started_at)
            .as_secs_f64()
            .max(0.001);
        let documents_per_second = documents_read as f64 / seconds;
        // A store's own count of its items can be hours old, so finished groups are the better guide.
        let expected = (crawl.documents * crawl.groups)
            .checked_div(crawl.groups_done)
            .unwrap_or(crawl.documents_estimated);
        // A verify ends with the slower of its two walks.
        let done = crawl
            .entries
            .map_or(documents_read, |entries| entries.min(documents_read));
        let seconds_left = (crawl.state == CrawlState::Running && done > 0)
            .then(|| (expected.saturating_sub(done) as f64 * seconds / done as f64).ceil() as u64);
        let groups_in_hand = in_hand.into_iter().map(|(number, _)| number).collect();
        Ok(CrawlStatus {
            crawl,
            documents_read,
            groups_in_hand,
            documents_per_second,
            seconds_left,
        })
    }

    /// This node's last five minutes, the newest first.
    pub fn readings(&self) -> Vec<Reading> {
        self.trend().readings()
    }

    pub(crate) fn trend(&self) -> &Trend {
        &self.0.trend
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.0.indexes.repository()
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub(crate) fn watch(&self) -> watch::Receiver<()> {
        self.0.changes.watch()
    }
}

fn settled_at(crawl: Crawl, state: CrawlState) -> Result<Crawl> {
    if crawl.state == state {
        Ok(crawl)
    } else {
        Err(Error::conflict(format!(
            "the crawl {} is already over",
            crawl.id
        )))
    }
}

fn check_id(id: &str) -> Result<()> {
    if (1..=64).contains(&id.len()) {
        Ok(())
    } else {
        Err(no_such_crawl(id))
    }
}

fn no_such_crawl(id: &str) -> Error {
    Error::not_found(format!(
        "there is no crawl {id:?}; `casestore status` lists them"
    ))
}

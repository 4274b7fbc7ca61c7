//! Reading and writing the control table of crawls.

use std::{
    cmp::Reverse,
    sync::atomic::{AtomicBool, Ordering},
};

use casestore_core::{Error, Result, Table};
use casestore_search::Generation;

use super::record::{Crawl, CrawlKind, CrawlState};
use crate::crawler::Crawler;

pub(crate) const CRAWLS: Table = Table::new("crawls");

const MAX_ID_BYTES: usize = 64;

impl Crawler {
    pub(crate) async fn read(&self, id: &str) -> Result<Crawl> {
        check_id(id)?;
        match self.repository().control().row(&CRAWLS, id).await? {
            Some(row) => Ok(row.value),
            None => Err(no_such_crawl(id)),
        }
    }

    /// The newest first.
    pub(crate) async fn crawls(&self) -> Result<Vec<Crawl>> {
        let rows = self.repository().control().all_rows(&CRAWLS).await?;
        let mut crawls: Vec<Crawl> = rows.into_iter().map(|row| row.value).collect();
        crawls.sort_by_key(|crawl| Reverse(crawl.started_at));
        Ok(crawls)
    }

    pub(crate) async fn register_rebuild(&self, generation: &Generation) -> Result<Crawl> {
        let environment = self.repository().environment();
        let crawl = Crawl::new(CrawlKind::Rebuild, generation, environment);
        self.register(crawl).await
    }

    /// Stores a crawl unless one has its ID already, and returns the one that is stored.
    pub(crate) async fn register(&self, crawl: Crawl) -> Result<Crawl> {
        let is_new = AtomicBool::new(false);
        let add = |known: Option<Crawl>| {
            if known.is_some() {
                return Ok(None);
            }
            is_new.store(true, Ordering::Relaxed);
            Ok(Some(crawl.clone()))
        };
        let control = self.repository().control();
        let stored = control.update(&CRAWLS, &crawl.id, add).await?;

        if is_new.load(Ordering::Relaxed) {
            self.changes().raise(());
        }
        Ok(stored.unwrap_or(crawl))
    }

    /// Changes a crawl that is not over, and returns it as it then stands.
    pub(crate) async fn edit(&self, id: &str, edit: impl Fn(&mut Crawl)) -> Result<Crawl> {
        check_id(id)?;
        let apply = |crawl: Option<Crawl>| match crawl {
            Some(mut crawl) if !crawl.state.is_over() => {
                edit(&mut crawl);
                Ok(Some(crawl))
            }
            _ => Ok(None),
        };
        let control = self.repository().control();
        let crawl = control.update(&CRAWLS, id, apply).await?;

        self.changes().raise(());
        crawl.ok_or_else(|| no_such_crawl(id))
    }

    /// Gives a crawl its final state, unless it has one, and cleans up after it.
    pub(crate) async fn end(
        &self,
        id: &str,
        state: CrawlState,
        problem: Option<String>,
    ) -> Result<Crawl> {
        let now = self.repository().environment().now();
        let finish = |crawl: &mut Crawl| {
            crawl.state = state;
            crawl.finished_at = Some(now);
            crawl.problem = problem.clone();
        };
        let crawl = self.edit(id, finish).await?;
        self.clean_up(&crawl).await?;
        Ok(crawl)
    }

    /// Removes what a crawl that is over leaves behind. It is safe to repeat.
    pub(crate) async fn clean_up(&self, crawl: &Crawl) -> Result<()> {
        if crawl.kind == CrawlKind::Rebuild && crawl.state != CrawlState::Done {
            self.indexes().abandon_rebuild(&crawl.generation).await?;
        }
        let repository = self.repository();
        let leases = repository.leases();
        leases.release(&crawl.id, repository.node()).await?;
        repository.control().clear(&crawl.groups_table()).await
    }

    /// Drops a crawl that is over from the list.
    pub(crate) async fn remove(&self, crawl: &Crawl) -> Result<()> {
        self.clean_up(crawl).await?;
        let control = self.repository().control();
        if let Some(row) = control.row::<Crawl>(&CRAWLS, &crawl.id).await? {
            control.commit(vec![CRAWLS.remove(&row)]).await?;
        }
        Ok(())
    }
}

fn check_id(id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_ID_BYTES {
        return Err(no_such_crawl(id));
    }
    Ok(())
}

fn no_such_crawl(id: &str) -> Error {
    Error::not_found(format!(
        "there is no crawl {id:?}; `casestore status` lists them"
    ))
}

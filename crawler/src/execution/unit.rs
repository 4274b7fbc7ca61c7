//! One unit of work: a leased group, page by page, up to its checkpoint.

use std::{
    pin::pin,
    sync::atomic::{AtomicU64, Ordering},
};

use casestore_core::{Result, Row};
use casestore_search::{Generation, engine::SearchIndex};
use tokio::{
    sync::{RwLock, watch},
    time::timeout,
};

use super::groups::{Group, LEASE, Progress};
use crate::{
    crawler::Crawler,
    crawls::record::{Crawl, CrawlKind},
    pacing::pool::{Activity, Client, STORE},
    settings::LARGEST_UNIT,
};

const STORE_PAGE: usize = 500;
/// Entries are small, and each page of them costs a look into every part of the index.
const INDEX_PAGE: usize = 2000;

pub(super) struct Unit<'a> {
    pub crawler: &'a Crawler,
    pub crawl: &'a Crawl,
    pub generation: &'a Generation,
    pub client: &'a Client,
    pub index: &'a dyn SearchIndex,
    /// Held for reading by each of this node's units until it has written its last page.
    pub writing: &'a RwLock<()>,
}

impl Unit<'_> {
    /// Works through a group while keeping its lease. It stops, having saved nothing, if the lease
    /// is lost.
    pub async fn run(&self, row: Row<Group>) -> Result<()> {
        let group = row.value.clone();
        let documents_read = AtomicU64::new(0);
        let (working, work_ended) = watch::channel(());
        let mut work = pin!(async {
            let progress = self.work(&group, &documents_read).await;
            drop(working);
            progress
        });
        let mut keep_lease = pin!(self.keep_lease(row, &documents_read, work_ended));

        let progress = tokio::select! {
            biased;
            progress = &mut work => progress?,
            lost = &mut keep_lease => {
                lost?;
                return Ok(());
            }
        };
        // A renewal is never cut short, or the row that the checkpoint expects would be in doubt.
        match keep_lease.await? {
            Some(row) => self.crawler.checkpoint(self.crawl, &row, &progress).await,
            None => Ok(()),
        }
    }

    /// Renews the lease until the work ends, and gives the group's row as it then stands. `None`
    /// if another node has taken the group.
    async fn keep_lease(
        &self,
        mut row: Row<Group>,
        documents_read: &AtomicU64,
        mut work_ended: watch::Receiver<()>,
    ) -> Result<Option<Row<Group>>> {
        while timeout(LEASE / 10, work_ended.changed()).await.is_err() {
            let read = documents_read.load(Ordering::Relaxed);
            match self.crawler.renew(self.crawl, &row, read).await? {
                Some(renewed) => row = renewed,
                None => return Ok(None),
            }
        }
        Ok(Some(row))
    }

    async fn work(&self, group: &Group, documents_read: &AtomicU64) -> Result<Progress> {
        let range = group.range()?;
        let mut progress = Progress {
            remainder: group.cursor()?,
            ..Progress::default()
        };
        // A group that has grown past this leaves a remainder for another unit.
        let mut budget = (self.crawler.settings().group_size * 4).min(LARGEST_UNIT) as usize;

        let writing = self.writing.read().await;
        while budget > 0 {
            self.crawler.repository().throttle().back_off().await;
            let count = match &range {
                Some(range) if group.is_of_cases => {
                    let limit = STORE_PAGE.min(budget);
                    self.crawl_case_page(range, limit, &mut progress).await?
                }
                Some(range) => {
                    let limit = STORE_PAGE.min(budget);
                    self.crawl_store_page(range, limit, &mut progress).await?
                }
                None => {
                    let limit = INDEX_PAGE.min(budget);
                    self.verify_index_page(limit, &mut progress).await?
                }
            };
            documents_read.store(progress.documents, Ordering::Relaxed);
            if progress.remainder.is_none() {
                break;
            }
            // A pause leaves the rest as a remainder, so that nothing is done twice.
            progress.is_paused = !self.crawler.is_running(self.crawl).await?;
            if progress.is_paused {
                break;
            }
            budget = budget.saturating_sub(count);
        }
        drop(writing);

        if self.crawl.kind == CrawlKind::Rebuild {
            // Before the checkpoint: progress that the index could still lose would never be
            // redone.
            self.commit_index().await?;
        }
        Ok(progress)
    }

    /// Reads the group's next page of records, indexes or verifies them, and says how many there
    /// were.
    async fn crawl_store_page(
        &self,
        range: &[u8],
        limit: usize,
        progress: &mut Progress,
    ) -> Result<usize> {
        let permit = self.client.acquire(STORE).await;
        let source = self.crawler.repository().index_source();
        let cursor = progress.remainder.as_deref();
        let page = source.read_group(range, cursor, limit).await?;

        let count = page.records.len();
        progress.documents += count as u64;
        progress.remainder = page.next;
        self.crawler.trend().count(count);

        permit.begin(Activity::Writing);
        match self.crawl.kind {
            CrawlKind::Rebuild => self.index_records(permit, page.records).await?,
            CrawlKind::Verify => {
                self.verify_records(permit, &page.records, &mut progress.findings)
                    .await?;
            }
        }
        Ok(count)
    }
}

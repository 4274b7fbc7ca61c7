//! One unit of work: a leased group, page by page, up to its checkpoint.

use std::time::Duration;
use std::{
    pin::pin,
    sync::atomic::{AtomicU64, Ordering},
};

use casestore_core::{CONTENT_SOURCE, Record, Result, Row};
use casestore_search::{Generation, engine::SearchIndex};
use tokio::sync::RwLock;
use tokio::{sync::watch, time::timeout};

use crate::{
    Crawl, CrawlKind, Crawler,
    groups::{Group, LEASE, Progress, from_hex},
    scheduler::{Activity, Job, STORE, Turn},
    settings::LARGEST_UNIT,
};

const PAGE: usize = 500;
/// Entries are small, and each page of them costs a look into every part of the index.
const INDEX_PAGE: usize = 2000;
/// How long a unit waits for the others, so that one commit serves them all and makes one large segment.
const COMPANY_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Unit<'a> {
    pub crawler: &'a Crawler,
    pub crawl: &'a Crawl,
    pub generation: &'a Generation,
    pub job: &'a Job,
    pub index: &'a dyn SearchIndex,
    /// Held for reading by each of this node's units until it has written its last page.
    pub writing: &'a RwLock<()>,
}

impl Unit<'_> {
    /// Works through a group while keeping its lease. It stops, having saved nothing, if the lease is lost.
    pub async fn run(&self, mut row: Row<Group>) -> Result<()> {
        let group = row.value.clone();
        let read = AtomicU64::new(0);
        let (finished, mut is_finished) = watch::channel(());
        let work = async {
            let progress = self.work(&group, &read).await;
            drop(finished);
            progress
        };
        // A renewal is never cut short, or the row that the checkpoint expects would be in doubt.
        let keep_lease = async {
            while timeout(LEASE / 10, is_finished.changed()).await.is_err() {
                let Some(renewed) = self
                    .crawler
                    .renew(self.crawl, &row, read.load(Ordering::Relaxed))
                    .await?
                else {
                    return Ok(None);
                };
                row = renewed;
            }
            Ok(Some(row))
        };
        let mut work = pin!(work);
        let mut keep_lease = pin!(keep_lease);
        let (progress, row) = tokio::select! {
            biased;
            progress = &mut work => (progress?, keep_lease.await?),
            lost = &mut keep_lease => return lost.map(drop),
        };
        match row {
            Some(row) => self.crawler.checkpoint(self.crawl, &row, &progress).await,
            None => Ok(()),
        }
    }

    async fn work(&self, group: &Group, read: &AtomicU64) -> Result<Progress> {
        let range = from_hex(group.range.as_ref())?;
        let mut progress = Progress {
            remainder: from_hex(group.cursor.as_ref())?,
            ..Progress::default()
        };
        let mut room = (self.crawler.settings().group_size * 4).min(LARGEST_UNIT);
        let writing = self.writing.read().await;
        while room > 0 {
            self.crawler.repository().pace().give_way().await;
            let count = match &range {
                Some(range) => {
                    self.store_page(range, PAGE.min(room as usize), &mut progress)
                        .await?
                }
                None => {
                    self.index_page(INDEX_PAGE.min(room as usize), &mut progress)
                        .await?
                }
            };
            read.store(progress.documents, Ordering::Relaxed);
            room = if progress.remainder.is_some() {
                room.saturating_sub(count as u64)
            } else {
                0
            };
        }
        drop(writing);
        if self.crawl.kind == CrawlKind::Rebuild {
            if self.crawler.indexes().engine()?.local_place().is_some() {
                drop(timeout(COMPANY_WAIT, self.writing.write()).await);
            }
            let turn = self.job.turn(STORE).await;
            turn.begin(Activity::Writing);
            // Before the checkpoint: progress that the index could still lose would never be redone.
            self.index.commit().await?;
        }
        Ok(progress)
    }

    async fn store_page(
        &self,
        range: &[u8],
        limit: usize,
        progress: &mut Progress,
    ) -> Result<usize> {
        let turn = self.job.turn(STORE).await;
        let page = self
            .crawler
            .repository()
            .read_group(range, progress.remainder.as_deref(), limit)
            .await?;
        let count = page.records.len();
        progress.documents += count as u64;
        self.crawler.trend().count(count);
        progress.remainder = page.next;
        turn.begin(Activity::Writing);
        match self.crawl.kind {
            CrawlKind::Rebuild => self.write(turn, page.records).await?,
            CrawlKind::Verify => {
                self.verify_records(turn, &page.records, &mut progress.findings)
                    .await?
            }
        }
        Ok(count)
    }

    async fn write(&self, mut turn: Turn, records: Vec<Record>) -> Result<()> {
        let indexes = self.crawler.indexes();
        for mut batch in indexes.batches(self.generation, records)? {
            if batch.has_text() {
                // Given up first: a worker that held one turn while it waited for another could deadlock.
                drop(turn);
                turn = self.job.turn(CONTENT_SOURCE).await;
                batch = indexes.read_texts(batch).await?;
                turn.begin(Activity::Writing);
            }
            indexes
                .write_batch(self.generation, self.index, batch)
                .await?;
        }
        Ok(())
    }
}

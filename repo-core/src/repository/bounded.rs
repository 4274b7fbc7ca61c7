//! Reading many records in bounded memory, and ending a page that has done its share of work.

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::Repository;
use crate::{
    Error, Result,
    kv::{Item, Key, Scan},
    limits,
};

/// At the store's limit for a value, this many take 39 MB.
pub(super) const KEYS_AT_ONCE: usize = 100;

/// What one page of an answer has used so far.
pub(super) struct PageBudget {
    items_left: usize,
    bytes: usize,
    passed_over: usize,
}

impl PageBudget {
    pub fn new(limit: usize) -> Self {
        Self {
            items_left: limit,
            bytes: 0,
            passed_over: 0,
        }
    }

    pub fn take(&mut self, bytes: usize) {
        self.items_left = self.items_left.saturating_sub(1);
        self.bytes += bytes;
    }

    pub fn is_full(&self) -> bool {
        self.items_left == 0 || self.bytes >= limits::PAGE_BYTES
    }

    /// Counts work on something that the page will not show, in small rows of a scan.
    pub fn pass_over(&mut self, rows: usize) {
        self.passed_over += rows;
    }

    pub fn is_spent(&self) -> bool {
        self.passed_over >= limits::PASSED_OVER
    }
}

/// How many small rows take as long to read as a value of this size.
pub(super) fn as_rows(bytes: usize) -> usize {
    1 + bytes / 1024
}

/// The scan for the page after one that ended at `next`. A reader that keeps asking gets larger pages.
pub(super) fn continued(scan: Scan, next: Vec<u8>) -> Scan {
    let limit = scan
        .limit
        .saturating_mul(2)
        .min(limits::PAGE_ITEMS)
        .max(scan.limit);
    Scan {
        limit,
        ..scan.after(next)
    }
}

impl Repository {
    /// A whole range, read a page at a time as it is needed. The scan's limit sizes the first page.
    pub(super) fn items(&self, scan: Scan) -> BoxStream<'_, Result<Item>> {
        let next_page = move |scan: Option<Scan>| async move {
            let Some(scan) = scan else {
                return Ok::<_, Error>(None);
            };
            let page = self.kv().scan(&scan).await?;
            let rest = page.next.map(|next| continued(scan, next));
            Ok(Some((stream::iter(page.items).map(Ok), rest)))
        };
        stream::try_unfold(Some(scan), next_page)
            .try_flatten()
            .fuse()
            .boxed()
    }

    /// What `keep` makes of each value that exists, given its key's position. Only a few are held at once.
    pub(super) async fn read_each<T>(
        &self,
        keys: &[Key],
        keep: impl Fn(usize, Bytes) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut kept = Vec::with_capacity(keys.len());
        for chunk in keys.chunks(KEYS_AT_ONCE) {
            for value in self.kv().get_many(chunk).await? {
                kept.push(value.map(|value| keep(kept.len(), value)).transpose()?);
            }
        }
        Ok(kept)
    }
}

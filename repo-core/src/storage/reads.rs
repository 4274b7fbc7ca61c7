//! Reading many records in bounded memory.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};

use super::{stores::Stores, walk_position::WalkPosition};
use crate::{
    Error, Result,
    kv::{Expect, Item, Key, Keyspace, Scan, Write},
    limits,
};

/// At the store's limit for a value, this many take 39 MB.
pub(crate) const KEYS_AT_ONCE: usize = 100;

const MAX_SCAN_ITEMS: usize = 4000;

/// The scan for the page after one that ended at `next`. A reader that keeps asking gets larger pages.
pub(crate) fn continued(scan: Scan, next: Vec<u8>) -> Scan {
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

impl Stores {
    /// A single-record read, whose latency steers the throttle.
    pub async fn read(&self, key: &Key) -> Result<Option<Bytes>> {
        let started = tokio::time::Instant::now();
        let value = self.kv.get(key).await;
        self.throttle.observe_read(started.elapsed());
        value
    }

    /// For a key that should be there. A read can miss part of a commit whose other parts show, and the
    /// condition of a commit cannot, so `None` is certain.
    pub async fn read_surely(&self, key: &Key) -> Result<Option<Bytes>> {
        let attempt = || async {
            if let Some(value) = self.kv.get(key).await? {
                return Ok(Some(Some(value)));
            }
            let is_absent = Write::check(key.clone(), Expect::Absent);
            Ok(self.commit_rows(vec![is_absent]).await?.then_some(None))
        };
        self.retry(attempt).await
    }

    /// A whole range, read a page at a time as it is needed. The scan's limit sizes the first page.
    pub fn items(&self, scan: Scan) -> BoxStream<'_, Result<Item>> {
        let next_page = move |scan: Option<Scan>| async move {
            let Some(scan) = scan else {
                return Ok::<_, Error>(None);
            };
            let page = self.kv.scan(&scan).await?;
            let rest = page.next.map(|next| continued(scan, next));
            Ok(Some((stream::iter(page.items).map(Ok), rest)))
        };
        stream::try_unfold(Some(scan), next_page)
            .try_flatten()
            .fuse()
            .boxed()
    }

    /// What `keep` makes of each value that exists, given its key's position. Only a few are held at once.
    pub async fn read_each<T>(
        &self,
        keys: &[Key],
        keep: impl Fn(usize, Bytes) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut kept = Vec::with_capacity(keys.len());
        for chunk in keys.chunks(KEYS_AT_ONCE) {
            for value in self.kv.get_many(chunk).await? {
                kept.push(value.map(|value| keep(kept.len(), value)).transpose()?);
            }
        }
        Ok(kept)
    }

    /// Follows short and empty pages until the scan's limit is reached or its range ends.
    pub async fn scan_fully(&self, mut scan: Scan) -> Result<Vec<Item>> {
        let wanted = scan.limit;
        let mut items = Vec::new();
        loop {
            scan.limit = (wanted - items.len()).min(MAX_SCAN_ITEMS);
            let page = self.kv.scan(&scan).await?;
            items.extend(page.items);
            match page.next {
                Some(next) if items.len() < wanted => scan = scan.after(next),
                _ => return Ok(items),
            }
        }
    }

    /// The next page of a whole keyspace. `position` is `None` at the start, and again at the end.
    pub async fn walk(
        &self,
        keyspace: Keyspace,
        position: &mut Option<WalkPosition>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        const AS_FEW_GROUPS_AS_CAN_BE: u64 = (u32::MAX as u64) << 8;

        let WalkPosition { mut groups, cursor } = match position.take() {
            Some(position) => position,
            None => WalkPosition {
                groups: self
                    .kv
                    .split(keyspace, AS_FEW_GROUPS_AS_CAN_BE)
                    .await?
                    .groups,
                cursor: None,
            },
        };
        let Some(group) = groups.last() else {
            return Ok(Vec::new());
        };
        self.throttle.back_off().await;
        let page = self
            .kv
            .scan_group(keyspace, group, cursor.as_deref(), limit)
            .await?;
        if page.next.is_none() {
            groups.pop();
        }
        if !groups.is_empty() {
            *position = Some(WalkPosition {
                groups,
                cursor: page.next,
            });
        }
        Ok(page.items)
    }
}

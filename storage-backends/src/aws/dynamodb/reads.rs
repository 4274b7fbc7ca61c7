//! Gets, queries and parallel scans, all strongly consistent.

use std::{
    collections::{BTreeSet, HashMap},
    ops::{Bound, RangeBounds},
};

use aws_sdk_dynamodb::types::KeysAndAttributes;
use bytes::Bytes;
use casestore_core::{
    Error, Result,
    kv::{Item, Key, Keyspace, Page, Scan, Split, flat},
};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    DynamoStore,
    items::{self, Attributes, binary, key_attributes},
    retry::{Retries, build_error},
};

const BATCH_KEYS: usize = 100;
const CONCURRENT_BATCHES: usize = 8;

/// A table's item count can be six hours old, so a young table still gets this many segments.
const MIN_SEGMENTS: u64 = 4;
const MAX_SEGMENTS: u64 = 1_000_000;

fn bound_key(bound: &Bound<Vec<u8>>) -> Option<&Vec<u8>> {
    match bound {
        Bound::Included(sort) | Bound::Excluded(sort) => Some(sort),
        Bound::Unbounded => None,
    }
}

fn page_limit(limit: usize) -> i32 {
    limit.try_into().unwrap_or(i32::MAX)
}

impl DynamoStore {
    pub(super) async fn get_item(&self, key: &Key) -> Result<Option<Attributes>> {
        let request = self
            .client
            .get_item()
            .table_name(self.table(key.keyspace))
            .consistent_read(true)
            .set_key(Some(key_attributes(&key.partition, &key.sort)));
        let answer = self
            .retrying(key.keyspace, || request.clone().send())
            .await?;
        Ok(answer.item)
    }

    pub(super) async fn get_items(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        let distinct: Vec<&Key> = keys.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let batches: Vec<_> = distinct
            .chunk_by(|a, b| a.keyspace == b.keyspace)
            .flat_map(|keys| keys.chunks(BATCH_KEYS))
            .map(|batch| self.get_batch(batch))
            .collect();
        let found: Vec<Item> = stream::iter(batches)
            .buffer_unordered(CONCURRENT_BATCHES)
            .try_concat()
            .await?;
        let values: HashMap<Key, Bytes> = found
            .into_iter()
            .map(|item| (item.key, item.value))
            .collect();
        Ok(keys.iter().map(|key| values.get(key).cloned()).collect())
    }

    async fn get_batch(&self, keys: &[&Key]) -> Result<Vec<Item>> {
        let Some(keyspace) = keys.first().map(|key| key.keyspace) else {
            return Ok(Vec::new());
        };
        let mut wanted: Vec<_> = keys
            .iter()
            .map(|key| key_attributes(&key.partition, &key.sort))
            .collect();
        let table = self.table(keyspace);
        let mut found = Vec::new();
        let mut retries = Retries::new();
        loop {
            let requested = wanted.len();
            let batch = KeysAndAttributes::builder()
                .set_keys(Some(wanted))
                .consistent_read(true)
                .build()
                .map_err(build_error)?;
            let request = self.client.batch_get_item().request_items(&table, batch);
            let answer = self.retrying(keyspace, || request.clone().send()).await?;
            let returned = answer
                .responses
                .and_then(|mut tables| tables.remove(&table));
            found.extend(items::decode(keyspace, returned)?);

            wanted = answer
                .unprocessed_keys
                .and_then(|mut tables| tables.remove(&table))
                .map(|left| left.keys)
                .unwrap_or_default();
            if wanted.is_empty() {
                return Ok(found);
            }
            retries
                .after_partial(wanted.len() < requested, self.overloaded())
                .await?;
        }
    }

    /// A key condition includes both of its ends. An excluded start is passed as the start key, and
    /// an excluded end is dropped from the page.
    pub(super) async fn query(&self, scan: &Scan) -> Result<Page> {
        let range = (scan.lower.as_ref(), scan.upper.as_ref());
        let is_inside = |sort: &Vec<u8>| RangeBounds::<Vec<u8>>::contains(&range, sort);
        let lower = bound_key(&scan.lower);
        let upper = bound_key(&scan.upper);
        let condition = match (lower, upper) {
            (Some(lower), Some(upper))
                if lower > upper || (lower == upper && !is_inside(lower)) =>
            {
                return Ok(Page::default());
            }
            (Some(_), Some(_)) => "p = :p AND s BETWEEN :lower AND :upper",
            (Some(_), None) => "p = :p AND s >= :lower",
            (None, Some(_)) => "p = :p AND s <= :upper",
            (None, None) => "p = :p",
        };

        let mut values = Attributes::new();
        values.insert(":p".to_owned(), binary(&scan.partition));
        if let Some(lower) = lower {
            values.insert(":lower".to_owned(), binary(lower));
        }
        if let Some(upper) = upper {
            values.insert(":upper".to_owned(), binary(upper));
        }
        let start = if scan.reverse { upper } else { lower };
        let excluded_start = start
            .filter(|start| !is_inside(start))
            .map(|start| key_attributes(&scan.partition, start));

        let request = self
            .client
            .query()
            .table_name(self.table(scan.keyspace))
            .key_condition_expression(condition)
            .set_expression_attribute_values(Some(values))
            .set_exclusive_start_key(excluded_start)
            .scan_index_forward(!scan.reverse)
            .consistent_read(true)
            .limit(page_limit(scan.limit));
        let answer = self
            .retrying(scan.keyspace, || request.clone().send())
            .await?;

        let mut items = items::decode(scan.keyspace, answer.items)?;
        items.retain(|item| is_inside(&item.key.sort));
        let next = match answer.last_evaluated_key {
            Some(mut last) => Some(items::key(scan.keyspace, &mut last)?.sort),
            None => None,
        };
        Ok(Page { items, next })
    }

    pub(super) async fn segments(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        let estimated_items = self
            .describe(keyspace)
            .await?
            .and_then(|table| table.item_count?.try_into().ok())
            .unwrap_or(0_u64);
        let total = estimated_items
            .div_ceil(items_each.max(1))
            .clamp(MIN_SEGMENTS, MAX_SEGMENTS) as i32;
        // Neighbouring segments may share a partition, so those that are read together are taken from far apart.
        let mut segments: Vec<i32> = (0..total).collect();
        segments.sort_unstable_by_key(|segment| segment.cast_unsigned().reverse_bits());
        Ok(Split {
            groups: segments
                .into_iter()
                .map(|segment| [segment.to_be_bytes(), total.to_be_bytes()].concat())
                .collect(),
            estimated_items,
        })
    }

    pub(super) async fn scan_segment(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        let damaged = || {
            Error::invalid("a group or its cursor is damaged; start the crawl or the check again")
        };
        let ([segment, total], []) = group.as_chunks() else {
            return Err(damaged());
        };
        let start = match cursor {
            Some(cursor) => {
                let (partition, sort) = flat::split(cursor).ok_or_else(damaged)?;
                Some(key_attributes(&partition, &sort))
            }
            None => None,
        };

        let request = self
            .client
            .scan()
            .table_name(self.table(keyspace))
            .consistent_read(true)
            .limit(page_limit(limit))
            .segment(i32::from_be_bytes(*segment))
            .total_segments(i32::from_be_bytes(*total))
            .set_exclusive_start_key(start);
        let answer = self.retrying(keyspace, || request.clone().send()).await?;

        let last = match answer.last_evaluated_key {
            Some(mut last) => Some(items::key(keyspace, &mut last)?),
            None => None,
        };
        Ok(Page {
            items: items::decode(keyspace, answer.items)?,
            next: last.map(|key| flat::join(&key.partition, &key.sort)),
        })
    }
}

//! Opening and reading the database. Every call here may block, except those named `inline`.

use std::{ops::Bound, path::Path};

use bytes::{Bytes, BytesMut};
use casestore_core::{
    Error, ErrorKind, Result,
    kv::{self, Item, Key, Keyspace, Page, Scan, flat},
};
use rocksdb::{
    BottommostLevelCompaction, Cache, ColumnFamily, ColumnFamilyDescriptor, CompactOptions, DB,
    DBRawIterator, ReadOptions, ReadTier,
    perf::{PerfStatsLevel, set_perf_stats},
};

use super::{
    case_cache::{CaseCache, Pool, is_cached},
    low_water_marks::LowWaterMarks,
    options,
    read_latency::ReadLatency,
    seen_partitions::SeenPartitions,
};
use crate::key_range::KeyRange;

/// An inline read gives up after skipping this many deleted or replaced keys.
const INLINE_SKIPS: u64 = 1000;
/// A partition with this many keys or more is cleared with a range tombstone.
const MAX_POINT_DELETES: usize = 2000;
/// A read of more documents than this does not fill the block cache.
const MAX_CACHED_KEYS: usize = 64;
/// A longer scan is worth a thread of its own even when nothing comes from the disk.
pub(super) const SHORT_PAGE: usize = 128;
const BUFFER_BYTES: usize = 8 * 1024;

pub(super) struct Database {
    pub db: DB,
    pub low_water_marks: LowWaterMarks,
    pub case_cache: CaseCache,
    pub read_latency: ReadLatency,
    seen_partitions: SeenPartitions,
}

pub(super) fn failure(cause: rocksdb::Error) -> Error {
    match cause.kind() {
        _ if cause.as_ref().contains("No space left") => Error::new(
            ErrorKind::Full,
            "the store's disk is full; free some space and try again",
        ),
        rocksdb::ErrorKind::Corruption => {
            Error::damaged("the store is damaged (restore it from a backup)").caused_by(&cause)
        }
        _ => Error::internal("the store failed").caused_by(&cause),
    }
}

impl Database {
    pub fn open(path: &Path, cache_bytes: usize) -> Result<Self> {
        let cache = Cache::new_hyper_clock_cache(cache_bytes, 0);
        let families = Keyspace::ALL.iter().map(|keyspace| {
            ColumnFamilyDescriptor::new(keyspace.name(), options::for_family(*keyspace, &cache))
        });
        let db =
            DB::open_cf_descriptors(&options::for_database(), path, families).map_err(|cause| {
                let error = failure(cause);
                Error::new(
                    error.kind(),
                    format!("cannot open {}: {error}", path.display()),
                )
            })?;
        Ok(Self {
            db,
            low_water_marks: LowWaterMarks::default(),
            case_cache: CaseCache::default(),
            read_latency: ReadLatency::default(),
            seen_partitions: SeenPartitions::default(),
        })
    }

    pub fn family(&self, keyspace: Keyspace) -> Result<&ColumnFamily> {
        self.db
            .cf_handle(keyspace.name())
            .ok_or_else(|| Error::damaged(format!("the store has no {} keyspace", keyspace.name())))
    }

    pub fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        self.get_flat(key.keyspace, &flat::join(&key.partition, &key.sort))
    }

    pub fn get_flat(&self, keyspace: Keyspace, key: &[u8]) -> Result<Option<Bytes>> {
        Ok(self
            .db
            .get_cf(self.family(keyspace)?, key)
            .map_err(failure)?
            .map(Bytes::from))
    }

    pub fn write(&self, batch: rocksdb::WriteBatch) -> Result<()> {
        let mut options = rocksdb::WriteOptions::default();
        options.set_sync(true);
        self.db.write_opt(batch, &options).map_err(failure)
    }

    /// Deletes a partition. Only a long one gets a range tombstone, since each slows later reads.
    pub fn clear(&self, keyspace: Keyspace, partition: &[u8]) -> Result<()> {
        let page = self.scan(&Scan::new(keyspace, partition, MAX_POINT_DELETES))?;
        let mut batch = rocksdb::WriteBatch::default();
        let family = self.family(keyspace)?;
        match page.next {
            Some(_) => {
                batch.delete_range_cf(family, flat::join(partition, &[]), flat::end_of(partition))
            }
            None => {
                for item in &page.items {
                    batch.delete_cf(family, flat::join(partition, &item.key.sort));
                }
            }
        }
        if batch.is_empty() {
            return Ok(());
        }
        match keyspace {
            Keyspace::Cases => self.case_cache.invalidating_all(|| self.write(batch)),
            _ => self.write(batch),
        }
    }

    /// Flushing every keyspace frees the write-ahead log, and compacting drops old values from the tables.
    pub fn erase_deleted(&self) -> Result<()> {
        for keyspace in Keyspace::ALL {
            self.db.flush_cf(self.family(*keyspace)?).map_err(failure)?;
        }
        let mut options = CompactOptions::default();
        options.set_bottommost_level_compaction(BottommostLevelCompaction::ForceOptimized);
        options.set_exclusive_manual_compaction(false);
        for keyspace in Keyspace::ALL {
            self.db.compact_range_cf_opt(
                self.family(*keyspace)?,
                None::<&[u8]>,
                None::<&[u8]>,
                &options,
            );
        }
        // A compaction reports its failure only by failing the next write.
        self.write(rocksdb::WriteBatch::default())
    }

    pub fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        disable_perf_stats();
        let mut document_options = ReadOptions::default();
        let other_options = ReadOptions::default();
        // A follower reads each document once, and must not push out of the cache what people are reading.
        document_options.fill_cache(keys.len() <= MAX_CACHED_KEYS);
        let get = |key: &Key| match key.keyspace {
            Keyspace::Documents => self.get_with(key, &document_options),
            _ => self.through_cache(Pool::BatchReads, key, || self.get_with(key, &other_options)),
        };
        keys.iter().map(get).collect()
    }

    fn get_with(&self, key: &Key, options: &ReadOptions) -> Result<Option<Bytes>> {
        let value = self.db.get_cf_opt(
            self.family(key.keyspace)?,
            flat::join(&key.partition, &key.sort),
            options,
        );
        Ok(value.map_err(failure)?.map(Bytes::from))
    }

    /// The outer `None` means that the read must be repeated on a blocking thread.
    pub fn get_inline(&self, key: &Key) -> Option<Option<Bytes>> {
        let read = || self.read_inline(|options| self.get_with(key, &options));
        self.through_cache(Pool::SingleReads, key, || read().ok_or(()))
            .ok()
    }

    fn through_cache<E>(
        &self,
        pool: Pool,
        key: &Key,
        read: impl FnOnce() -> Result<Option<Bytes>, E>,
    ) -> Result<Option<Bytes>, E> {
        if !is_cached(key.keyspace, &key.sort) {
            return read();
        }
        self.case_cache
            .get(pool, &flat::join(&key.partition, &key.sort), read)
    }

    pub fn scan_inline(&self, scan: &Scan) -> Option<Page> {
        let is_kept =
            scan.keyspace != Keyspace::Documents || self.seen_partitions.is_repeat(&scan.partition);
        self.read_inline(|mut options| {
            options.fill_cache(is_kept);
            self.scan_with(scan, None, options)
        })
    }

    /// The answer, if it can be had without waiting for the disk. That saves a trip to another thread.
    fn read_inline<T>(&self, read: impl FnOnce(ReadOptions) -> Result<T>) -> Option<T> {
        disable_perf_stats();
        let mut options = ReadOptions::default();
        options.set_max_skippable_internal_keys(INLINE_SKIPS);
        if self.read_latency.is_fast() {
            return self.read_latency.time(|| read(options)).ok();
        }
        options.set_read_tier(ReadTier::BlockCache);
        read(options).ok()
    }

    pub fn scan(&self, scan: &Scan) -> Result<Page> {
        if scan.keyspace != Keyspace::Queues {
            return self.scan_with(scan, None, ReadOptions::default());
        }
        self.low_water_marks.scan(scan, |low_water_mark| {
            self.scan_with(scan, Some(low_water_mark), ReadOptions::default())
        })
    }

    fn scan_with(
        &self,
        scan: &Scan,
        low_water_mark: Option<&[u8]>,
        mut options: ReadOptions,
    ) -> Result<Page> {
        let at = |sort: &[u8]| flat::join(&scan.partition, sort);
        let just_after = |sort: &[u8]| [at(sort), vec![0]].concat();
        let lower = match &scan.lower {
            Bound::Unbounded => at(&[]),
            Bound::Included(sort) => at(sort),
            Bound::Excluded(sort) => just_after(sort),
        };
        let lower = match low_water_mark {
            Some(mark) => lower.max(at(mark)),
            None => lower,
        };
        let upper = match &scan.upper {
            Bound::Unbounded => flat::end_of(&scan.partition),
            Bound::Included(sort) => just_after(sort),
            Bound::Excluded(sort) => at(sort),
        };
        if lower >= upper {
            return Ok(Page::default());
        }

        // Prefix filters serve a seek whose key lies in the partition, which an upper bound may not.
        options.set_total_order_seek(scan.reverse);
        options.set_iterate_range(lower.clone()..upper);
        let mut iterator = self
            .db
            .raw_iterator_cf_opt(self.family(scan.keyspace)?, options);
        if scan.reverse {
            iterator.seek_to_last();
        } else {
            iterator.seek(&lower);
        }
        let (items, is_cut_short) =
            collect(&mut iterator, scan.keyspace, scan.limit, scan.reverse)?;
        let next = match items.last() {
            Some(last) if is_cut_short => Some(last.key.sort.clone()),
            _ => None,
        };
        Ok(Page { items, next })
    }

    pub fn scan_range(&self, keyspace: Keyspace, range: KeyRange, limit: usize) -> Result<Page> {
        let mut iterator = self.across_partitions(keyspace, range.end)?;
        iterator.seek(&range.start);
        let (items, is_cut_short) = collect(&mut iterator, keyspace, limit, false)?;
        let next = match items.last() {
            Some(last) if is_cut_short => Some(flat::join(&last.key.partition, &last.key.sort)),
            _ => None,
        };
        Ok(Page { items, next })
    }

    pub fn across_partitions(
        &self,
        keyspace: Keyspace,
        end: Option<Vec<u8>>,
    ) -> Result<DBRawIterator<'_>> {
        let mut options = bulk_read_options();
        if let Some(end) = end {
            options.set_iterate_upper_bound(end);
        }
        Ok(self.db.raw_iterator_cf_opt(self.family(keyspace)?, options))
    }

    /// Gives `take` every item as of one moment, until it returns false.
    pub fn read_snapshot(&self, take: impl Fn(Vec<Item>) -> bool) -> Result<()> {
        let snapshot = self.db.snapshot();
        for keyspace in Keyspace::ALL {
            let mut iterator =
                snapshot.raw_iterator_cf_opt(self.family(*keyspace)?, bulk_read_options());
            iterator.seek_to_first();
            loop {
                let (items, has_more) = collect(&mut iterator, *keyspace, usize::MAX, false)?;
                if !take(items) {
                    return Ok(());
                }
                if !has_more {
                    break;
                }
                iterator.next();
            }
        }
        Ok(())
    }
}

/// RocksDB counts each comparison for its profiler, unless a thread tells it not to.
pub(super) fn disable_perf_stats() {
    set_perf_stats(PerfStatsLevel::Disable);
}

fn bulk_read_options() -> ReadOptions {
    let mut options = ReadOptions::default();
    options.set_total_order_seek(true);
    // A crawl must not push out of the cache what people are reading.
    options.fill_cache(false);
    options
}

/// A page of items, and whether it ended before the iterator did.
fn collect(
    iterator: &mut DBRawIterator<'_>,
    keyspace: Keyspace,
    limit: usize,
    reverse: bool,
) -> Result<(Vec<Item>, bool)> {
    // The values of a short page share a buffer. Those of a long one do not, since its reader may keep just a few.
    let is_shared = limit <= SHORT_PAGE;
    let mut buffer = BytesMut::new();
    let mut items = Vec::with_capacity(limit.min(32));
    let mut size = 0;
    while let Some((key, value)) = iterator.item() {
        let (partition, sort) = flat::split(key).ok_or_else(|| {
            Error::damaged("a stored key is damaged (restore the store from a backup)")
        })?;
        size += value.len();
        if is_shared && buffer.capacity() < value.len() {
            let expected = value
                .len()
                .saturating_mul(limit.saturating_sub(items.len()));
            buffer = BytesMut::with_capacity(expected.min(BUFFER_BYTES).max(value.len()));
        }
        let value = if is_shared {
            buffer.extend_from_slice(value);
            buffer.split().freeze()
        } else {
            Bytes::copy_from_slice(value)
        };
        let key = Key {
            keyspace,
            partition,
            sort,
        };
        items.push(Item { key, value });
        if items.len() >= limit || size >= kv::SCAN_BYTES {
            return Ok((items, true));
        }
        if reverse {
            iterator.prev()
        } else {
            iterator.next()
        }
    }
    iterator.status().map_err(failure)?;
    Ok((items, false))
}

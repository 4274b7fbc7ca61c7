//! Opening and reading the database. Every call here may block, but for those `at_once`.

use std::{ops::Bound, path::Path};

use bytes::Bytes;
use casestore_core::{
    Error, ErrorKind, Result,
    kv::{self, Item, Key, Keyspace, Page, Scan, flat},
};
use rocksdb::perf::{PerfStatsLevel, set_perf_stats};
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, BottommostLevelCompaction, Cache, ColumnFamily,
    ColumnFamilyDescriptor, CompactOptions, DB, DBCompressionType, DBRawIterator, Options,
    ReadOptions, ReadTier, SliceTransform,
};

use super::recent::Recent;
use super::tempo::Tempo;
use super::{floors::Floors, groups::KeyRange};

const MEBIBYTE: usize = 1024 * 1024;

const INLINE_SKIPS: u64 = 1000;
const FEW_TO_CLEAR: usize = 2000;
const FEW_KEYS: usize = 64;

pub(super) struct Database {
    pub db: DB,
    pub floors: Floors,
    pub recent: Recent,
    pub tempo: Tempo,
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

fn partition_of(key: &[u8]) -> &[u8] {
    &key[..flat::prefix_length(key).unwrap_or(key.len())]
}

fn family_options(keyspace: Keyspace, cache: &Cache) -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(cache);
    table.set_block_size(8 * 1024);
    // A queue is only ever scanned, and its few partitions are in every file.
    if keyspace != Keyspace::Queues {
        table.set_bloom_filter(10.0, false);
    }
    if keyspace == Keyspace::Documents {
        // Its indexes and its filters of cases stay in memory, so a cold listing reads its own blocks and no others.
        table.set_whole_key_filtering(false);
    } else {
        // Indexes and filters count against the cache, in small parts, so their memory does not grow with the data.
        table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        table.set_partition_filters(true);
        table.set_cache_index_and_filter_blocks(true);
        table.set_pin_l0_filter_and_index_blocks_in_cache(true);
    }

    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    options.set_prefix_extractor(SliceTransform::create(
        "partition",
        partition_of,
        Some(|key| flat::prefix_length(key).is_some()),
    ));
    if keyspace != Keyspace::Queues {
        options.set_memtable_prefix_bloom_ratio(0.05);
        options.set_memtable_whole_key_filtering(keyspace != Keyspace::History);
    }
    options.set_compression_type(DBCompressionType::Lz4);
    options.set_write_buffer_size(32 * MEBIBYTE);
    // With the usual two, writes stop whenever a flush waits behind another keyspace's.
    options.set_max_write_buffer_number(3);
    options
}

impl Database {
    pub fn open(path: &Path, cache_bytes: usize) -> Result<Self> {
        let mut options = Options::default();
        options.create_if_missing(true);
        options.create_missing_column_families(true);
        options.set_max_total_wal_size(256 * MEBIBYTE as u64);

        options.set_keep_log_file_num(3);
        options.set_log_level(rocksdb::LogLevel::Warn);
        let cache = Cache::new_hyper_clock_cache(cache_bytes, 0);
        let families = Keyspace::ALL.iter().map(|keyspace| {
            ColumnFamilyDescriptor::new(keyspace.name(), family_options(*keyspace, &cache))
        });
        let db = DB::open_cf_descriptors(&options, path, families).map_err(|cause| {
            let error = failure(cause);
            Error::new(
                error.kind(),
                format!("cannot open {}: {error}", path.display()),
            )
        })?;
        Ok(Self {
            db,
            floors: Floors::default(),
            recent: Recent::default(),
            tempo: Tempo::default(),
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

    /// A long partition gets one mark for all its keys. A short one does not, since later reads must heed each such mark.
    pub fn clear(&self, keyspace: Keyspace, partition: &[u8]) -> Result<()> {
        let page = self.scan(&Scan::new(keyspace, partition, FEW_TO_CLEAR))?;
        let mut batch = rocksdb::WriteBatch::default();
        let family = self.family(keyspace)?;
        match page.next {
            Some(_) => {
                batch.delete_range_cf(family, flat::join(partition, &[]), flat::end_of(partition))
            }
            None => page
                .items
                .iter()
                .for_each(|item| batch.delete_cf(family, flat::join(partition, &item.key.sort))),
        }
        match keyspace {
            _ if batch.is_empty() => Ok(()),
            Keyspace::Cases => self.recent.around_all(|| self.write(batch)),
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
        count_nothing();
        let mut passing = ReadOptions::default();
        let kept = ReadOptions::default();
        // A follower reads each document once, and must not push out of the cache what people are reading.
        passing.fill_cache(keys.len() <= FEW_KEYS);
        let get = |key: &Key| {
            self.get_with(
                key,
                if key.keyspace == Keyspace::Documents {
                    &passing
                } else {
                    &kept
                },
            )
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

    pub fn get_at_once(&self, key: &Key) -> Option<Option<Bytes>> {
        let read = || self.at_once(|options| self.get_with(key, &options));
        if key.keyspace == Keyspace::Cases {
            self.recent
                .get(&flat::join(&key.partition, &key.sort), read)
        } else {
            read()
        }
    }

    pub fn scan_at_once(&self, scan: &Scan) -> Option<Page> {
        self.at_once(|options| self.scan_with(scan, None, options))
    }

    /// The answer, if it can be had without waiting for the disk. That saves a trip to another thread.
    fn at_once<T>(&self, read: impl FnOnce(ReadOptions) -> Result<T>) -> Option<T> {
        count_nothing();
        let mut options = ReadOptions::default();
        options.set_max_skippable_internal_keys(INLINE_SKIPS);
        if self.tempo.is_quick() {
            return self.tempo.time(|| read(options)).ok();
        }
        options.set_read_tier(ReadTier::BlockCache);
        read(options).ok()
    }

    pub fn scan(&self, scan: &Scan) -> Result<Page> {
        if scan.keyspace != Keyspace::Queues {
            return self.scan_with(scan, None, ReadOptions::default());
        }
        self.floors.scan(scan, |floor| {
            self.scan_with(scan, Some(floor), ReadOptions::default())
        })
    }

    fn scan_with(
        &self,
        scan: &Scan,
        floor: Option<&[u8]>,
        mut options: ReadOptions,
    ) -> Result<Page> {
        let at = |sort: &[u8]| flat::join(&scan.partition, sort);
        let just_after = |sort: &[u8]| [at(sort), vec![0]].concat();
        let lower = match &scan.lower {
            Bound::Unbounded => at(&[]),
            Bound::Included(sort) => at(sort),
            Bound::Excluded(sort) => just_after(sort),
        };
        let lower = floor.map(at).into_iter().fold(lower, Ord::max);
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
        Ok(Page {
            next: items
                .last()
                .filter(|_| is_cut_short)
                .map(|item| item.key.sort.clone()),
            items,
        })
    }

    pub fn scan_range(&self, keyspace: Keyspace, range: KeyRange, limit: usize) -> Result<Page> {
        let mut iterator = self.across_partitions(keyspace, range.end)?;
        iterator.seek(&range.start);
        let (items, is_cut_short) = collect(&mut iterator, keyspace, limit, false)?;
        Ok(Page {
            next: items
                .last()
                .filter(|_| is_cut_short)
                .map(|item| flat::join(&item.key.partition, &item.key.sort)),
            items,
        })
    }

    pub fn across_partitions(
        &self,
        keyspace: Keyspace,
        end: Option<Vec<u8>>,
    ) -> Result<DBRawIterator<'_>> {
        let mut options = in_bulk();
        if let Some(end) = end {
            options.set_iterate_upper_bound(end);
        }
        Ok(self.db.raw_iterator_cf_opt(self.family(keyspace)?, options))
    }

    /// Gives `take` every item as of one moment, until it returns false.
    pub fn read_snapshot(&self, take: impl Fn(Vec<Item>) -> bool) -> Result<()> {
        let snapshot = self.db.snapshot();
        for keyspace in Keyspace::ALL {
            let mut iterator = snapshot.raw_iterator_cf_opt(self.family(*keyspace)?, in_bulk());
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
pub(super) fn count_nothing() {
    set_perf_stats(PerfStatsLevel::Disable);
}

fn in_bulk() -> ReadOptions {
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
    let mut items = Vec::with_capacity(limit.min(32));
    let mut size = 0;
    while let Some((key, value)) = iterator.item() {
        let (partition, sort) = flat::split(key).ok_or_else(|| {
            Error::damaged("a stored key is damaged (restore the store from a backup)")
        })?;
        size += value.len();
        items.push(Item {
            key: Key {
                keyspace,
                partition,
                sort,
            },
            value: Bytes::copy_from_slice(value),
        });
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

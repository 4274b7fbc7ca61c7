//! How RocksDB is tuned, as a whole and for each keyspace.

use casestore_core::kv::{Keyspace, flat};
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, DBCompressionType, Options, SliceTransform,
};

const MEBIBYTE: usize = 1024 * 1024;

pub(super) fn for_database() -> Options {
    let mut options = Options::default();
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.set_max_total_wal_size(256 * MEBIBYTE as u64);
    options.set_keep_log_file_num(3);
    options.set_log_level(rocksdb::LogLevel::Warn);
    options
}

fn partition_of(key: &[u8]) -> &[u8] {
    &key[..flat::prefix_length(key).unwrap_or(key.len())]
}

pub(super) fn for_family(keyspace: Keyspace, cache: &Cache) -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(cache);
    table.set_block_size(8 * 1024);
    // A queue is only ever scanned, and its few partitions are in every file.
    if keyspace != Keyspace::Queues {
        table.set_bloom_filter(10.0, false);
    }
    if keyspace == Keyspace::Documents {
        // Its indexes and prefix filters stay in memory, so a cold listing reads only data blocks.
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

//! One suite for each trait. A back end joins with one line.

mod aws;
mod content;
mod costs;
mod dynamodb_replies;
mod hbase;
mod kv;
mod s3_replies;
mod transactional;

use std::sync::Arc;

use casestore_storage::*;
use casestore_test_support as support;

/// Runs each named check against the store that `$open` makes, given a scratch folder.
macro_rules! suite {
    ($suite:ident [$($check:ident),*] $name:ident $backend:tt) => {
        mod $name {
            use super::*;
            $(check!($suite::$check $backend);)*
        }
    };
}

macro_rules! check {
    ($suite:ident::$check:ident ($(#[$mark:meta])? |$folder:pat_param| $open:expr)) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$mark])?
        async fn $check() {
            let scratch = tempfile::tempdir().unwrap();
            let $folder = scratch.path();
            $suite::$check(Arc::new($open)).await;
        }
    };
}

macro_rules! kv_suite {
    ($name:ident, $($backend:tt)*) => {
        suite!(kv [
            reads_what_was_written, a_commit_is_all_or_nothing, scans_keep_to_their_range_in_both_directions,
            large_values_page_without_loss, oversized_commits_are_refused, racing_writers_lose_no_update,
            one_of_many_creators_wins, a_drained_queue_still_shows_a_late_low_key, groups_cover_every_key_once,
            batched_commits_see_each_other, clearing_empties_one_partition
        ] $name ($($backend)*));
    };
}

macro_rules! content_suite {
    ($name:ident, $($backend:tt)*) => {
        suite!(content [
            returns_the_bytes_and_their_ranges, a_failed_upload_leaves_nothing, lists_only_its_folder_and_deletes,
            racing_writers_leave_one_whole_object, many_objects_are_stored_together
        ] $name ($($backend)*));
    };
}

kv_suite!(memory_kv, |_| MemoryKv::default());
kv_suite!(rocksdb, |folder| RocksStore::open(folder, 1 << 24)
    .await
    .unwrap());
kv_suite!(
    dynamodb,
    #[ignore = "needs infra/servers"]
    |_| aws::dynamodb(&support::dynamodb()).await
);
kv_suite!(
    unreliable_dynamodb,
    #[ignore = "needs infra/servers"]
    |_| aws::dynamodb(&aws::UNRELIABLE.url()).await
);
kv_suite!(memory_rows, |_| rows::Transactional::new(
    Arc::new(rows::MemoryRows::default()),
    Default::default()
));
kv_suite!(
    hbase_server,
    #[ignore = "needs infra/servers"]
    |_| hbase::open(&support::hbase()).await
);
kv_suite!(
    unreliable_hbase,
    #[ignore = "needs infra/servers"]
    |_| hbase::open(&hbase::UNRELIABLE.url()).await
);

content_suite!(memory_content, |_| MemoryContent::default());
content_suite!(folder, |folder| FolderStore::new(folder.join("content")));
content_suite!(
    s3,
    #[ignore = "needs infra/servers"]
    |_| aws::s3(support::s3_settings(&support::s3())).await
);

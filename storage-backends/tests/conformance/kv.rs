//! What every [`KvStore`] must do.

use std::{ops::Bound, sync::Arc};

use bytes::Bytes;
use casestore_core::{
    ErrorKind,
    kv::{self, Expect, Item, Key, Keyspace, KvStore, Outcome, Scan, Write},
};
use futures::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};

type Store = Arc<dyn KvStore>;

fn key(partition: &str, sort: impl AsRef<[u8]>) -> Key {
    Key::new(Keyspace::Documents, partition, sort.as_ref())
}

async fn put_all(store: &Store, writes: impl IntoIterator<Item = Write>) {
    let writes: Vec<_> = writes.into_iter().collect();
    for chunk in writes.chunks(kv::COMMIT_WRITES) {
        assert_eq!(
            store.commit(chunk.to_vec()).await.unwrap(),
            Outcome::Committed
        );
    }
}

async fn scan_all(store: &Store, mut scan: Scan) -> Vec<Item> {
    let mut items = Vec::new();
    loop {
        let page = store.scan(&scan).await.unwrap();
        assert!(page.items.len() <= scan.limit);
        items.extend(page.items);
        let Some(next) = page.next else { return items };
        scan = scan.after(next);
    }
}

async fn sort_keys(store: &Store, scan: Scan) -> Vec<Vec<u8>> {
    scan_all(store, scan)
        .await
        .into_iter()
        .map(|item| item.key.sort)
        .collect()
}

pub async fn reads_what_was_written(store: Store) {
    let in_each = |keyspace: &Keyspace| Key::new(*keyspace, [0, 1, 255], [0]);
    put_all(
        &store,
        Keyspace::ALL
            .iter()
            .map(|keyspace| Write::put(in_each(keyspace), keyspace.name())),
    )
    .await;
    for keyspace in Keyspace::ALL {
        assert_eq!(
            store.get(&in_each(keyspace)).await.unwrap().unwrap(),
            keyspace.name()
        );
    }
    put_all(
        &store,
        (0..150_u8).map(|n| Write::put(key("a", [n]), vec![1, n])),
    )
    .await;
    store
        .delete_many((100..200).map(|n| key("a", [n])).collect())
        .await
        .unwrap();
    let wanted = (0..120_u8).rev().chain([7, 7]);
    let values = store
        .get_many(&wanted.clone().map(|n| key("a", [n])).collect::<Vec<_>>())
        .await
        .unwrap();
    assert_eq!(
        values,
        wanted
            .map(|n| (n < 100).then(|| Bytes::from(vec![1, n])))
            .collect::<Vec<_>>()
    );
    assert!(store.get_many(&[]).await.unwrap().is_empty());
}

pub async fn a_commit_is_all_or_nothing(store: Store) {
    put_all(&store, [Write::put(key("a", "1"), "one")]).await;
    let one = Expect::Value("one".into());
    let other = Expect::Value("other".into());
    let failing = [
        Write::put(key("a", "1"), "x").expecting(Expect::Absent),
        Write::put(key("a", "1"), "x").expecting(other.clone()),
        Write::delete(key("a", "1")).expecting(other),
        Write::check(key("a", "1"), Expect::Absent),
        Write::check(key("a", "none"), one.clone()),
    ];
    for write in failing {
        assert_eq!(
            store.commit(vec![write.clone()]).await.unwrap(),
            Outcome::Rejected
        );
        assert_eq!(
            store
                .commit(vec![Write::put(key("b", "1"), "x"), write])
                .await
                .unwrap(),
            Outcome::Rejected
        );
    }
    assert_eq!(
        store
            .get_many(&[key("a", "1"), key("b", "1")])
            .await
            .unwrap(),
        [Some("one".into()), None]
    );
    put_all(
        &store,
        [
            Write::delete(key("a", "1")).expecting(one),
            Write::check(key("a", "2"), Expect::Absent),
            Write::put(key("b", "1"), "x"),
        ],
    )
    .await;
    assert_eq!(
        store
            .get_many(&[key("a", "1"), key("a", "2"), key("b", "1")])
            .await
            .unwrap(),
        [None, None, Some("x".into())]
    );
}

pub async fn scans_keep_to_their_range_in_both_directions(store: Store) {
    let all: Vec<Vec<u8>> = vec![
        vec![0],
        vec![0, 0],
        vec![1],
        vec![1, 0],
        vec![1, 255],
        vec![2],
        vec![128],
        vec![255],
        vec![255, 255],
    ];
    for partition in ["CLM-", "CLM-1", "CLM-1\0", "CLM-10"] {
        put_all(
            &store,
            all.iter()
                .map(|sort| Write::put(key(partition, sort), partition)),
        )
        .await;
    }
    let scan = |limit| Scan::new(Keyspace::Documents, "CLM-1", limit);
    assert!(
        scan_all(&store, scan(4))
            .await
            .iter()
            .all(|item| item.value == "CLM-1" && item.key.partition == b"CLM-1")
    );
    let ends = [
        Bound::Unbounded,
        Bound::Included(vec![1]),
        Bound::Excluded(vec![1]),
        Bound::Included(vec![128]),
        Bound::Excluded(vec![128]),
    ];
    for (lower, upper) in ends
        .iter()
        .flat_map(|lower| ends.iter().map(move |upper| (lower, upper)))
    {
        let mut bounded = scan(2);
        bounded.lower = lower.clone();
        bounded.upper = upper.clone();
        let range = (lower.as_ref(), upper.as_ref());
        let mut expected: Vec<_> = all
            .iter()
            .filter(|sort| std::ops::RangeBounds::<Vec<u8>>::contains(&range, *sort))
            .cloned()
            .collect();
        assert_eq!(
            sort_keys(&store, bounded.clone()).await,
            expected,
            "{lower:?} to {upper:?}"
        );
        expected.reverse();
        assert_eq!(
            sort_keys(&store, bounded.reversed()).await,
            expected,
            "{upper:?} down to {lower:?}"
        );
    }
    assert_eq!(
        sort_keys(&store, scan(1).with_prefix(&[1])).await,
        all[2..5]
    );
    assert_eq!(
        sort_keys(&store, scan(9).with_prefix(&[255])).await,
        all[7..]
    );
    assert!(
        sort_keys(&store, Scan::new(Keyspace::Documents, "CLM", 5))
            .await
            .is_empty()
    );
}

pub async fn large_values_page_without_loss(store: Store) {
    put_all(
        &store,
        (0..7_u8).map(|n| Write::put(key("a", [n]), vec![n; kv::VALUE_BYTES])),
    )
    .await;
    let items = scan_all(&store, Scan::new(Keyspace::Documents, "a", 100)).await;
    assert_eq!(
        items
            .iter()
            .map(|item| (item.value[0], item.value.len()))
            .collect::<Vec<_>>(),
        (0..7).map(|n| (n, kv::VALUE_BYTES)).collect::<Vec<_>>()
    );
}

pub async fn oversized_commits_are_refused(store: Store) {
    let refused = [
        (
            vec![Write::put(key("a", "1"), vec![0; kv::VALUE_BYTES + 1])],
            ErrorKind::TooLarge,
        ),
        (
            vec![Write::put(key("a", [1; kv::SORT_BYTES + 1]), "x")],
            ErrorKind::TooLarge,
        ),
        (
            (0..=100_u8)
                .map(|n| Write::put(key("a", [n]), "x"))
                .collect(),
            ErrorKind::TooLarge,
        ),
        (vec![Write::put(key("a", ""), "x")], ErrorKind::Invalid),
        (
            vec![Write::put(key("a", "1"), "x"), Write::delete(key("a", "1"))],
            ErrorKind::Invalid,
        ),
    ];
    for (writes, kind) in refused {
        assert_eq!(store.commit(writes).await.unwrap_err().kind(), kind);
    }
    assert!(
        sort_keys(&store, Scan::new(Keyspace::Documents, "a", 5))
            .await
            .is_empty()
    );
}

pub async fn racing_writers_lose_no_update(store: Store) {
    put_all(&store, [Write::put(key("counter", "n"), vec![0])]).await;
    let writer = |writer: u8| {
        let store = store.clone();
        tokio::spawn(async move {
            let mut done = 0;
            while done < 8 {
                let old = store.get(&key("counter", "n")).await.unwrap().unwrap();
                let increment = Write::put(key("counter", "n"), vec![old[0] + 1])
                    .expecting(Expect::Value(old.clone()));
                let log = Write::put(key("log", [old[0], writer]), "x");
                let outcome = store.commit(vec![increment, log]).await.unwrap();
                if outcome.is_committed() {
                    done += 1;
                }
            }
        })
    };
    for result in join_all((0..5).map(writer)).await {
        result.unwrap();
    }
    assert_eq!(
        store.get(&key("counter", "n")).await.unwrap().unwrap(),
        vec![40]
    );
    let log = sort_keys(&store, Scan::new(Keyspace::Documents, "log", 100)).await;
    assert_eq!(
        log.iter().map(|sort| sort[0]).collect::<Vec<_>>(),
        (0..40).collect::<Vec<_>>()
    );
}

pub async fn one_of_many_creators_wins(store: Store) {
    // The same value from each: a winner cannot be told by what the key holds.
    let create = |_| {
        store.commit(vec![
            Write::put(key("a", "1"), "same").expecting(Expect::Absent),
        ])
    };
    assert_eq!(
        join_all((0..16).map(create))
            .await
            .into_iter()
            .filter(|outcome| outcome.as_ref().unwrap().is_committed())
            .count(),
        1
    );
}

pub async fn batched_commits_see_each_other(store: Store) {
    let create = |sort: &str| vec![Write::put(key("a", sort), "x").expecting(Expect::Absent)];
    let outcomes = store
        .commit_many(vec![create("1"), create(""), create("1"), create("2")])
        .await;
    assert!(outcomes[1].is_err() && outcomes[3].as_ref().unwrap().is_committed());
    assert_ne!(outcomes[0].as_ref().unwrap(), outcomes[2].as_ref().unwrap());
}

pub async fn a_drained_queue_still_shows_a_late_low_key(store: Store) {
    let queue_key = |n: u8| Key::new(Keyspace::Queues, "live/0", [n]);
    let writer = {
        let store = store.clone();
        tokio::spawn(async move {
            for n in (1..=100).rev() {
                put_all(&store, [Write::put(queue_key(n), "x")]).await;
            }
        })
    };
    let mut seen = Vec::new();
    loop {
        let was_finished = writer.is_finished();
        let items = scan_all(&store, Scan::new(Keyspace::Queues, "live/0", 7)).await;
        seen.extend(items.iter().map(|item| item.key.sort[0]));
        store
            .delete_many(items.into_iter().map(|item| item.key).collect())
            .await
            .unwrap();
        if was_finished {
            break;
        }
        tokio::task::yield_now().await;
    }
    seen.sort_unstable();
    assert_eq!(seen, (1..=100).collect::<Vec<_>>());
}

pub async fn groups_cover_every_key_once(store: Store) {
    assert!(
        !store
            .split(Keyspace::Documents, 10)
            .await
            .unwrap()
            .groups
            .is_empty()
    );
    let mut random = StdRng::seed_from_u64(1);
    let mut keys: Vec<Key> = (0..1500_u32)
        .map(|n| {
            key(
                &if n < 700 {
                    "huge".into()
                } else {
                    format!("c{}", n % 90)
                },
                n.to_be_bytes(),
            )
        })
        .collect();
    let writes: Vec<_> = keys
        .iter()
        .map(|key| {
            Write::put(
                key.clone(),
                (0..400).map(|_| random.random()).collect::<Vec<u8>>(),
            )
        })
        .collect();
    put_all(&store, writes).await;
    let split = store.split(Keyspace::Documents, 200).await.unwrap();
    assert!(
        (4..=16).contains(&split.groups.len()),
        "{} groups",
        split.groups.len()
    );
    keys.extend([key("\0first", "1"), key("zzz", "1")]);
    put_all(
        &store,
        keys[1500..]
            .iter()
            .map(|key| Write::put(key.clone(), "later")),
    )
    .await;
    let mut found = Vec::new();
    for group in &split.groups {
        let mut cursor = None;
        loop {
            let page = store
                .scan_group(Keyspace::Documents, group, cursor.as_deref(), 64)
                .await
                .unwrap();
            found.extend(page.items.into_iter().map(|item| item.key));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
    }
    found.sort();
    keys.sort();
    assert_eq!(found, keys);
}

pub async fn clearing_empties_one_partition(store: Store) {
    for count in [3_u16, 2100] {
        let key = |partition: &str, number: u16| {
            Key::new(Keyspace::Queues, partition, number.to_be_bytes())
        };
        let keys = (0..count)
            .map(|number| key("a", number))
            .chain([key("a1", 0), key("a\0", 0)]);
        put_all(&store, keys.map(|key| Write::put(key, "x"))).await;
        store.clear(Keyspace::Queues, b"a").await.unwrap();
        put_all(&store, [Write::put(key("a", 1), "later")]).await;
        for (partition, left) in [("a", [0, 1]), ("a1", [0, 0]), ("a\0", [0, 0])] {
            assert_eq!(
                sort_keys(&store, Scan::new(Keyspace::Queues, partition, 100)).await,
                [left]
            );
        }
    }
}

#[tokio::test]
async fn rocksdb_takes_commits_that_share_a_sync_as_if_one_by_one() {
    let folder = tempfile::tempdir().unwrap();
    let rocks = casestore_storage::RocksStore::open(folder.path(), 1 << 24)
        .await
        .unwrap();
    let model = casestore_storage::MemoryKv::default();
    let mut random = StdRng::seed_from_u64(1);
    let keys: Vec<_> = [Keyspace::Cases, Keyspace::Queues]
        .into_iter()
        .flat_map(|keyspace| {
            [("a", "1"), ("a", "2"), ("a\0", "1")]
                .map(|(partition, sort)| Key::new(keyspace, partition, sort))
        })
        .collect();
    let mut commit = || -> Vec<Write> {
        let write = |key: &Key| {
            let value = Bytes::from(vec![random.random_range(0..2_u8)]);
            let expected = Bytes::from(vec![random.random_range(0..2_u8)]);
            let expect = [Expect::Anything, Expect::Absent, Expect::Value(expected)]
                [random.random_range(0..3)]
            .clone();
            let writes = [
                Write::put(key.clone(), value),
                Write::delete(key.clone()),
                Write::check(key.clone(), Expect::Anything),
            ];
            writes
                .get(random.random_range(0..9))
                .map(|write| write.clone().expecting(expect))
        };
        keys.iter().filter_map(write).collect()
    };
    for _ in 0..100 {
        let jobs: Vec<Vec<_>> = (0..3).map(|_| (0..4).map(|_| commit()).collect()).collect();
        let outcomes = join_all(
            jobs.iter()
                .map(|commits| rocks.commit_many(commits.clone())),
        )
        .await;
        for (writes, outcome) in jobs.concat().into_iter().zip(outcomes.concat()) {
            assert_eq!(outcome.unwrap(), model.commit(writes).await.unwrap());
        }
        for key in &keys {
            let scan = Scan::new(key.keyspace, key.partition.clone(), 10);
            assert_eq!(rocks.get(key).await.unwrap(), model.get(key).await.unwrap());
            assert_eq!(
                rocks.scan(&scan).await.unwrap().items,
                model.scan(&scan).await.unwrap().items
            );
        }
    }
}

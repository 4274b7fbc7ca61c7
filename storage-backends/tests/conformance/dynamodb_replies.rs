//! Replies that DynamoDB documents, and that the local server gives rarely or never.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use casestore_core::kv::{Expect, Key, Keyspace, KvStore, Write};
use casestore_test_support::{self as support, Call, Proxy, Reply};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::aws::{cancelled, dynamodb, error, inject_fault, operation};

fn key(sort: usize) -> Key {
    Key::new(Keyspace::Cases, "p", sort.to_string())
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn commits_that_share_a_key_never_conflict_with_each_other() {
    let in_flight = Arc::new(Mutex::new(HashSet::new()));
    let conflicts = Arc::new(AtomicUsize::new(0));
    let counted = conflicts.clone();
    let proxy = Proxy::new(&support::dynamodb(), move |call| {
        let in_flight = in_flight.clone();
        let conflicts = counted.clone();
        async move {
            let checked = call.json()["TransactItems"][0]["ConditionCheck"]["Key"].clone();
            if checked.is_object() && !in_flight.lock().insert(checked.to_string()) {
                conflicts.fetch_add(1, SeqCst);
                return cancelled("TransactionConflict");
            }
            sleep(Duration::from_millis(10)).await;
            let reply = call.forward().await;
            in_flight.lock().remove(&checked.to_string());
            reply
        }
    });
    let commit = |number: usize| {
        vec![
            Write::check(key(number % 2), Expect::Absent),
            Write::put(key(100 + number), "v"),
        ]
    };
    let outcomes = dynamodb(&proxy.url())
        .await
        .commit_many((0..48).map(commit).collect())
        .await;
    assert!(
        outcomes
            .into_iter()
            .all(|outcome| outcome.unwrap().is_committed())
    );
    assert_eq!(conflicts.load(SeqCst), 0);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_commit_that_times_out_is_tried_again_until_it_is_settled() {
    let attempts = AtomicUsize::new(0);
    let proxy = Proxy::new(&support::dynamodb(), move |call: Call| {
        let attempt =
            (operation(&call) == "TransactWriteItems").then(|| attempts.fetch_add(1, SeqCst));
        async move {
            match attempt {
                Some(0) => std::future::pending().await,
                Some(1 | 2) => error(400, "TransactionInProgressException"),
                _ => call.forward().await,
            }
        }
    });
    assert!(
        dynamodb(&proxy.url())
            .await
            .commit(vec![Write::put(key(1), "v")])
            .await
            .unwrap()
            .is_committed()
    );
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_batch_that_comes_one_item_at_a_time_is_not_given_up() {
    let proxy = Proxy::new(&support::dynamodb(), |call| async move {
        let is_batch = operation(&call) == "BatchGetItem";
        sleep(Duration::from_millis(if is_batch { 150 } else { 0 })).await;
        if is_batch {
            inject_fault(call, 2).await
        } else {
            call.forward().await
        }
    });
    let store = dynamodb(&proxy.url()).await;
    let keys = (0..40).map(key).collect::<Vec<_>>();
    assert!(
        store
            .commit(
                keys.iter()
                    .map(|key| Write::put(key.clone(), "v"))
                    .collect()
            )
            .await
            .is_ok()
    );
    assert!(
        store
            .get_many(&keys)
            .await
            .unwrap()
            .iter()
            .all(Option::is_some)
    );
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn segments_that_are_read_together_are_not_neighbours() {
    let proxy = Proxy::new(&support::dynamodb(), |call| async move {
        let reply = call.forward().await;
        let mut answer = reply.json();
        let Some(count) = answer.pointer_mut("/Table/ItemCount") else {
            return reply;
        };
        *count = 100_000.into();
        Reply::new(200, &answer)
    });
    let groups = dynamodb(&proxy.url())
        .await
        .split(Keyspace::Documents, 100)
        .await
        .unwrap()
        .groups;
    let segments: Vec<i32> = groups
        .iter()
        .map(|group| i32::from_be_bytes(*group.first_chunk().unwrap()))
        .collect();
    assert_eq!(
        segments.iter().copied().collect::<HashSet<_>>(),
        (0..1000).collect()
    );
    assert!(segments.windows(8).all(|together| {
        together[1..]
            .iter()
            .all(|other| (other - together[0]).abs() > 1)
    }));
}

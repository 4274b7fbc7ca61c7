//! DynamoDB and S3 on the local servers, and DynamoDB behind a proxy that does what they never do.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use casestore_core::{
    Actor, DocumentPatch, ListRequest, NewDocument, Options, Repository, Target,
    content::{ContentStore, LinkOptions, stream_of},
    kv::{Expect, Key, Keyspace, KvStore, Write},
};
use casestore_storage::*;
use casestore_test_support::{self as support, Call, Proxy, Reply};
use futures::{StreamExt, future::join_all, stream};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, from_value, json};

pub async fn dynamodb(endpoint: &str) -> DynamoStore {
    let store = DynamoStore::new(&from_value(support::dynamodb_settings(endpoint)).unwrap())
        .await
        .unwrap();
    assert!(
        store
            .check()
            .await
            .unwrap_err()
            .to_string()
            .contains("casestore init")
    );
    store.create_tables().await.unwrap();
    store
}

pub async fn s3(settings: Value) -> S3Store {
    let store = S3Store::new(&from_value(settings).unwrap()).await.unwrap();
    assert!(store.create_bucket().await.unwrap() && !store.create_bucket().await.unwrap());
    store
}

pub fn operation(call: &Call) -> &str {
    call.header("x-amz-target").rsplit('.').next().unwrap()
}

pub fn error(status: u16, code: &str) -> Reply {
    Reply::new(
        status,
        &json!({"__type": format!("com.amazonaws.dynamodb.v20120810#{code}"), "message": "injected"}),
    )
}

pub fn cancelled(reason: &str) -> Reply {
    Reply::new(
        400,
        &json!({"__type": "TransactionCanceledException", "Message": "injected", "CancellationReasons": [{"Code": reason}]}),
    )
}

/// Answers with the fault that `roll` picks for this operation, or else forwards the call.
pub async fn inject_fault(call: Call, roll: u32) -> Reply {
    let mut request = call.json();
    match (operation(&call), roll) {
        (_, 0) => error(400, "ProvisionedThroughputExceededException"),
        (_, 1) => error(500, "InternalServerError"),
        ("TransactWriteItems", 2) => cancelled("TransactionConflict"),
        ("TransactWriteItems", 3) => cancelled("ThrottlingError"),
        ("Query" | "Scan", 2..=5) if request["ExclusiveStartKey"].is_object() => Reply::new(
            200,
            &json!({"Items": [], "Count": 0, "LastEvaluatedKey": request["ExclusiveStartKey"]}),
        ),
        ("BatchWriteItem", 2..=5) => {
            Reply::new(200, &json!({"UnprocessedItems": request["RequestItems"]}))
        }
        ("BatchGetItem", 2..=5) => {
            let mut left = request["RequestItems"].clone();
            let (table, batch) = request["RequestItems"]
                .as_object_mut()
                .unwrap()
                .iter_mut()
                .next()
                .unwrap();
            left[table]["Keys"] = batch["Keys"].as_array_mut().unwrap().split_off(1).into();
            let mut answer = call.forward_with(request.to_string()).await.json();
            answer["UnprocessedKeys"] = left;
            Reply::new(200, &answer)
        }
        _ => call.forward().await,
    }
}

/// `inject_fault` for the whole suite.
pub static UNRELIABLE: LazyLock<Proxy> = LazyLock::new(|| {
    let random = Mutex::new(StdRng::seed_from_u64(1));
    let attempts = Mutex::new(HashMap::<String, u32>::new());
    Proxy::new(&support::dynamodb(), move |call| {
        let mut roll = random.lock().random_range(0..14);
        // Retries end after a time, so on a busy machine a long run of faults would outlast them.
        if operation(&call) == "BatchWriteItem" {
            let mut attempts = attempts.lock();
            let attempt = attempts.entry(call.json().to_string()).or_default();
            *attempt += 1;
            roll = if *attempt > 3 { u32::MAX } else { roll };
        }
        // A server error leaves a commit in doubt, which the suite's racing writers do not expect.
        let is_commit = matches!(operation(&call), "TransactWriteItems" | "PutItem");
        inject_fault(call, if is_commit && roll == 1 { 0 } else { roll })
    })
});

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn lost_replies_lose_and_duplicate_nothing() {
    let random = Mutex::new(StdRng::seed_from_u64(2));
    let lost = Arc::new(Mutex::new(0));
    let counted = lost.clone();
    let attempts = Mutex::new(HashMap::<String, u32>::new());
    let proxy = Proxy::new(&support::dynamodb(), move |call| {
        // Faults stop after four attempts, so that no commit runs out of retries.
        let attempt = call.json()["ClientRequestToken"]
            .as_str()
            .map_or(0, |token| {
                *attempts
                    .lock()
                    .entry(token.to_owned())
                    .and_modify(|count| *count += 1)
                    .or_default()
            });
        let roll = random
            .lock()
            .random_range(if attempt < 4 { 0..12 } else { 8..12 });
        let lost = counted.clone();
        async move {
            if operation(&call) != "TransactWriteItems" || roll < 4 {
                return inject_fault(call, roll).await;
            }
            // Without its token, DynamoDB takes a retry for a new commit, whose condition fails.
            let mut request = call.json();
            request
                .as_object_mut()
                .unwrap()
                .remove("ClientRequestToken");
            let reply = call.forward_with(request.to_string()).await;
            *lost.lock() += u32::from(roll < 8);
            if roll < 8 {
                error(503, "ServiceUnavailable")
            } else {
                reply
            }
        }
    });
    let repository = Repository::open(
        Arc::new(dynamodb(&proxy.url()).await),
        Arc::new(MemoryContent::default()),
        Options::default(),
    )
    .await
    .unwrap();
    let admin = Actor::admin("admin");
    let case = "X".parse().unwrap();
    let store = |number| {
        repository.store(
            &admin,
            &case,
            NewDocument::named(format!("{number}")),
            Some(stream_of("x")),
        )
    };
    let first = join_all((0..30).map(store))
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect::<Vec<_>>()
        .remove(0)
        .document;
    let patches: Vec<DocumentPatch> = (0..10)
        .map(|number| {
            serde_json::from_str(&format!(r#"{{"attributes":{{"a{number}":1}}}}"#)).unwrap()
        })
        .collect();
    let edits = patches
        .iter()
        .map(|patch| repository.edit(&admin, Target::new(&case, first.id), patch));
    for edit in join_all(edits).await {
        edit.unwrap();
    }

    let listed = repository
        .list(&admin, &case, &ListRequest::default())
        .await
        .unwrap()
        .documents()
        .unwrap();
    let edited = listed
        .iter()
        .find(|document| document.id == first.id)
        .unwrap();
    assert_eq!(
        (listed.len(), edited.revision, edited.attributes.len()),
        (30, 11, 10)
    );
    assert!(*lost.lock() > 10);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_plain_put_whose_reply_is_lost_recognises_its_first_attempt() {
    let replies_to_lose = Arc::new(Mutex::new(1));
    let left = replies_to_lose.clone();
    let proxy = Proxy::new(&support::dynamodb(), move |call| {
        let is_lost = operation(&call) == "PutItem" && std::mem::take(&mut *left.lock()) > 0;
        async move {
            let reply = call.forward().await;
            if is_lost {
                error(503, "ServiceUnavailable")
            } else {
                reply
            }
        }
    });
    let store = dynamodb(&proxy.url()).await;
    let key = Key::new(Keyspace::Documents, "case", "id");
    let first = Write::put(key.clone(), "first");
    assert!(store.commit(vec![first]).await.unwrap().is_committed());

    let replace = Write::put(key.clone(), "second").expecting(Expect::Value("first".into()));
    assert!(
        store
            .commit(vec![replace.clone()])
            .await
            .unwrap()
            .is_committed()
    );
    assert_eq!(*replies_to_lose.lock(), 0);
    assert!(!store.commit(vec![replace]).await.unwrap().is_committed());
    assert_eq!(store.get(&key).await.unwrap().unwrap(), "second");
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_failed_or_abandoned_upload_is_aborted() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let proxy = Proxy::new(&support::s3(), move |call| {
        let seen = seen.clone();
        async move {
            let reply = call.forward().await;
            seen.lock()
                .push(format!("{} {} {}", call.method, reply.status, call.uri));
            reply
        }
    });
    let store = s3(support::s3_settings(&proxy.url())).await;
    let count = |start: &str| {
        calls
            .lock()
            .iter()
            .filter(|call| call.starts_with(start) && call.contains("uploadId"))
            .count()
    };
    let until = async |start: &str, wanted| {
        while count(start) < wanted {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    let large = || stream_of(vec![0; 9_000_000]);
    assert!(
        store
            .put(
                "r/cut",
                large()
                    .chain(stream::iter([Err(casestore_core::Error::invalid("cut"))]))
                    .boxed()
            )
            .await
            .is_err()
    );
    assert_eq!(count("DELETE 204"), 1);
    tokio::select! {
        _ = store.put("r/left", large().chain(stream::pending()).boxed()) => panic!("an endless upload ended"),
        () = until("PUT 200", 2) => until("DELETE 204", 2).await,
    }
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_link_serves_the_object_without_credentials() {
    let store = s3(support::s3_settings(&support::s3())).await;
    store.put("r/a", stream_of("content")).await.unwrap();
    let options = LinkOptions {
        valid_for: std::time::Duration::from_secs(60),
        media_type: "text/csv".into(),
        disposition: "attachment".into(),
    };
    let link = store.link("r/a", &options).await.unwrap().unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client.get(&link).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/csv");
    assert_eq!(response.text().await.unwrap(), "content");
    assert_eq!(
        client
            .get(link.replace("/r/a", "/r/b"))
            .send()
            .await
            .unwrap()
            .status(),
        403
    );
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn encryption_settings_reach_both_kinds_of_upload() {
    let proxy = Proxy::new(&support::s3(), |call| async move {
        let asked = [
            call.header("x-amz-server-side-encryption"),
            call.header("x-amz-server-side-encryption-aws-kms-key-id"),
        ]
        .join(" ");
        Reply {
            status: 400,
            headers: Default::default(),
            body: format!("<Error><Code>Echo</Code><Message>{asked}</Message></Error>").into(),
        }
    });
    let mut settings = support::s3_settings(&proxy.url());
    settings["kms_key_id"] = "alias/records".into();
    let store = S3Store::new(&from_value(settings).unwrap()).await.unwrap();
    for size in [1, 9_000_000] {
        let error = store
            .put("r/a", stream_of(vec![0; size]))
            .await
            .unwrap_err();
        assert!(
            error.to_string().ends_with("aws:kms alias/records"),
            "{error}"
        );
    }
}

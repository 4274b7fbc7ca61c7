//! Counts what each operation asks of DynamoDB. docs/scaling.md quotes these figures.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use casestore_core::{content::stream_of, *};
use casestore_storage::MemoryContent;
use casestore_test_support::{self as support, Proxy};
use parking_lot::Mutex;
use serde_json::Value;

const ATTRIBUTES: &str = r#"{"type":"estimate","amount":1250.5,"loss_date":"2024-03-01","policy":"HO-3 448120","adjuster":"desk 14","region":"north"}"#;

/// For a document that is stored, read and indexed.
const MOST_WRITE_UNITS: usize = 18;

/// Requests, read units and write units.
type Cost = (usize, usize, usize);

fn size(item: &Value) -> usize {
    let value_size = |value: &Value| match value["B"].as_str() {
        Some(bytes) => STANDARD.decode(bytes).unwrap().len(),
        None => value["S"].as_str().unwrap().len(),
    };
    item.as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| name.len() + value_size(value))
        .sum()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// By AWS's rules: a read unit is 4 KB, a write unit 1 KB, and a transaction costs double. Every item
/// deleted or checked here is under 1 KB.
fn units(operation: &str, request: &Value, answer: &Value) -> (usize, usize) {
    let table = || {
        request["RequestItems"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
    };
    match operation {
        "GetItem" => (size(&answer["Item"]).div_ceil(4096).max(1), 0),
        "BatchGetItem" => (each(&table()["Keys"]).count(), 0),
        "Query" | "Scan" => (
            each(&answer["Items"])
                .map(size)
                .sum::<usize>()
                .div_ceil(4096)
                .max(1),
            0,
        ),
        "PutItem" => (0, size(&request["Item"]).div_ceil(1024)),
        "BatchWriteItem" => (0, each(table()).count()),
        "TransactWriteItems" => (
            0,
            each(&request["TransactItems"])
                .map(|item| 2 * size(&item["Put"]["Item"]).div_ceil(1024).max(1))
                .sum(),
        ),
        _ => (0, 0),
    }
}

/// Events that span two minutes cost a second row of the time index.
async fn skip_to_the_next_minute(clock: &Environment) {
    let seconds = 60 - clock.now().as_second().rem_euclid(60);
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds as u64)).await;
    tokio::time::resume();
}

/// The follower's reads and writes.
async fn follow(repository: &Repository) {
    let outbox = repository.outbox();
    let queued = outbox.read(&Queue::Live, 0, None, 100).await.unwrap();
    let entries: Vec<_> = queued.iter().map(|queued| queued.entry.clone()).collect();
    repository.index_source().current(&entries).await.unwrap();
    outbox.delete(&Queue::Live, &queued).await.unwrap();
}

/// Extraction's reads and writes.
async fn extract_text(repository: &Repository) {
    let outbox = repository.outbox();
    for queued in outbox.read(&Queue::Text, 0, None, 100).await.unwrap() {
        let entry = std::slice::from_ref(&queued.entry);
        let current = repository.index_source().current(entry).await.unwrap();
        if let [Current::Present(record)] = &current[..] {
            let mut text = Text::new(1, Vec::new(), "An estimate for the roof".into());
            text.made_by.filters = vec!["pdf 1".into()];
            let texts = repository.texts();
            let saved = texts.save(record, TextStatus::Done, None, &text, &Queue::Live);
            saved.await.unwrap();
        }
        outbox.delete(&Queue::Text, &[queued]).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn operations_cost_what_the_docs_say() {
    let total = Arc::new(Mutex::new(Cost::default()));
    let counted = total.clone();
    let proxy = Proxy::new(&support::dynamodb(), move |call| {
        let total = counted.clone();
        async move {
            let reply = call.forward().await;
            let (read, written) = units(
                call.header("x-amz-target").rsplit('.').next().unwrap(),
                &call.json(),
                &reply.json(),
            );
            let mut total = total.lock();
            *total = (total.0 + 1, total.1 + read, total.2 + written);
            reply
        }
    });
    let kv = Arc::new(crate::aws::dynamodb(&proxy.url()).await);
    let mut options = Options::default();
    options.queue_shards = Some(1);
    let clock = Environment::simulated("2030-01-01T00:00:00Z".parse().unwrap(), 1);
    options.environment = clock.clone();
    let repository = Repository::open(kv, Arc::new(MemoryContent::default()), options)
        .await
        .unwrap();
    let admin = Actor::admin("intake");
    let case = "CLM-2024-0001".parse().unwrap();
    let store = async |more: &str| {
        let new = serde_json::from_str(&format!(
            r#"{{"name":"estimate.pdf",{more}"attributes":{ATTRIBUTES}}}"#
        ))
        .unwrap();
        repository
            .store(&admin, &case, new, Some(stream_of("%PDF-1.7")))
            .await
            .unwrap()
            .document
    };
    let mut rows = Vec::new();
    let mut count = |name: &str| {
        let (requests, read, written) = std::mem::take(&mut *total.lock());
        if !name.is_empty() {
            rows.push(format!("| {name} | {requests} | {read} | {written} |"));
        }
    };
    // A process's first write also makes sure that no restore is under way.
    repository
        .edit_case(
            &admin,
            &"another".parse().unwrap(),
            None,
            &CasePatch::default(),
        )
        .await
        .unwrap();
    count("");
    let document = store("").await;
    count("Store a case's first document");
    store("").await;
    count("Store a document");
    store(r#""external_id":"FN-88213","#).await;
    count("Store one with an external ID");
    let writer = Actor::new("adjuster", Role::Writer, Vec::new());
    repository
        .store(
            &writer,
            &case,
            NewDocument::named("estimate.pdf"),
            Some(stream_of("%PDF-1.7")),
        )
        .await
        .unwrap();
    count("Store a document as a writer");
    for _ in 4..25 {
        store("").await;
    }
    count("");
    repository
        .list(&admin, &case, &ListRequest::default())
        .await
        .unwrap();
    count("List a case of 25");
    repository
        .document(&admin, &case, document.id)
        .await
        .unwrap();
    count("Fetch a record");
    repository
        .document_by_id(&admin, document.id)
        .await
        .unwrap();
    count("Fetch a record by its ID alone");
    repository.list_cases(&admin, "", 100, None).await.unwrap();
    count("List cases, when there are few");
    follow(&repository).await;
    count("Follow 25 changes in one case into one index");
    repository.event_log().catch_up().await.unwrap();
    skip_to_the_next_minute(&clock).await;
    for _ in 0..25 {
        store("").await;
    }
    count("");
    repository.event_log().catch_up().await.unwrap();
    count("Seal 25 events");
    let mut feed = casestore_core::FeedRequest::default();
    feed.from_now = true;
    repository.events(&admin, &feed).await.unwrap();
    count("Read the feed, when nothing is new");
    repository
        .edit(
            &admin,
            Target::new(&case, document.id),
            &serde_json::from_str(r#"{"name":"new.pdf"}"#).unwrap(),
        )
        .await
        .unwrap();
    count("Edit a record");
    repository
        .delete(&admin, Target::new(&case, document.id))
        .await
        .unwrap();
    count("Move one to the trash");
    repository
        .outbox()
        .read(&Queue::Ocr, 0, None, 100)
        .await
        .unwrap();
    count("Poll one shard of an idle queue");

    follow(&repository).await;
    extract_text(&repository).await;
    follow(&repository).await;
    repository.event_log().catch_up().await.unwrap();
    count("");
    skip_to_the_next_minute(&clock).await;
    for _ in 0..25 {
        store("").await;
    }
    follow(&repository).await;
    repository.event_log().catch_up().await.unwrap();
    extract_text(&repository).await;
    follow(&repository).await;
    let written = total.lock().2;
    assert!(written <= 25 * MOST_WRITE_UNITS, "{written}");
    count("Store 25, seal their events, extract their text, and follow both changes");

    let table = rows.join("\n");
    assert!(
        include_str!("../../../docs/scaling.md").contains(&table),
        "docs/scaling.md should say:\n{table}"
    );
}

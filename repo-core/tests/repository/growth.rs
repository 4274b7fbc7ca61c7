//! Work that must not grow faster than what it is asked for, counted in records read.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use casestore_core::{content::stream_of, kv::KvStore, *};
use serde_json::json;

use crate::world::*;

async fn import_versions(
    world: &World,
    versions: impl Iterator<Item = (usize, String)>,
) -> Vec<ItemOutcome> {
    let versions = versions.collect::<Vec<_>>();
    let mut outcomes = Vec::new();
    for chunk in versions.chunks(1000) {
        let item = |(label, _): &(usize, String)| json!({"case": "A", "file": true, "version": label.to_string(), "document": {"name": "a", "external_id": "1"}});
        let batch = json!({"items": chunk.iter().map(item).collect::<Vec<_>>()}).to_string();
        let ingest = world
            .repository
            .begin_batch(&admin(), json(&batch))
            .await
            .unwrap();
        for (number, (_, content)) in chunk.iter().enumerate() {
            ingest.attach(number, stream_of(content.clone())).await;
        }
        outcomes.extend(
            ingest
                .commit()
                .await
                .results
                .iter()
                .map(|result| result.outcome),
        );
    }
    outcomes
}

#[tokio::test(start_paused = true)]
async fn six_thousand_versions_are_imported_known_again_and_swept_in_linear_work() {
    const COUNT: usize = 6000;
    let world = World::in_memory().await;
    let versions = |step| {
        (1..=COUNT)
            .step_by(step)
            .map(|number| (2 * number, format!("version {number}")))
    };
    let outcomes = import_versions(&world, versions(1)).await;
    assert_eq!(
        outcomes
            .iter()
            .filter(|outcome| **outcome == ItemOutcome::VersionAdded)
            .count(),
        COUNT - 1
    );
    assert!(
        import_versions(&world, versions(7))
            .await
            .iter()
            .all(|outcome| *outcome == ItemOutcome::Unchanged)
    );
    for (label, content) in [
        (2, "other content"),
        (128, "other content"),
        (3, "a label that was never sent"),
    ] {
        assert_eq!(
            import_versions(&world, [(label, content.to_owned())].into_iter()).await,
            [ItemOutcome::Refused]
        );
    }

    let idempotency_record = world
        .kv
        .scan(&kv::Scan::new(kv::Keyspace::Cases, "a", 1).with_prefix(b"x"))
        .await
        .unwrap()
        .items
        .remove(0);
    assert!(
        idempotency_record.value[0] == 2 && idempotency_record.value.len() < 8000,
        "a release that cannot find the older labels must refuse it"
    );

    tokio::time::advance(Duration::from_secs(25 * 3600)).await;
    let (garbage, reads) = world
        .kv
        .count_reads(world.repository.collect_garbage(&admin(), false))
        .await;
    let garbage = garbage.unwrap();
    assert_eq!(
        (garbage.objects_seen, garbage.spared, garbage.unreferenced),
        (COUNT as u64, 0, 0)
    );
    assert!(reads < 2 * COUNT, "{reads}");
}

fn assert_hides(cursor: Option<&String>, secret: &str) {
    let bytes = URL_SAFE_NO_PAD
        .decode(cursor.map_or("", |cursor| cursor.trim_start_matches("s.")))
        .unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains(secret));
}

#[tokio::test]
async fn a_page_of_cases_ends_in_a_cursor_that_names_no_hidden_one() {
    let world = World::in_memory().await;
    let reader = Actor::new("reader", Role::Reader, Vec::new());
    let repository = &world.repository;
    let restricted = json(r#"{"groups":["legal"]}"#);
    for number in 0..25_000 {
        repository
            .edit_case(
                &admin(),
                &case(&format!("secret-{number}")),
                None,
                &restricted,
            )
            .await
            .unwrap();
    }
    for open in ["a", "z"] {
        world.put(open, "a").await;
    }
    let mut seen = Vec::new();
    let mut cursor = None;
    for _ in 0..3 {
        let (page, reads) = world
            .kv
            .count_reads(repository.list_cases(&reader, "", 100, cursor.as_deref()))
            .await;
        let page = page.unwrap();
        assert!(reads < 20_000, "{reads}");
        assert_hides(page.next.as_ref(), "secret");
        if let Some(next) = &page.next {
            let error = repository
                .list_cases(&reader, "s", 100, Some(next))
                .await
                .unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Invalid);
        }
        seen.extend(
            page.cases
                .into_iter()
                .map(|summary| summary.case.to_string()),
        );
        cursor = page.next;
    }
    assert_eq!((seen, cursor), (vec!["a".to_owned(), "z".to_owned()], None));
}

#[tokio::test(start_paused = true)]
async fn a_page_of_a_trail_whose_documents_are_all_hidden_ends_in_a_cursor() {
    let world = World::in_memory().await;
    let reader = Actor::new("reader", Role::Reader, Vec::new());
    let repository = &world.repository;
    let admin = admin();
    let from = case("A");
    world
        .put_records((0..1500).map(|_| ("A".to_owned(), r#"{"name":"a"}"#.to_owned())))
        .await;
    repository
        .edit_case(&admin, &case("B"), None, &json(r#"{"groups":["legal"]}"#))
        .await
        .unwrap();
    repository
        .begin_merge(&admin, &from, &case("B"))
        .await
        .unwrap();
    while world.jobs().advance().await.unwrap() {}
    let mut actions = Vec::new();
    let mut cursor = None;
    loop {
        let (page, reads) = world
            .kv
            .count_reads(repository.case_audit(&reader, &from, 50, cursor.as_deref()))
            .await;
        assert!(reads < 3000, "{reads}");
        let page = page.unwrap();
        actions.extend(page.events.iter().map(|event| event.action));
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(actions, [Action::Merged]);
}

#[tokio::test]
async fn a_follower_takes_large_records_a_few_at_a_time() {
    let world = World::in_memory().await;
    let large = json!({"name": "a", "attributes": {"notes": "-".repeat(120_000)}}).to_string();
    world
        .put_records((0..250).map(|_| ("A".to_owned(), large.clone())))
        .await;
    let entries = world.outbox_entries(&Queue::Live).await;
    assert_eq!(
        (
            entries.len(),
            world
                .repository
                .index_source()
                .current_page(&entries)
                .await
                .unwrap()
                .len()
        ),
        (250, 35)
    );
}

#[tokio::test]
async fn a_writers_batch_into_many_large_cases_is_stored_whole_in_several_rounds() {
    let world = World::in_memory().await;
    let writer = Actor::new("writer", Role::Writer, Vec::new());
    let repository = &world.repository;
    let large = json(&json!({"attributes": {"notes": "-".repeat(120_000)}}).to_string());
    let mut drafts = Vec::new();
    for id in (0..200).map(|number| case(&format!("C{number}"))) {
        repository
            .edit_case(&writer, &id, None, &large)
            .await
            .unwrap();
        drafts.push(
            repository
                .draft(&writer, &id, NewDocument::named("a"))
                .unwrap(),
        );
    }
    world.kv.read.lock().clear();
    let read_before_any_commit = async { assert_eq!(world.kv.read.lock().len(), 50) };
    assert!(
        world
            .kv
            .interrupt(repository.commit_many(drafts), read_before_any_commit)
            .await
            .iter()
            .all(Result::is_ok)
    );
}

//! A program that uses the names of an earlier release, which must still compile and work.

#![allow(deprecated)]

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use casestore_core::{
    Actor, Batch, CaseId, CaseIds, Current, Document, DumpLine, Intake, ItemOutcome,
    Lane::{self, Live},
    NewDocument, NewToken, Note, Options, Pace, QueuedNote, Repository, RipeFences, Role, Table,
    Text, TextStatus,
    content::stream_of,
};
use casestore_storage::{MemoryContent, MemoryKv};
use futures::TryStreamExt;

fn admin() -> Actor {
    Actor::admin("admin")
}

fn case(id: &str) -> CaseId {
    id.parse().unwrap()
}

/// On a shared store, so that leases are real.
async fn open() -> Repository {
    let mut options = Options::default();
    options.queue_shards = Some(1);
    let content = Arc::new(MemoryContent::default());
    Repository::open(Arc::new(MemoryKv::shared()), content, options)
        .await
        .unwrap()
}

async fn store(repository: &Repository) -> Document {
    let new = NewDocument::named("a.txt");
    let stored = repository
        .store(&admin(), &case("A"), new, Some(stream_of("hail")))
        .await;
    stored.unwrap().document
}

async fn notes(repository: &Repository, lane: &Lane) -> Vec<QueuedNote> {
    repository.notes(lane, 0, None, 10).await.unwrap()
}

#[tokio::test]
async fn notes_are_read_copied_and_deleted() {
    let repository = open().await;
    let watcher = repository.watch_lane(&Live);
    let document = store(&repository).await;
    assert!(watcher.has_changed().unwrap());
    assert_eq!(repository.queue_shards().await.unwrap(), 1);

    let queued = notes(&repository, &Live).await;
    let [of_case, note]: [Note; 2] = [0, 1].map(|position| queued[position].note.clone());
    assert_eq!((queued.len(), note.id, note.sequence), (2, document.id, 1));
    assert!(queued[0].queued_at() <= repository.environment().now());
    let newest = repository.newest_note(&Live, 0).await.unwrap().unwrap();
    assert_eq!(newest.place, queued[1].place);
    // A follower that knows only documents finds nothing behind a case's note.
    let current = repository.current(&[of_case, note]).await.unwrap();
    assert!(!matches!(current[0], Current::Present(_)));
    assert!(matches!(current[1], Current::Present(_)));

    let parked = Lane::Parked("generation".to_owned());
    repository.copy_notes(&parked, &queued).await.unwrap();
    repository.delete_notes(&Live, &queued).await.unwrap();
    assert!(notes(&repository, &Live).await.is_empty());
    assert_eq!(notes(&repository, &parked).await[0].place, queued[0].place);
    repository.clear_lane(&parked).await.unwrap();
    assert!(notes(&repository, &parked).await.is_empty());
}

#[tokio::test]
async fn a_row_is_updated_by_a_closure_that_keeps_state_in_a_task_of_its_own() {
    const COUNTS: Table = Table::new("counts");
    let repository = open().await;
    assert!(
        repository
            .write_rows(vec![COUNTS.put("a", &1).unwrap()])
            .await
            .unwrap()
    );

    // Spawned, to show that the future is still `Send`.
    let updater = repository.clone();
    let task = tokio::spawn(async move {
        let mut calls = 0;
        let add_one = |count: Option<u32>| {
            calls += 1;
            Ok(count.map(|count| count + 1))
        };
        let value = updater.update_row(&COUNTS, "a", add_one).await.unwrap();
        (value, calls)
    });
    assert_eq!(task.await.unwrap(), (Some(2), 1));

    let row = repository.row::<u32>(&COUNTS, "a").await.unwrap();
    assert_eq!(row.unwrap().value, 2);
    assert_eq!(
        repository
            .rows::<u32>(&COUNTS, None, 10)
            .await
            .unwrap()
            .len(),
        1
    );
    repository.clear_table(&COUNTS).await.unwrap();
    assert!(
        repository
            .all_rows::<u32>(&COUNTS)
            .await
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn a_lease_has_one_holder_until_it_is_released() {
    let repository = open().await;
    let minute = Duration::from_secs(60);
    assert!(repository.lease("work", "first", minute).await.unwrap());
    assert!(!repository.lease("work", "second", minute).await.unwrap());
    repository.release("work", "first").await.unwrap();
    assert!(repository.lease("work", "second", minute).await.unwrap());
}

#[tokio::test]
async fn a_merge_advances_and_its_fence_is_removed() {
    let repository = open().await;
    let document = store(&repository).await;
    repository
        .begin_merge(&admin(), &case("A"), &case("B"))
        .await
        .unwrap();
    let pace: &Pace = repository.pace();
    while repository.advance_merges().await.unwrap() {
        pace.give_way().await;
    }
    let moved = repository.document_by_id(&admin(), document.id).await;
    assert_eq!(moved.unwrap().case, case("B"));

    let ripe: RipeFences = repository.ripen_fences(async || Ok(true)).await.unwrap().0;
    assert!(!ripe.is_empty());
    repository.remove_fences(ripe).await.unwrap();
    let (ripe, has_more) = repository.ripen_fences(async || Ok(true)).await.unwrap();
    assert!(ripe.is_empty() && !has_more);
}

#[tokio::test]
async fn an_indexer_reads_records_and_saves_text() {
    let repository = open().await;
    let id = store(&repository).await.id;
    let key = repository.case_key(&case("A"));
    let addresses = [(key.clone(), id)];
    let groups = repository.plan_groups(100).await.unwrap().groups;
    let page = repository.read_group(&groups[0], None, 10).await.unwrap();
    assert_eq!(repository.are_current(&addresses).await.unwrap(), [true]);
    let case_groups = repository.case_groups(BTreeSet::from([key.clone()])).await;
    assert!(case_groups.unwrap().is_empty());

    // A bulk handle still sends its notes to the bulk lane.
    let text = Text::new(1, Vec::new(), "hail".to_owned());
    repository
        .bulk()
        .save_text(&page.records[0], TextStatus::Done, None, &text)
        .await
        .unwrap();
    assert_eq!(notes(&repository, &Lane::Bulk).await.len(), 1);
    let record = repository
        .records(&addresses)
        .await
        .unwrap()
        .remove(0)
        .unwrap();
    assert_eq!(repository.stored_text(&record).await.unwrap(), Some(text));

    repository.touch(&key, id, 10).await.unwrap();
    assert_eq!(repository.touch_case(&key, None).await.unwrap(), (1, None));
    let traced = repository.trace(id).await.unwrap();
    assert!(matches!(traced, Current::Present(record) if record.sequence() == 12));
}

#[tokio::test]
async fn tokens_and_sessions_name_their_owners() {
    let repository = open().await;
    let new = NewToken::new("portal", Role::Reader);
    let (secret, _) = repository.create_token(&admin(), new).await.unwrap();
    assert_eq!(
        repository.find_token(&secret).await.unwrap().unwrap().name,
        "portal"
    );
    assert!(
        repository
            .begin_token_session(&secret)
            .await
            .unwrap()
            .is_some()
    );

    let session = repository.begin_session(admin()).await.unwrap();
    assert_eq!(
        repository.find_session(&session).await.unwrap(),
        Some(admin())
    );
    repository.end_session(&session).await.unwrap();
    assert_eq!(repository.find_session(&session).await.unwrap(), None);
}

#[tokio::test]
async fn an_intake_is_dumped_and_restored() {
    let source = open().await;
    let admin = admin();
    let batch = r#"{"items":[{"case":"A","file":true,"document":{"name":"a.txt"}}]}"#;
    let batch: Batch = serde_json::from_str(batch).unwrap();
    let intake: Intake = source.begin_batch(&admin, batch).await.unwrap();
    intake.attach(0, stream_of("hail")).await;
    assert_eq!(
        intake.commit().await.results[0].outcome,
        ItemOutcome::Created
    );

    let copy = open().await;
    copy.begin_restore(&admin, "backup", CaseIds::default())
        .await
        .unwrap();
    let mut records = Vec::new();
    for line in source
        .dump(&admin)
        .await
        .unwrap()
        .try_concat()
        .await
        .unwrap()
    {
        match line {
            DumpLine::Record(record) => records.push(record),
            DumpLine::Content { object, .. } => {
                let body = source.dumped_object(&admin, &object).await.unwrap();
                copy.restore_object(&admin, &object, body).await.unwrap();
            }
            _ => {}
        }
    }
    copy.restore_records(&admin, records).await.unwrap();
    copy.finish_restore(&admin).await.unwrap();

    let report = copy.check(&admin, true, None).await.unwrap();
    assert_eq!((report.checked, report.faults.len()), (1, 0));
}

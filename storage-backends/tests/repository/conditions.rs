//! Whatever an operation checks is a condition of its commit. Each test changes it in between.

use casestore_core::{
    content::stream_of,
    kv::{Key, Keyspace, KvStore, Scan, Write},
    *,
};
use futures::{FutureExt, TryStreamExt, future::LocalBoxFuture};

use crate::world::*;

#[track_caller]
fn fails<T>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.map(drop).unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(cause),
        "{error}"
    );
}

async fn restrict(world: &World, id: &str) {
    world
        .repository
        .edit_case(&admin(), &case(id), None, &json(r#"{"groups":["legal"]}"#))
        .await
        .unwrap();
}

async fn send_item(repository: &Repository, actor: &Actor, item: &str) -> Result<()> {
    let intake = repository
        .begin_batch(actor, json(&format!(r#"{{"items":[{item}]}}"#)))
        .await?;
    let result = intake.commit().await.results.remove(0);
    match result.outcome {
        ItemOutcome::Gone | ItemOutcome::Refused => {
            Err(Error::not_found(result.problem.unwrap_or_default()))
        }
        _ => Ok(()),
    }
}

async fn records_of(world: &World) -> Vec<DumpedRecord> {
    let lines = world
        .repository
        .dump(&admin())
        .await
        .unwrap()
        .try_concat()
        .await
        .unwrap();
    lines
        .into_iter()
        .filter_map(|line| {
            if let DumpLine::Record(record) = line {
                Some(record)
            } else {
                None
            }
        })
        .collect()
}

#[tokio::test]
async fn no_write_lands_after_its_writer_has_lost_the_case() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let writer = &Actor::new("writer", Role::Writer, Vec::new());
    for number in 0..11 {
        let home = format!("C{number}");
        let document = world
            .try_put(&home, r#"{"name":"a","external_id":"1"}"#, "a")
            .await
            .unwrap()
            .document;
        let trashed = world.put(&home, "b").await;
        let outside = world.put("open", "c").await;
        repository.delete(&admin(), target(&trashed)).await.unwrap();
        let it = target(&document);
        let patch = json(r#"{"name":"b"}"#);
        let version = NewVersion::default();
        let item = |id: u32| {
            format!(r#"{{"case":"{home}","document":{{"name":"b","external_id":"{id}"}}}}"#)
        };
        let known = item(1);
        let new = item(2);
        let open = case("open");
        let work: LocalBoxFuture<'_, Result<()>> = match number {
            0 => repository
                .store(writer, it.case, NewDocument::named("b"), None)
                .map(|it| it.map(drop))
                .boxed_local(),
            1 => repository
                .edit(writer, it, &patch)
                .map(|it| it.map(drop))
                .boxed_local(),
            2 => repository
                .add_version(writer, it, &version, stream_of("b"))
                .map(|it| it.map(drop))
                .boxed_local(),
            3 => repository
                .check_out(writer, it, None)
                .map(|it| it.map(drop))
                .boxed_local(),
            4 => repository
                .hold_document(writer, it, "suit")
                .map(|it| it.map(drop))
                .boxed_local(),
            5 => repository
                .restore(writer, target(&trashed))
                .map(|it| it.map(drop))
                .boxed_local(),
            6 => repository
                .move_document(writer, it, &open)
                .map(|it| it.map(drop))
                .boxed_local(),
            7 => repository
                .move_document(writer, target(&outside), it.case)
                .map(|it| it.map(drop))
                .boxed_local(),
            8 => repository.retry_text(writer, it).boxed_local(),
            9 => send_item(repository, writer, &known).boxed_local(),
            _ => send_item(repository, writer, &new).boxed_local(),
        };
        let outcome = world.kv.interrupt(work, restrict(&world, &home)).await;
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            Err(ErrorKind::NotFound),
            "operation {number}"
        );
        assert_eq!(world.list(&home, "", "", 10).await, [document]);
    }
}

#[tokio::test]
async fn provenance_is_not_rewritten_after_a_hold() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let home = case("A");
    let item = |by: &str| {
        format!(r#"{{"case":"A","document":{{"name":"a","external_id":"1","created_by":"{by}"}}}}"#)
    };
    send_item(repository, &admin, &item("desk 1"))
        .await
        .unwrap();
    let hold = repository.hold_case(&admin, &home, "suit");
    fails(
        world
            .kv
            .interrupt(send_item(repository, &admin, &item("desk 2")), hold)
            .await,
        ErrorKind::NotFound,
        "hold",
    );
}

#[tokio::test]
async fn a_case_that_is_started_takes_the_groups_that_its_source_has_by_then() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    world.put("B", "b").await;
    let moved = world
        .kv
        .interrupt(
            repository.move_document(&admin, target(&document), &case("C")),
            restrict(&world, "A"),
        )
        .await;
    let merge = world
        .kv
        .interrupt(
            repository.begin_merge(&admin, &case("B"), &case("D")),
            restrict(&world, "B"),
        )
        .await;
    for started in [moved.unwrap().case, merge.unwrap().into] {
        assert_eq!(
            repository.case(&admin, &started).await.unwrap().groups,
            ["legal"]
        );
    }
}

#[tokio::test]
async fn a_document_does_not_follow_into_a_case_that_was_started_with_groups_now_out_of_date() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    let to = case("B");
    let (reached_first, release_first) = world.kv.hold_next_commit();
    let before_the_second_commit = async {
        reached_first.await.unwrap();
        let (reached, release) = world.kv.hold_next_commit();
        release_first.send(()).unwrap();
        reached.await.unwrap();
        restrict(&world, "A").await;
        release.send(()).unwrap();
    };
    let (moved, ()) = tokio::join!(
        repository.move_document(&admin, target(&document), &to),
        before_the_second_commit
    );
    fails(moved, ErrorKind::Conflict, "groups");
}

#[tokio::test]
async fn a_merge_does_not_begin_after_a_hold_or_into_a_circle() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(case);
    for id in ["A", "B", "C", "D"] {
        world.put(id, "a").await;
    }
    let others = async {
        repository.begin_merge(&admin, &b, &c).await.unwrap();
        repository.begin_merge(&admin, &c, &a).await.unwrap();
    };
    fails(
        world
            .kv
            .interrupt(repository.begin_merge(&admin, &a, &b), others)
            .await,
        ErrorKind::Conflict,
        "being merged",
    );
    let hold = repository.hold_case(&admin, &d, "suit");
    fails(
        world
            .kv
            .interrupt(repository.begin_merge(&admin, &d, &a), hold)
            .await,
        ErrorKind::Conflict,
        "legal hold",
    );
}

#[tokio::test]
async fn nothing_moves_once_a_merge_is_cancelled() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    repository
        .begin_merge(&admin, &document.case, &case("B"))
        .await
        .unwrap();
    world
        .kv
        .interrupt(
            repository.advance_merges(),
            repository.cancel_merge(&admin, &document.case),
        )
        .await
        .unwrap();
    assert_eq!(
        repository
            .merge(&admin, &document.case)
            .await
            .unwrap()
            .problem
            .unwrap(),
        "it was cancelled by admin"
    );
    assert!(!repository.advance_merges().await.unwrap());
    assert_eq!(world.list("A", "", "", 10).await, [document]);
}

#[tokio::test(start_paused = true)]
async fn a_circle_that_an_earlier_release_stored_ends_by_itself() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    for (from, into, second) in [("A", "B", 1), ("B", "C", 3), ("C", "A", 2)] {
        world.put(from, "a").await;
        let merge = serde_json::json!({"from": from, "into": into, "by": "admin", "moved": 0, "left": 0,
            "started_at": format!("2029-01-01T00:00:0{second}Z")});
        let job = serde_json::json!({"merge": merge, "shelf": "Current", "after": null, "has_moved": false});
        assert!(
            repository
                .write_rows(vec![
                    Table::new("merges")
                        .put(&from.to_lowercase(), &job)
                        .unwrap()
                ])
                .await
                .unwrap()
        );
    }
    for _ in 0..20 {
        repository.advance_merges().await.unwrap();
    }
    assert!(!repository.advance_merges().await.unwrap());
    assert!(
        repository
            .merge(&admin, &case("B"))
            .await
            .unwrap()
            .problem
            .unwrap()
            .contains("circle")
    );
    assert_eq!(world.list("B", "", "", 10).await.len(), 3);
}

#[tokio::test]
async fn a_merge_ends_though_uploads_keep_coming() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    world.put("A", "a").await;
    repository
        .begin_merge(&admin, &case("A"), &case("B"))
        .await
        .unwrap();
    for _ in 0..100 {
        world.put("A", "a").await;
        repository.advance_merges().await.unwrap();
    }
    assert!(
        repository
            .merge(&admin, &case("A"))
            .await
            .unwrap()
            .problem
            .unwrap()
            .contains("kept arriving")
    );
}

#[tokio::test]
async fn of_a_first_write_and_a_restore_only_one_begins() {
    let admin = admin();
    let begin = async |world: &World| {
        world
            .repository
            .begin_restore(&admin, "b", CaseIds::default())
            .await
    };
    let world = World::in_memory().await;
    fails(
        world.kv.interrupt(begin(&world), world.put("A", "a")).await,
        ErrorKind::Conflict,
        "not empty",
    );
    let world = World::in_memory().await;
    let put = world.try_put("A", r#"{"name":"a"}"#, "a");
    fails(
        world.kv.interrupt(put, begin(&world)).await,
        ErrorKind::Conflict,
        "restore",
    );
}

#[tokio::test]
async fn a_slow_step_of_a_restore_does_not_land_after_its_end() {
    let source = World::in_memory().await;
    let world = World::in_memory().await;
    let admin = admin();
    let document = source.put("A", "a").await;
    let repository = &world.repository;
    let records = records_of(&source).await;
    repository
        .begin_restore(&admin, "b", CaseIds::default())
        .await
        .unwrap();
    let another_run_and_then_a_move = async {
        repository
            .restore_records(&admin, records.clone())
            .await
            .unwrap();
        repository.finish_restore(&admin).await.unwrap();
        repository
            .move_document(&admin, target(&document), &case("B"))
            .await
            .unwrap();
    };
    let step = repository.restore_records(&admin, records.clone());
    fails(
        world.kv.interrupt(step, another_run_and_then_a_move).await,
        ErrorKind::Conflict,
        "no restore",
    );
    assert_eq!(world.list("A", "", "", 10).await, []);
}

#[tokio::test]
async fn finishing_a_restore_keeps_what_an_earlier_release_let_people_change_meanwhile() {
    let world = World::in_memory().await;
    let admin = admin();
    let repository = &world.repository;
    let document = world.put("A", "a").await;
    let records = records_of(&world).await;
    repository
        .move_document(&admin, target(&document), &case("B"))
        .await
        .unwrap();
    repository
        .hold_case(&admin, &document.case, "suit")
        .await
        .unwrap();
    assert!(
        repository
            .write_rows(vec![
                Table::new("repository").put("restoring", &"b").unwrap()
            ])
            .await
            .unwrap()
    );
    repository.restore_records(&admin, records).await.unwrap();
    assert_eq!(
        repository
            .case(&admin, &document.case)
            .await
            .unwrap()
            .holds
            .len(),
        1
    );
    assert_eq!(world.list("A", "", "", 10).await, []);
}

#[tokio::test]
async fn check_finds_a_record_that_is_stale_doubled_or_missing() {
    let world = World::in_memory().await;
    let admin = admin();
    let repository = &world.repository;
    let [stale, doubled, missing] = [
        world.put("A", "a").await,
        world.put("A", "b").await,
        world.put("A", "c").await,
    ];
    let old = world
        .kv
        .scan(&Scan::new(Keyspace::Documents, "a", 9))
        .await
        .unwrap()
        .items;
    repository
        .add_version(
            &admin,
            target(&stale),
            &NewVersion::default(),
            stream_of("new"),
        )
        .await
        .unwrap();
    repository
        .move_document(&admin, target(&doubled), &case("B"))
        .await
        .unwrap();
    assert!(
        repository
            .check(&admin, false, None)
            .await
            .unwrap()
            .faults
            .is_empty()
    );

    assert!(
        world
            .kv
            .commit(
                old.into_iter()
                    .map(|item| Write::put(item.key, item.value))
                    .collect()
            )
            .await
            .is_ok()
    );
    world
        .kv
        .delete_many(vec![Key::new(
            Keyspace::Documents,
            "a",
            missing.id.as_bytes(),
        )])
        .await
        .unwrap();
    let faults = repository.check(&admin, false, None).await.unwrap().faults;
    let problem = |of: &Document| {
        &faults
            .iter()
            .find(|fault| fault.id == of.id)
            .unwrap()
            .problem
    };
    assert_eq!(faults.len(), 3);
    fails(
        repository.document(&admin, &missing.case, missing.id).await,
        ErrorKind::NotFound,
        "no document",
    );
    assert_eq!(
        problem(&stale),
        "its record is in A at revision 1, but its history has it in A at revision 2"
    );
    assert_eq!(
        problem(&doubled),
        "its record is in A at revision 1, but its history has it in B at revision 2"
    );
    assert_eq!(
        problem(&missing),
        "its history has it in A at revision 1, but no record is there"
    );
}

#[tokio::test(start_paused = true)]
async fn a_version_that_comes_after_the_retention_is_not_disposed_of() {
    let world = World::in_memory().await;
    let admin = admin();
    let version = NewVersion::default();
    let repository = &world.repository;
    let document = world.put("A", "a").await;
    repository
        .edit(
            &admin,
            target(&document),
            &json(r#"{"retain_until":"2030-01-01"}"#),
        )
        .await
        .unwrap();
    tokio::time::advance(std::time::Duration::from_secs(2 * 24 * 3600)).await;
    let late = repository.add_version(&admin, target(&document), &version, stream_of("new"));
    fails(
        world
            .kv
            .interrupt(repository.dispose(&admin, target(&document)), late)
            .await,
        ErrorKind::Stale,
        "changed",
    );
    fails(
        repository.dispose(&admin, target(&document)).await,
        ErrorKind::Conflict,
        "after its retention ended",
    );
    let page = repository.disposals(&admin, 10, None).await.unwrap();
    assert_eq!((page.documents.len(), page.late_left_out), (0, 1));
}

#[tokio::test]
async fn a_restore_keeps_a_stale_record_that_is_its_documents_only_one() {
    let source = World::in_memory().await;
    let world = World::in_memory().await;
    let admin = admin();
    let document = source.put("A", "a").await;
    let stale = records_of(&source)
        .await
        .into_iter()
        .filter(DumpedRecord::is_document)
        .collect();
    source
        .repository
        .hold_document(&admin, target(&document), "suit")
        .await
        .unwrap();
    let others = records_of(&source)
        .await
        .into_iter()
        .filter(|record| !record.is_document())
        .collect();
    world
        .repository
        .begin_restore(&admin, "b", CaseIds::default())
        .await
        .unwrap();
    world
        .repository
        .restore_records(&admin, others)
        .await
        .unwrap();
    world
        .repository
        .restore_records(&admin, stale)
        .await
        .unwrap();
    assert_eq!(world.list("A", "", "", 10).await, [document]);
}

#[tokio::test]
async fn a_document_that_was_reindexed_halfway_into_the_trash_outranks_its_tombstone_when_restored()
{
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    let home = repository.case_key(&document.case);
    repository.delete(&admin, target(&document)).await.unwrap();
    repository
        .list_trash(&admin, &document.case, &ListRequest::default())
        .await
        .unwrap();
    let in_trash = world.kv.read.lock().pop().unwrap();
    assert!(in_trash.sort.ends_with(document.id.as_bytes()));

    // The delete's history entry shows, and its record lands only after the touch has looked for it.
    let record = world.kv.get(&in_trash).await.unwrap().unwrap();
    assert!(
        world
            .kv
            .commit(vec![Write::delete(in_trash.clone())])
            .await
            .unwrap()
            .is_committed()
    );
    let landing = world.kv.commit(vec![Write::put(in_trash, record)]);
    world
        .kv
        .interrupt(repository.touch(&home, document.id, 0), landing)
        .await
        .unwrap();
    repository.restore(&admin, target(&document)).await.unwrap();

    let mut tombstones = Vec::new();
    for shard in 0..repository.queue_shards().await.unwrap() {
        tombstones.extend(
            repository
                .notes(&Lane::Bulk, shard, None, 10)
                .await
                .unwrap(),
        );
    }
    let restored = repository
        .records(&[(home, document.id)])
        .await
        .unwrap()
        .remove(0)
        .unwrap();
    assert!(tombstones.len() == 1 && tombstones[0].note.gone);
    assert!(restored.sequence() > tombstones[0].note.sequence);
}

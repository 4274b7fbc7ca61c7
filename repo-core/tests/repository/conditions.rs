//! Whatever an operation checks is a condition of its commit. Each test changes it in between.

use casestore_core::{
    content::stream_of,
    kv::{KvStore, Write},
    *,
};
use futures::future::LocalBoxFuture;

use crate::world::*;

/// Gives operations with different results one type.
fn boxed<'a, T>(work: impl Future<Output = Result<T>> + 'a) -> LocalBoxFuture<'a, Result<()>> {
    Box::pin(async move {
        work.await?;
        Ok(())
    })
}

async fn send_item(repository: &Repository, actor: &Actor, item: &str) -> Result<()> {
    let ingest = repository
        .begin_batch(actor, json(&format!(r#"{{"items":[{item}]}}"#)))
        .await?;
    let result = ingest.commit().await.results.remove(0);
    match result.outcome {
        ItemOutcome::Gone | ItemOutcome::Refused => {
            Err(Error::not_found(result.problem.unwrap_or_default()))
        }
        _ => Ok(()),
    }
}

#[tokio::test]
async fn no_write_lands_after_its_writer_has_lost_the_case() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let writer = &Actor::new("writer", Role::Writer, Vec::new());
    for number in 0..11 {
        let case_id = format!("C{number}");
        let document = world
            .try_put(&case_id, r#"{"name":"a","external_id":"1"}"#, "a")
            .await
            .unwrap()
            .document;
        let trashed = world.put(&case_id, "b").await;
        let outside = world.put("open", "c").await;
        repository.delete(&admin(), target(&trashed)).await.unwrap();
        let inside = target(&document);
        let patch = json(r#"{"name":"b"}"#);
        let version = NewVersion::default();
        let item = |id: u32| {
            format!(r#"{{"case":"{case_id}","document":{{"name":"b","external_id":"{id}"}}}}"#)
        };
        let known = item(1);
        let new = item(2);
        let open = case("open");
        let work = match number {
            0 => boxed(repository.store(writer, inside.case, NewDocument::named("b"), None)),
            1 => boxed(repository.edit(writer, inside, &patch)),
            2 => boxed(repository.add_version(writer, inside, &version, stream_of("b"))),
            3 => boxed(repository.check_out(writer, inside, None)),
            4 => boxed(repository.hold_document(writer, inside, "suit")),
            5 => boxed(repository.restore(writer, target(&trashed))),
            6 => boxed(repository.move_document(writer, inside, &open)),
            7 => boxed(repository.move_document(writer, target(&outside), inside.case)),
            8 => boxed(repository.retry_text(writer, inside)),
            9 => boxed(send_item(repository, writer, &known)),
            _ => boxed(send_item(repository, writer, &new)),
        };
        let outcome = world.kv.interrupt(work, world.restrict(&case_id)).await;
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            Err(ErrorKind::NotFound),
            "operation {number}"
        );
        assert_eq!(world.list(&case_id, "", "", 10).await, [document]);
    }
}

#[tokio::test]
async fn provenance_is_not_rewritten_after_a_hold() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let case_id = case("A");
    let item = |by: &str| {
        format!(r#"{{"case":"A","document":{{"name":"a","external_id":"1","created_by":"{by}"}}}}"#)
    };
    send_item(repository, &admin, &item("desk 1"))
        .await
        .unwrap();
    let hold = repository.hold_case(&admin, &case_id, "suit");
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
            world.restrict("A"),
        )
        .await;
    let merge = world
        .kv
        .interrupt(
            repository.begin_merge(&admin, &case("B"), &case("D")),
            world.restrict("B"),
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
        world.restrict("A").await;
        release.send(()).unwrap();
    };
    let (moved, ()) = tokio::join!(
        repository.move_document(&admin, target(&document), &to),
        before_the_second_commit
    );
    fails(moved, ErrorKind::Conflict, "groups");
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
async fn a_document_that_was_reindexed_halfway_into_the_trash_outranks_its_tombstone_when_restored()
{
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    let case_key = repository.case_key(&document.case);
    repository.delete(&admin, target(&document)).await.unwrap();
    repository
        .list_trash(&admin, &document.case, &ListRequest::default())
        .await
        .unwrap();
    let in_trash = world.kv.read.lock().pop().unwrap();
    assert!(in_trash.sort.ends_with(document.id.as_bytes()));

    // The delete's history entry shows, and its record lands only after `reindex` has looked for it.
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
        .interrupt(
            repository.index_source().reindex(&case_key, document.id, 0),
            landing,
        )
        .await
        .unwrap();
    repository.restore(&admin, target(&document)).await.unwrap();

    let tombstones = world.outbox_entries(&Queue::Bulk).await;
    let restored = repository
        .index_source()
        .records(&[(case_key, document.id)])
        .await
        .unwrap()
        .remove(0)
        .unwrap();
    assert!(tombstones.len() == 1 && tombstones[0].gone);
    assert!(restored.sequence() > tombstones[0].sequence);
}

//! Sealing the events from before the log, through kills and other people's changes.

use casestore_core::kv::{Item, Keyspace, KvStore, Write};
use serde_json::Value;

use super::*;

/// The write that leaves a row as format 3 had it.
fn as_in_format_3(Item { key, value }: Item) -> Option<Write> {
    let without = |fields: &[&str]| {
        let mut json: Value = serde_json::from_slice(&value[1..]).unwrap();
        json.as_object_mut()
            .unwrap()
            .retain(|name, _| !fields.contains(&name.as_str()));
        Write::put(key.clone(), format!("\u{1}{json}"))
    };
    match (key.keyspace, key.sort[0]) {
        (Keyspace::History, b'r') => Some(without(&["proof"])),
        (Keyspace::History, b'd') | (Keyspace::Cases, b'a') => {
            Some(without(&["id", "state_hash", "access"]))
        }
        (Keyspace::History | Keyspace::Cases, b'v' | b'r') => Some(Write::delete(key)),
        (Keyspace::Control, _) if key.partition.starts_with(b"log") => Some(Write::delete(key)),
        (Keyspace::Control, _) if key.sort == b"identity" => {
            Some(Write::put(key, [b"\x03", &value[1..]].concat()))
        }
        _ => None,
    }
}

/// With more rows than one step takes. It gives how many events there were, and two of its documents.
async fn fill_in_format_3(world: &World) -> (usize, [Document; 2]) {
    let repository = &world.repository;
    world
        .put_records((0..520).map(|_| ("A".into(), r#"{"name":"a"}"#.into())))
        .await;
    let documents = [
        world.put("A", "first").await,
        world.put("A", "second").await,
    ];
    download(world, &documents[0]).await;
    edit(world, &documents[0], r#"{"name":"old"}"#).await;
    edit_case(world, "A", r#"{"title":"old"}"#).await;
    purge(world, &world.put("B", "gone").await).await;
    world.put("B", "merged").await;
    repository
        .begin_merge(&admin(), &case("B"), &case("A"))
        .await
        .unwrap();
    while world.jobs().advance().await.unwrap() {}
    repository.event_log().catch_up().await.unwrap();
    let events = repository.event_log().status().await.unwrap().events;

    let writes: Vec<_> = all_items(world)
        .await
        .into_iter()
        .filter_map(as_in_format_3)
        .collect();
    for writes in writes.chunks(100) {
        assert!(
            world
                .kv
                .commit(writes.to_vec())
                .await
                .unwrap()
                .is_committed()
        );
    }
    (events as usize, documents)
}

#[tokio::test]
async fn an_upgrade_that_is_killed_again_and_again_seals_each_old_event_once() {
    let mut world = World::shared().await;
    let (old_events, [edited, purged]) = fill_in_format_3(&world).await;
    let mut kills = 0;
    loop {
        *world.kv.commits_left.lock() = Some(1 + kills);
        let open = Repository::open(world.kv.clone(), world.content.clone(), Options::default());
        world.repository = open.await.unwrap();
        if world.repository.event_log().seal_everything().await.is_ok() {
            break;
        }
        *world.kv.commits_left.lock() = None;
        kills += 1;
        if kills == 1 {
            edit(&world, &edited, r#"{"name":"new"}"#).await;
            edit_case(&world, "A", r#"{"title":"new"}"#).await;
            purge(&world, &purged).await;
            let audit = world
                .repository
                .audit(&admin(), &AuditRequest::default())
                .await
                .unwrap();
            assert!(audit.warnings[0].contains("still being sealed"));
        }
    }
    *world.kv.commits_left.lock() = None;
    assert!(kills > 3, "{kills}");

    while world.jobs().advance().await.unwrap() {}
    let jobs = world.jobs().list(&admin(), 10, None).await.unwrap().jobs;
    assert!(
        jobs.iter()
            .any(|job| job.kind == JobKind::Upgrade && job.state == JobState::Done)
    );
    let repository = &world.repository;
    assert_eq!(faults(repository, None).await, [""; 0]);
    let mut request = FeedRequest::default();
    request.limit = 1000;
    let events = repository.events(&admin(), &request).await.unwrap().events;
    let (old, new): (Vec<_>, Vec<_>) = events.into_iter().partition(|event| event.before_log);
    assert_eq!((old.len(), new.len()), (old_events, 4));
    assert!(old.is_sorted_by_key(|event| event.at));

    let at = async |revision| {
        repository
            .document_as_of(&admin(), &case("A"), edited.id, AsOf::Revision(revision))
            .await
    };
    fails(at(1).await, ErrorKind::NotFound, "not kept");
    assert_eq!(at(2).await.unwrap().name, "old");
}

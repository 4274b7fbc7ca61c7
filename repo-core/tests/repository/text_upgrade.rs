//! The job that queues outdated text, with no filters to take it.

use std::time::Duration;

use casestore_core::*;

use crate::world::*;

fn readers() -> Vec<String> {
    vec!["text 2".to_owned()]
}

async fn put_with_text(world: &World, filter: &str) -> Document {
    let repository = &world.repository;
    let document = world.put("A", "a.txt").await;
    let Current::Present(record) = repository.index_source().trace(document.id).await.unwrap()
    else {
        panic!()
    };
    let mut text = Text::new(1, Vec::new(), "words".to_owned());
    text.made_by.filters.push(filter.to_owned());
    let texts = repository.texts();
    texts
        .save(&record, TextStatus::Done, None, &text, &Queue::Live)
        .await
        .unwrap();
    document
}

/// How many documents are queued once the job has gone as far as it can for now.
async fn queued(world: &World) -> usize {
    for _ in 0..5 {
        world.jobs().advance().await.unwrap();
    }
    world.outbox_entries(&Queue::BulkText).await.len()
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_its_rate_and_for_the_workers() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    for _ in 0..60 {
        put_with_text(&world, "text 1").await;
    }
    let drain = || repository.outbox().clear(&Queue::BulkText);
    let job = repository
        .begin_text_upgrade(&admin(), readers(), Some(1), false)
        .await
        .unwrap();
    assert_eq!(queued(&world).await, 25);

    drain().await.unwrap();
    tokio::time::advance(Duration::from_secs(20)).await;
    assert_eq!(queued(&world).await, 0);
    tokio::time::advance(Duration::from_secs(5)).await;
    assert_eq!(queued(&world).await, 25);

    tokio::time::advance(Duration::from_secs(3600)).await;
    assert_eq!(queued(&world).await, 25);
    drain().await.unwrap();
    assert_eq!(queued(&world).await, 10);
    tokio::time::advance(Duration::from_secs(10)).await;
    queued(&world).await;
    let job = world.jobs().job(&admin(), &job.id).await.unwrap();
    assert_eq!((job.state, job.done), (JobState::Done, 60));
}

#[tokio::test]
async fn it_leaves_current_and_supplied_text_and_the_trash_is_seen_to_when_restored() {
    let world = World::new().await;
    let repository = &world.repository;
    let outdated = put_with_text(&world, "text 1").await;
    put_with_text(&world, "text 2").await;
    let supplied = put_with_text(&world, "text 1").await;
    repository
        .supply_text(&admin(), target(&supplied), None, "own".to_owned())
        .await
        .unwrap();
    let trashed = put_with_text(&world, "text 1").await;
    repository.delete(&admin(), target(&trashed)).await.unwrap();

    let writer = Actor::new("writer", Role::Writer, vec![]);
    let refused = repository
        .begin_text_upgrade(&writer, readers(), None, false)
        .await;
    fails(refused, ErrorKind::Forbidden, "admin");
    repository
        .begin_text_upgrade(&admin(), readers(), None, false)
        .await
        .unwrap();
    while world.jobs().advance().await.unwrap() {}
    let ids = async || {
        let entries = world.outbox_entries(&Queue::BulkText).await;
        entries.iter().map(|entry| entry.id).collect::<Vec<_>>()
    };
    assert_eq!(ids().await, [outdated.id]);
    repository
        .restore(&admin(), target(&trashed))
        .await
        .unwrap();
    assert!(ids().await.contains(&trashed.id));
}

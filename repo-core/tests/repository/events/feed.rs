//! The feed.

use std::{collections::HashSet, time::Duration};

use casestore_core::kv::{Keyspace, KvStore, Scan, Write};

use super::*;

#[tokio::test]
async fn the_feed_has_every_change_and_access_once_and_in_order() {
    let world = World::new().await;
    let repository = &world.repository;
    let mut cursor = None;
    assert!(follow(repository, &admin(), &mut cursor).await.is_empty());

    let document = world.put("A", "a").await;
    edit(&world, &document, r#"{"name":"b"}"#).await;
    let download = repository
        .download(&admin(), &document.case, document.id, None)
        .await
        .unwrap();
    repository
        .record_access(&clerk(), &download, AccessKind::View)
        .await
        .unwrap();
    let first = follow(repository, &admin(), &mut cursor).await;
    assert_eq!(actions(&first), ["created", "edited", "downloaded"]);
    assert_eq!(first[2].access, Some(AccessKind::View));

    edit_case(&world, "B", "{}").await;
    let moved = repository
        .move_document(&admin(), target(&document), &case("B"))
        .await
        .unwrap();
    purge(&world, &moved).await;
    let second = follow(repository, &admin(), &mut cursor).await;
    assert_eq!(actions(&second), ["created", "moved", "deleted", "purged"]);
    assert!(follow(repository, &admin(), &mut cursor).await.is_empty());

    let all = follow(repository, &admin(), &mut None).await;
    assert_eq!(all, [first, second].concat());
    assert_eq!(
        all.iter()
            .flat_map(|event| event.id)
            .collect::<HashSet<_>>()
            .len(),
        7
    );
}

#[tokio::test]
async fn a_commit_that_lands_late_is_not_skipped() {
    let world = World::new().await;
    world.put("A", "first").await;
    let mut cursor = None;
    let overtake = async {
        world.put("A", "quick").await;
        assert_eq!(
            follow(&world.repository, &admin(), &mut cursor).await.len(),
            2
        );
    };
    let slow = world.kv.interrupt(world.put("A", "slow"), overtake).await;
    let events = follow(&world.repository, &admin(), &mut cursor).await;
    assert_eq!(
        events
            .iter()
            .map(|event| event.document)
            .collect::<Vec<_>>(),
        [Some(slow.id)]
    );
}

#[tokio::test]
async fn a_sealer_that_dies_at_any_commit_repeats_nothing() {
    for commits in 0..3 {
        let world = World::new().await;
        world
            .put_records((0..500).map(|_| ("A".into(), r#"{"name":"a"}"#.into())))
            .await;
        *world.kv.commits_left.lock() = Some(commits);
        let outcome = world.repository.event_log().catch_up().await;
        assert_eq!(outcome.is_ok(), commits == 2);
        *world.kv.commits_left.lock() = None;

        let other_node =
            Repository::open(world.kv.clone(), world.content.clone(), Options::default());
        let other_node = other_node.await.unwrap();
        world.put("A", "last").await;
        other_node.event_log().catch_up().await.unwrap();
        assert_eq!(other_node.event_log().status().await.unwrap().events, 501);
        assert_eq!(faults(&other_node, None).await, [""; 0]);
    }
}

#[tokio::test]
async fn an_entry_that_comes_back_to_a_remote_queue_is_not_sealed_again() {
    let world = World::shared().await;
    world.put("A", "a").await;
    let mut entries = Vec::new();
    for shard in 0..4 {
        let scan = Scan::new(Keyspace::Queues, format!("events/{shard}"), 10);
        entries.extend(world.kv.scan(&scan).await.unwrap().items);
    }
    let entry = entries.pop().unwrap();
    let mut cursor = None;
    for name in ["b", "c"] {
        follow(&world.repository, &admin(), &mut cursor).await;
        world.put("A", name).await;
    }
    let _ = world
        .kv
        .commit(vec![Write::put(entry.key, entry.value)])
        .await
        .unwrap();
    assert_eq!(
        follow(&world.repository, &admin(), &mut cursor).await.len(),
        1
    );
}

#[tokio::test]
async fn a_caller_gets_only_what_they_may_see() {
    let world = World::new().await;
    let repository = &world.repository;
    world.restrict("SECRET").await;
    let from_secret = world.put("SECRET", "a").await;
    world.put("SECRET", "b").await;
    world
        .try_put("OPEN", r#"{"name":"c","groups":["legal"]}"#, "c")
        .await
        .unwrap();
    let open = world.put("OPEN", "d").await;
    let gone = world.put("OPEN", "e").await;
    repository
        .move_document(&admin(), target(&gone), &case("SECRET"))
        .await
        .unwrap();
    repository
        .move_document(&admin(), target(&from_secret), &case("OPEN"))
        .await
        .unwrap();
    repository
        .create_token(&admin(), NewToken::new("desk", Role::Reader))
        .await
        .unwrap();

    let events = follow(repository, &clerk(), &mut None).await;
    let seen: Vec<_> = events
        .iter()
        .map(|event| (event.action, event.document.unwrap()))
        .collect();
    assert_eq!(
        seen,
        [(Action::Created, open.id), (Action::Moved, from_secret.id)]
    );
    assert!(!format!("{events:?}").contains("SECRET"));

    let lawyer = Actor::new("lawyer", Role::Reader, vec!["legal".to_owned()]);
    assert_eq!(follow(repository, &lawyer, &mut None).await.len(), 8);
    assert_eq!(follow(repository, &admin(), &mut None).await.len(), 9);
}

#[tokio::test(start_paused = true)]
async fn a_caller_waits_for_the_next_event_that_they_may_see() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    world.put("OPEN", "earlier").await;
    let mut request = FeedRequest::default();
    request.from_now = true;
    request.wait = Duration::from_secs(30);
    let write = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        world.restrict("SECRET").await;
        tokio::time::sleep(Duration::from_secs(3)).await;
        world.put("OPEN", "later").await
    };
    let clerk = clerk();
    let (feed, later) = tokio::join!(repository.events(&clerk, &request), write);
    let feed = feed.unwrap();
    assert_eq!(
        feed.events
            .iter()
            .map(|event| event.document)
            .collect::<Vec<_>>(),
        [Some(later.id)]
    );

    request.cursor = Some(feed.next);
    assert!(
        repository
            .events(&clerk, &request)
            .await
            .unwrap()
            .events
            .is_empty()
    );
    request.wait = Duration::from_secs(61);
    fails(
        repository.events(&clerk, &request).await,
        ErrorKind::Invalid,
        "60 seconds",
    );
    request.wait = Duration::ZERO;
    let other = World::new().await;
    fails(
        other.repository.events(&clerk, &request).await,
        ErrorKind::Invalid,
        "not from this repository",
    );
}

#[tokio::test]
async fn an_erasure_that_a_hidden_document_stops_does_not_name_it() {
    let world = World::new().await;
    let repository = &world.repository;
    // The job finds what lies past the first page, and the request what lies on it.
    for (name, others) in [("A", 0), ("B", 250)] {
        world
            .put_records((0..others).map(|_| (name.into(), r#"{"name":"a"}"#.into())))
            .await;
        let hidden = world
            .try_put(name, r#"{"name":"a","groups":["legal"]}"#, "a")
            .await
            .unwrap()
            .document;
        let hold = NewHold::new("fraud", None);
        repository
            .place_document_hold(&admin(), target(&hidden), &hold)
            .await
            .unwrap();
        assert_eq!(
            repository
                .begin_erasure(&admin(), &case(name))
                .await
                .is_ok(),
            others > 0
        );
        while world.jobs().advance().await.unwrap() {}

        let events = follow(repository, &clerk(), &mut None).await;
        let last = format!("{:?}", events.last().unwrap());
        assert!(
            last.contains("DeletionRefused") || last.contains("ErasureStopped"),
            "{last}"
        );
        assert!(
            !last.contains("fraud") && !last.contains(&hidden.id.to_string()),
            "{last}"
        );
    }
}

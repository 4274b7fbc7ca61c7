//! Rebuilds: beside live changes, through crashes and pauses, and on a schedule.

use std::time::Duration;

use casestore_crawler::{CrawlKind, CrawlState};
use tokio::time::sleep;

use crate::support::world::*;

async fn loaded(seed: u64, count: usize) -> (World, Node) {
    let world = World::new(seed);
    let node = world.node().await;
    node.load(count).await;
    node.indexes.wait(None).await.unwrap();
    world.faults.plan().scan_latency = Duration::from_millis(500);
    (world, node)
}

async fn generation(node: &Node) -> String {
    node.indexes.serving("default").await.unwrap().unwrap().name
}

#[tokio::test(start_paused = true)]
async fn search_has_no_gap_during_a_rebuild() {
    let (world, node) = loaded(1, 300).await;
    let old = generation(&node).await;
    let id = node.rebuild().await;
    let mut stored = 300;
    while node.crawl(&id).await.state == CrawlState::Running {
        node.put("live", "{}").await;
        stored += 1;
        node.indexes.wait(None).await.unwrap();
        assert_eq!(node.total("").await, stored);
    }
    assert!(stored > 310);
    assert_eq!(node.total("").await, stored);
    assert_ne!(generation(&node).await, old);
    eventually("the old generation is removed", async || {
        !world.engine.is_usable(&old).await.unwrap()
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_killed_rebuild_resumes_and_loses_only_the_groups_in_progress() {
    let (world, node) = loaded(2, 1000).await;
    let id = node.rebuild().await;
    eventually("half is done", async || {
        node.crawl(&id).await.groups_done >= 50
    })
    .await;
    let progress = node.crawler.crawl(&admin(), &id).await.unwrap();
    assert!(
        progress.groups_in_hand.len() == 6
            && progress
                .seconds_left
                .is_some_and(|left| (3..=6).contains(&left)),
        "{progress:?}"
    );
    drop(node);
    let node = world.node().await;
    let crawl = node.finish(&id).await;
    assert_eq!(crawl.state, CrawlState::Done);
    assert_eq!(crawl.documents, 1000);
    assert_eq!(node.total("").await, 1000);
    assert!(world.faults.plan().documents_scanned <= 1000 + 6 * 10);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_has_grown_hands_its_remainder_on() {
    let (world, mut node) = loaded(3, 0).await;
    world.faults.plan().read_latency = Duration::from_millis(1);
    let id = node.rebuild().await;
    eventually("it is planned", async || {
        node.crawl(&id).await.plan.is_some()
    })
    .await;
    node.stop().await;
    node.load(130).await;
    node.start();
    let crawl = node.finish(&id).await;
    assert_eq!(crawl.groups, 4 + 1, "four of documents, and one of cases");
    assert_eq!(crawl.documents, 130);
}

#[tokio::test(start_paused = true)]
async fn the_old_index_serves_on_after_a_pause_a_cancel_or_a_failure() {
    let (world, node) = loaded(4, 300).await;
    let old = generation(&node).await;
    let id = node.rebuild().await;
    eventually("it is under way", async || {
        node.crawl(&id).await.groups_done > 0
    })
    .await;
    node.crawler.set_paused(&admin(), &id, true).await.unwrap();
    // The groups in hand save what they have done.
    sleep(Duration::from_secs(10)).await;
    let done = node.crawl(&id).await.groups_done;
    sleep(Duration::from_secs(60)).await;
    assert_eq!(node.crawl(&id).await.groups_done, done);
    node.crawler.cancel(&admin(), &id).await.unwrap();

    world.faults.plan().scans_are_damaged = true;
    let failed = node.finish(&node.rebuild().await).await;
    assert_eq!(failed.state, CrawlState::Failed);
    assert_eq!(failed.problem.as_deref(), Some("injected damage"));
    assert_eq!(generation(&node).await, old);
    assert_eq!(node.total("").await, 300);
    assert_eq!(node.indexes.generations().await.unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_pause_loses_no_progress_and_does_not_count_as_work() {
    let mut world = World::new(41);
    world.settings.group_size = 100_000;
    let node = world.node().await;
    node.load(2000).await;
    node.indexes.wait(None).await.unwrap();
    world.faults.plan().scan_latency = Duration::from_secs(5);
    world.faults.plan().documents_scanned = 0;
    let id = node.rebuild().await;
    eventually("a page is read", async || {
        world.faults.plan().documents_scanned > 0
    })
    .await;

    node.crawler.set_paused(&admin(), &id, true).await.unwrap();
    sleep(Duration::from_secs(3600)).await;
    let paused = node.crawler.crawl(&admin(), &id).await.unwrap();
    assert!((1..2000).contains(&paused.documents_read), "{paused:?}");
    assert_eq!(paused.crawl.documents, 0, "none is in a finished group");
    assert_eq!(paused.crawl.groups, 2, "one of documents, and one of cases");
    node.crawler.set_paused(&admin(), &id, false).await.unwrap();

    assert_eq!(node.finish(&id).await.documents, 2000);
    assert_eq!(world.faults.plan().documents_scanned, 2000);
    let status = node.crawler.crawl(&admin(), &id).await.unwrap();
    assert!(status.documents_per_second > 2000.0 / 120.0, "{status:?}");
}

#[tokio::test(start_paused = true)]
async fn a_change_that_waits_for_a_paused_index_is_not_called_missing() {
    let (_world, node) = loaded(42, 10).await;
    node.indexes
        .set_paused(&admin(), "default", true)
        .await
        .unwrap();
    node.put("new", "{}").await;
    let verify = node
        .crawler
        .verify(&admin(), "default", false)
        .await
        .unwrap();
    let findings = node.finish(&verify.crawl.id).await.findings;
    assert_eq!(
        (findings.missing, findings.waiting),
        (0, 2),
        "the document and its new case"
    );
}

#[tokio::test(start_paused = true)]
async fn a_document_deleted_after_the_crawler_read_it_stays_deleted() {
    let (world, node) = loaded(5, 0).await;
    let document = node.put("x", "{}").await;
    world.faults.plan().scan_latency = Duration::from_secs(100);
    let id = node.rebuild().await;
    eventually("the crawler has read it", async || {
        world.faults.plan().documents_scanned == 1
    })
    .await;
    node.repository
        .delete(&admin(), target(&document))
        .await
        .unwrap();
    assert_eq!(node.finish(&id).await.documents, 1);
    assert_eq!(node.total("").await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_runs_once_across_nodes() {
    let mut world = World::new(6);
    world.settings.schedule =
        json(r#"[{"job":"verify","cron":"*/2 * * * *"},{"job":"rebuild","cron":"3 0 * * SUN"}]"#);
    let nodes = [world.node().await, world.node().await, world.node().await];
    sleep(Duration::from_secs(6 * 60)).await;
    let mut started = Vec::new();
    for status in nodes[0].status().await.crawls {
        let minute = status.crawl.started_at.strftime("%M").to_string();
        started.push((status.crawl.kind, minute));
    }
    let rebuild = CrawlKind::Rebuild;
    let verify = CrawlKind::Verify;
    assert_eq!(
        started,
        [
            (verify, "06"),
            (verify, "04"),
            (rebuild, "03"),
            (verify, "02"),
            (rebuild, "00")
        ]
        .map(|(kind, minute)| (kind, minute.to_owned()))
    );
    let members = nodes[0].indexes.nodes().await.unwrap();
    let most_shards = members.iter().map(|node| node.shards.len()).max();
    assert_eq!(most_shards, Some(2));
}

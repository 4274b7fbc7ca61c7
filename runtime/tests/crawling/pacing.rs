//! The throttle, and how crawls, imports and live changes share a node.

use std::time::Duration;

use tokio::time::sleep;

use crate::support::world::*;

#[tokio::test(start_paused = true)]
async fn the_delay_follows_latency_smoothly_and_never_holds_a_live_change() {
    let mut world = World::new(1);
    world.settings.throttle.max_delay_ms = 5000;
    let node = world.node().await;
    node.load(1500).await;
    world.faults.plan().scan_latency = Duration::from_secs(1);
    node.rebuild().await;
    let watch = async |latency| {
        world.faults.plan().read_latency = Duration::from_millis(latency);
        let mut delays = vec![node.repository.throttle().delay().as_millis()];
        for _ in 0..120 {
            sleep(Duration::from_millis(50)).await;
            delays.push(node.repository.throttle().delay().as_millis());
        }
        delays.dedup();
        delays
    };
    assert_eq!(watch(15).await, [0]);
    let rising = watch(220).await;
    assert!(
        rising.is_sorted() && rising.len() > 6 && (1990..=2020).contains(&rising[rising.len() - 1]),
        "{rising:?}"
    );

    node.put("live", "{}").await;
    let waited = eventually("it is searchable", async || node.total("live").await == 1).await;
    assert!(waited < node.repository.throttle().delay(), "{waited:?}");

    let falling = watch(5).await;
    assert!(
        falling[1..].is_sorted_by(|a, b| a > b) && falling.len() > 6 && falling.ends_with(&[0]),
        "{falling:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_live_change_does_not_wait_behind_an_import() {
    let world = World::new(2);
    let node = world.node().await;
    world.faults.plan().entry_latency = Duration::from_millis(2);
    node.load(4000).await;
    sleep(Duration::from_secs(1)).await;
    node.put("live", "{}").await;
    let waited = eventually("it is searchable", async || node.total("live").await == 1).await;
    assert!(waited < Duration::from_secs(1));
    assert!(node.total("loaded").await < 4000);
}

#[tokio::test(start_paused = true)]
async fn a_small_crawl_finishes_promptly_beside_a_huge_slow_one() {
    let world = World::new(3);
    let node = world.node().await;
    node.load(2000).await;
    node.add_index("small", "{}").await;
    world.faults.plan().scan_latency = Duration::from_secs(1);
    let huge = node.rebuild().await;
    eventually("the huge one has every worker", async || {
        node.status().await.workers.waiting_on_source == 6
    })
    .await;

    world.faults.plan().max_groups = Some(4);
    let started = node.crawler.rebuild(&admin(), "small").await.unwrap();
    let small = started.crawl.id;
    let took = eventually("the small one ends", async || {
        node.crawl(&small).await.state.is_over()
    })
    .await;
    let huge = node.crawl(&huge).await;
    assert!(
        took < Duration::from_secs(8) && huge.groups_done < huge.groups / 4,
        "{took:?} beside {huge:?}"
    );
}

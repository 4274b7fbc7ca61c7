//! A search's snippets take bounded time. The clock is simulated, and moves only while content is
//! read.

use std::time::Duration;

use casestore_core::{content::stream_of, *};
use casestore_search::DEFAULT_INDEX;
use tokio::time::Instant;

use crate::support::world::*;

#[tokio::test(start_paused = true)]
async fn long_texts_and_a_content_store_that_hangs_cost_snippets_and_never_hits() {
    let world = World::new(1);
    let node = world.node().await;
    let text = Text::new(1, Vec::new(), format!("first {} last", " ".repeat(1 << 20)));
    for _ in 0..20 {
        let case = "X".parse().unwrap();
        let new = NewDocument::named("long");
        let id = node
            .repository
            .store(&admin(), &case, new, Some(stream_of("x")))
            .await
            .unwrap()
            .document
            .id;
        let Current::Present(record) = node.repository.index_source().trace(id).await.unwrap()
        else {
            panic!("it was just stored")
        };
        node.repository
            .texts()
            .save(&record, TextStatus::Done, None, &text, &Queue::Live)
            .await
            .unwrap();
    }
    node.catch_up().await;
    let search = async |query, latency| {
        world.faults.plan().content_latency = Duration::from_millis(latency);
        let started = Instant::now();
        let hits = node.search(DEFAULT_INDEX, query).await.hits;
        let count = |part: &str| {
            hits.iter()
                .filter(|hit| hit.snippet.as_ref().is_some_and(|it| it.contains(part)))
                .count()
        };
        ([hits.len(), count(""), count("<mark>")], started.elapsed())
    };
    assert_eq!(search("last", 0).await.0, [20, 20, 20]);
    assert_eq!(search("first", 100).await.0, [20, 20, 20]);
    let ([hits, snippets, marked], took) = search("last", 100).await;
    assert!(
        (hits, snippets) == (20, 20) && (1..20).contains(&marked) && took < Duration::from_secs(1),
        "{marked} in {took:?}"
    );
    let (counts, took) = search("last", 48_000).await;
    assert!(
        counts == [20, 0, 0] && took < Duration::from_secs(3),
        "{counts:?} in {took:?}"
    );
}

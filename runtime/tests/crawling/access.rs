//! A search never shows or counts what its actor may not see, however far the index lags.

use casestore_core::*;
use casestore_search::SearchRequest;

use crate::support::world::*;

/// The total, the hits, and the sum of a facet, which must agree.
async fn seen(node: &Node, group: &str) -> usize {
    let mut request = SearchRequest::new("");
    request.limit = 1000;
    request.facets = vec!["name".into()];
    let actor = Actor::new("someone", Role::Reader, vec![group.into()]);
    let found = node.indexes.search(&actor, &request).await.unwrap();
    let facet_sum: u64 = found.facets["name"].iter().map(|value| value.count).sum();
    assert_eq!(found.total, found.hits.len() as u64);
    assert_eq!(facet_sum, found.total);
    found.hits.len()
}

async fn set_groups(node: &Node, case: &str, groups: &str) {
    node.repository
        .edit_case(
            &admin(),
            &case.parse().unwrap(),
            None,
            &json(&format!(r#"{{"groups":{groups}}}"#)),
        )
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_paused_index_shows_only_what_the_store_allows_now() {
    let world = World::new(1);
    let node = world.node().await;
    let repository = &node.repository;
    let case = |text: &str| text.parse::<CaseId>().unwrap();
    let documents = [
        node.put("a", "{}").await,
        node.put("b", "{}").await,
        node.put("c", "{}").await,
        node.put("d", "{}").await,
    ];
    node.indexes.wait(None).await.unwrap();
    node.indexes
        .set_paused(&admin(), "default", true)
        .await
        .unwrap();
    let check = async |expected| {
        assert_eq!(
            [seen(&node, "claims").await, seen(&node, "legal").await],
            expected
        );
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        assert_eq!(
            [seen(&node, "claims").await, seen(&node, "legal").await],
            expected
        );
    };
    repository
        .edit(
            &admin(),
            target(&documents[0]),
            &json(r#"{"groups":["legal"]}"#),
        )
        .await
        .unwrap();
    check([3, 4]).await;
    repository
        .move_document(&admin(), target(&documents[1]), &case("Y"))
        .await
        .unwrap();
    set_groups(&node, "Y", r#"["claims"]"#).await;
    check([3, 3]).await;
    set_groups(&node, "X", r#"["legal"]"#).await;
    // The entry of the document that has left X still has the fields of X, so it is hidden with X.
    check([0, 3]).await;
    set_groups(&node, "X", "[]").await;
    for (from, into) in [("X", "M"), ("M", "N")] {
        repository
            .begin_merge(&admin(), &case(from), &case(into))
            .await
            .unwrap();
        eventually("it is merged", async || {
            repository
                .merge(&admin(), &case(from))
                .await
                .unwrap()
                .finished_at
                .is_some()
        })
        .await;
    }
    set_groups(&node, "N", r#"["claims"]"#).await;
    check([3, 0]).await;

    node.indexes
        .set_paused(&admin(), "default", false)
        .await
        .unwrap();
    eventually("no access change is pending", async || {
        !world.has_pending_access_changes().await
    })
    .await;
    check([3, 0]).await;
}

#[tokio::test(start_paused = true)]
async fn a_page_is_full_though_the_best_thousand_matches_are_hidden() {
    let world = World::new(2);
    let node = world.node().await;
    node.load(2400).await;
    node.indexes.wait(None).await.unwrap();
    set_groups(&node, "huge", r#"["legal"]"#).await;
    for _ in 0..2 {
        let mut request = SearchRequest::new("loaded");
        request.sort = "-case".into();
        let found = node
            .indexes
            .search(&Actor::new("outsider", Role::Reader, vec![]), &request)
            .await
            .unwrap();
        assert_eq!(found.total, 1200);
        assert_eq!(found.hits.len(), 20);
        for hit in &found.hits {
            assert_ne!(hit.document.case.as_str(), "huge");
        }
        eventually("no access change is pending", async || {
            !world.has_pending_access_changes().await
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_changes_of_access_slows_its_writers_and_refuses_no_search() {
    let world = World::new(3);
    let node = world.node().await;
    let mut documents = Vec::new();
    for _ in 0..4000 {
        documents.push(node.put("moved", "{}").await);
    }
    node.indexes.wait(None).await.unwrap();
    node.indexes
        .set_paused(&admin(), "default", true)
        .await
        .unwrap();
    set_groups(&node, "Y", r#"["legal"]"#).await;
    let time_to_move = async |documents: &[Document]| {
        let started = tokio::time::Instant::now();
        for document in documents {
            node.repository
                .move_document(&admin(), target(document), &"Y".parse().unwrap())
                .await
                .unwrap();
        }
        started.elapsed()
    };
    // In simulated time, only a deliberate wait takes any.
    assert!(time_to_move(&documents[..1000]).await.is_zero());
    assert!(!time_to_move(&documents[1000..1400]).await.is_zero());
    assert_eq!(total_for(&node, "claims").await, 2600);

    node.indexes
        .set_paused(&admin(), "default", false)
        .await
        .unwrap();
    time_to_move(&documents[1400..3900]).await;
    eventually("no access change is pending", async || {
        !world.has_pending_access_changes().await
    })
    .await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert!(time_to_move(&documents[3900..]).await.is_zero());
    assert_eq!(total_for(&node, "claims").await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_small_access_change_completes_while_a_large_case_is_still_being_queued() {
    let world = World::new(4);
    let mut node = world.node().await;
    node.load(6000).await;
    let document = node.put("a", "{}").await;
    node.indexes.wait(None).await.unwrap();
    node.stop().await;
    set_groups(&node, "huge", r#"["legal"]"#).await;
    node.repository
        .edit(
            &admin(),
            target(&document),
            &json(r#"{"groups":["legal"]}"#),
        )
        .await
        .unwrap();
    world.faults.plan().read_latency = std::time::Duration::from_millis(20);
    node.start();
    let pending = async || world.pending_access_changes(9).await;
    eventually("one is complete", async || pending().await.len() < 2).await;
    let left = pending().await;
    assert!(
        left.len() == 1 && String::from_utf8_lossy(&left[0].value).contains(r#""is_queued":false"#),
        "{left:?}"
    );
}

async fn total_for(node: &Node, group: &str) -> u64 {
    let actor = Actor::new("someone", Role::Reader, vec![group.into()]);
    node.indexes
        .search(&actor, &SearchRequest::new(""))
        .await
        .unwrap()
        .total
}

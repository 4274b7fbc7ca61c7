//! A verify finds, and repairs, faults that were planted in an index.

use std::sync::Arc;

use casestore_core::{DocumentId, Queue, query::Searchable};
use casestore_search::{engine::*, *};
use casestore_storage::MemoryKv;
use casestore_test_support as servers;

use crate::support::world::*;

async fn finds_and_repairs_what_was_planted(engine: Arc<dyn SearchEngine>) {
    let world = World {
        engine,
        kv: Arc::new(MemoryKv::default()),
        ..World::new(rand::random())
    };
    let mut node = world.node().await;
    node.load(40).await;
    let [edited, deleted, erased, overtaken] = [
        node.put("old", "{}").await,
        node.put("deleted", "{}").await,
        node.put("erased", "{}").await,
        node.put("true", "{}").await,
    ];
    node.indexes.wait(None).await.unwrap();
    assert_eq!(node.verify("default", false).await.findings.left(), 0);

    node.stop().await;
    let unseen = node.put("unseen", "{}").await;
    node.repository
        .edit(&admin(), target(&edited), &json(r#"{"name":"new"}"#))
        .await
        .unwrap();
    node.repository
        .delete(&admin(), target(&deleted))
        .await
        .unwrap();
    node.repository.outbox().clear(&Queue::Live).await.unwrap();
    let generation = node.indexes.serving("default").await.unwrap().unwrap().name;
    let index = world.engine.open(&generation).await.unwrap();
    let planted = |id, body| Entry {
        id,
        case: node.repository.case_key(&edited.case),
        sequence: 9,
        body,
    };
    let false_body = || Some(Searchable::of(&deleted, node.repository.case_ids()));
    let entries = vec![
        planted(erased.id, None),
        planted(overtaken.id, false_body()),
        planted(DocumentId::from_u128(7), false_body()),
    ];
    index.write(entries).await.unwrap();
    index.commit().await.unwrap();
    node.start();
    assert_eq!(
        [
            node.entry_states(&unseen).await,
            node.entry_states(&edited).await,
            node.entry_states(&deleted).await
        ]
        .concat(),
        [EntryState::Missing, EntryState::Stale, EntryState::Orphaned]
    );

    for (repair, repaired) in [(false, 0), (true, 6)] {
        let found = node.verify("default", repair).await.findings;
        assert_eq!(found.missing, 2);
        assert_eq!(found.stale, 2);
        assert_eq!(found.orphaned, 2);
        assert_eq!(found.repaired, repaired);
        assert_eq!(found.examples.len(), 6);
    }
    assert_eq!(node.verify("default", false).await.findings.left(), 0);
    assert_eq!(node.total("new OR unseen OR erased OR true").await, 4);
    assert_eq!(node.total("old OR deleted").await, 0);
    node.repository
        .restore(&admin(), target(&deleted))
        .await
        .unwrap();
    node.indexes.wait(None).await.unwrap();
    assert_eq!(node.total("deleted").await, 1);
    node.stop().await;
    world.engine.remove(&generation).await.unwrap();
}

#[tokio::test]
async fn verify_repairs_tantivy() {
    let folder = tempfile::tempdir().unwrap();
    finds_and_repairs_what_was_planted(Arc::new(TantivyEngine::new(folder.path(), "here"))).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn verify_repairs_opensearch() {
    let settings =
        serde_json::from_value(servers::search_settings(&servers::opensearch())).unwrap();
    finds_and_repairs_what_was_planted(Arc::new(
        ElasticsearchEngine::new(&settings).await.unwrap(),
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn verify_repairs_solr() {
    for url in [servers::solr(), servers::solr_cloud()] {
        let settings = serde_json::from_value(servers::solr_settings(&url)).unwrap();
        finds_and_repairs_what_was_planted(Arc::new(
            casestore_search::SolrEngine::new(&settings).unwrap(),
        ))
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_verify_has_time_left_while_either_walk_goes_on() {
    let world = World::new(1);
    let node = world.node().await;
    node.load(400).await;
    node.catch_up().await;
    world.faults.plan().read_latency = std::time::Duration::from_millis(15);
    let started = node.crawler.verify(&admin(), "default", false).await;
    let id = started.unwrap().crawl.id;
    let status = async || node.crawler.crawl(&admin(), &id).await.unwrap();
    eventually("the store has been walked", async || {
        status().await.crawl.documents == 400
    })
    .await;
    let midway = status().await;
    assert!(
        matches!(
            (midway.crawl.entries, midway.seconds_left),
            (Some(1..400), Some(1..))
        ),
        "{midway:?}"
    );
    assert_eq!(node.finish(&id).await.entries, None);
}

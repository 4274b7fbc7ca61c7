use std::sync::Arc;

use casestore_core::{DocumentId, Lane, query::Searchable};
use casestore_search::{engine::*, *};
use casestore_storage::MemoryKv;
use casestore_test_support as support;

use crate::world::*;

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

    node.halt().await;
    let unseen = node.put("unseen", "{}").await;
    node.repository
        .edit(&admin(), target(&edited), &json(r#"{"name":"new"}"#))
        .await
        .unwrap();
    node.repository
        .delete(&admin(), target(&deleted))
        .await
        .unwrap();
    node.repository.clear_lane(&Lane::Live).await.unwrap();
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
            node.standings(&unseen).await,
            node.standings(&edited).await,
            node.standings(&deleted).await
        ]
        .concat(),
        [Standing::Missing, Standing::Stale, Standing::Orphaned]
    );

    for (repair, repaired) in [(false, 0), (true, 6)] {
        let found = node.verify("default", repair).await.findings;
        assert_eq!(
            (
                found.missing,
                found.stale,
                found.orphaned,
                found.repaired,
                found.examples.len()
            ),
            (2, 2, 2, repaired, 6)
        );
    }
    assert_eq!(node.verify("default", false).await.findings.left(), 0);
    assert_eq!(
        (
            node.total("new OR unseen OR erased OR true").await,
            node.total("old OR deleted").await
        ),
        (4, 0)
    );
    node.repository
        .restore(&admin(), target(&deleted))
        .await
        .unwrap();
    node.indexes.wait(None).await.unwrap();
    assert_eq!(node.total("deleted").await, 1);
    node.halt().await;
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
        serde_json::from_value(support::search_settings(&support::opensearch())).unwrap();
    finds_and_repairs_what_was_planted(Arc::new(
        ElasticsearchEngine::new(&settings).await.unwrap(),
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn verify_repairs_solr() {
    for url in [support::solr(), support::solr_cloud()] {
        let settings = serde_json::from_value(support::solr_settings(&url)).unwrap();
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
    let id = node
        .crawler
        .verify(&admin(), "default", false)
        .await
        .unwrap()
        .crawl
        .id;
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

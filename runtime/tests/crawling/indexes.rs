//! Named indexes, paused and failing ones, and dead letters.

use std::time::Duration;

use casestore_core::ErrorKind;
use casestore_search::{EntryState, IndexState};

use crate::support::world::*;

#[tokio::test(start_paused = true)]
async fn a_named_index_holds_only_its_documents_and_attributes() {
    let node = World::new(1).node().await;
    let estimate = node.put("a", r#"{"type":"estimate","amount":5}"#).await;
    let photo = node.put("b", r#"{"type":"photo","amount":5}"#).await;
    node.add_index(
        "estimates",
        r#"{"filter":"type:estimate","attributes":["Amount"]}"#,
    )
    .await;
    assert_eq!(node.search("estimates", "amount:5").await.total, 1);
    assert_eq!(node.search("estimates", "type:*").await.total, 0);
    assert_eq!(
        node.entry_states(&photo).await,
        [EntryState::Current, EntryState::FilteredOut]
    );

    for (document, kind) in [(&estimate, "void"), (&photo, "estimate")] {
        node.repository
            .edit(
                &admin(),
                target(document),
                &json(&format!(r#"{{"attributes":{{"type":"{kind}"}}}}"#)),
            )
            .await
            .unwrap();
    }
    node.indexes.wait(None).await.unwrap();
    let hits = node.search("estimates", "").await.hits;
    let ids: Vec<_> = hits.iter().map(|hit| hit.document.id).collect();
    assert_eq!(ids, [photo.id]);
    assert_eq!(node.verify("estimates", false).await.findings.left(), 0);
    node.indexes
        .drop_index(&admin(), "estimates")
        .await
        .unwrap();
    assert_eq!(node.entry_states(&photo).await, [EntryState::Current]);
}

#[tokio::test(start_paused = true)]
async fn an_index_that_hangs_or_is_paused_holds_up_no_other() {
    let world = World::new(2);
    let node = world.node().await;
    node.add_index("hanging", "{}").await;
    node.add_index("paused", "{}").await;
    world.faults.plan().hanging = Some("hanging");
    node.indexes
        .set_paused(&admin(), "paused", true)
        .await
        .unwrap();
    for count in 1..=3 {
        let document = node.put("x", "{}").await;
        let waited = eventually("it is searchable", async || node.total("x").await == count).await;
        assert!(waited < Duration::from_secs(1));
        assert_eq!(
            node.entry_states(&document).await,
            [EntryState::Current, EntryState::Queued, EntryState::Queued]
        );
    }
    let indexes = node.status().await.indexes;
    let states: Vec<_> = indexes.iter().map(|index| index.state).collect();
    assert_eq!(
        states,
        [IndexState::Serving, IndexState::Failing, IndexState::Paused]
    );
    assert_eq!(
        node.indexes.wait(Some("paused")).await.unwrap_err().kind(),
        ErrorKind::Conflict
    );

    world.faults.plan().hanging = None;
    node.indexes
        .set_paused(&admin(), "paused", false)
        .await
        .unwrap();
    node.indexes.wait(None).await.unwrap();
    assert_eq!(node.search("hanging", "x").await.total, 3);
    assert_eq!(node.search("paused", "x").await.total, 3);
}

#[tokio::test(start_paused = true)]
async fn a_refused_document_becomes_a_dead_letter_that_is_listed_and_retried() {
    let world = World::new(3);
    let node = world.node().await;
    let document = node.put("old", "{}").await;
    node.indexes.wait(None).await.unwrap();
    world.faults.plan().refused.insert(document.id);
    node.repository
        .edit(&admin(), target(&document), &json(r#"{"name":"new"}"#))
        .await
        .unwrap();
    node.put("other", "{}").await;
    node.indexes.wait(None).await.unwrap();
    let listed = async || {
        node.indexes
            .list_dead_letters(&admin(), "default", 10, None)
            .await
            .unwrap()
            .documents
    };
    assert_eq!(node.total("").await, 1);
    assert_eq!(
        node.entry_states(&document).await,
        vec![EntryState::SetAside]
    );
    assert_eq!(listed().await[0].reason.as_str(), "injected refusal");
    assert_eq!(node.status().await.indexes[0].set_aside, 1);

    world.faults.plan().refused.clear();
    assert_eq!(
        node.indexes
            .retry_dead_letters(&admin(), "default")
            .await
            .unwrap(),
        1
    );
    node.indexes.wait(None).await.unwrap();
    assert_eq!(node.total("new").await, 1);
    assert_eq!(listed().await.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_page_is_full_though_the_index_still_holds_deleted_documents() {
    let node = World::new(4).node().await;
    let mut documents = Vec::new();
    for _ in 0..90 {
        documents.push(node.put("x", "{}").await);
    }
    node.indexes.wait(None).await.unwrap();
    node.indexes
        .set_paused(&admin(), "default", true)
        .await
        .unwrap();
    documents.sort_by_key(|document| document.id);
    for document in &documents[..60] {
        node.repository
            .delete(&admin(), target(document))
            .await
            .unwrap();
    }
    let mut request = casestore_search::SearchRequest::new("x");
    for expected in [&documents[60..80], &documents[80..]] {
        let page = node.indexes.search(&admin(), &request).await.unwrap();
        let found: Vec<_> = page.hits.into_iter().map(|hit| hit.document).collect();
        assert_eq!(found, expected);
        request.cursor = page.next;
    }
    assert_eq!(request.cursor, None);
}

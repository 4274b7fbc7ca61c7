use std::time::Duration;

use casestore_core::ErrorKind;
use casestore_search::{IndexState, Standing};

use crate::world::*;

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
    assert_eq!(
        (
            node.search("estimates", "amount:5").await.total,
            node.search("estimates", "type:*").await.total
        ),
        (1, 0)
    );
    assert_eq!(
        node.standings(&photo).await,
        [Standing::Current, Standing::FilteredOut]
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
    assert_eq!(
        node.search("estimates", "")
            .await
            .hits
            .iter()
            .map(|hit| hit.document.id)
            .collect::<Vec<_>>(),
        [photo.id]
    );
    assert_eq!(node.verify("estimates", false).await.findings.left(), 0);
    node.indexes
        .drop_index(&admin(), "estimates")
        .await
        .unwrap();
    assert_eq!(node.standings(&photo).await, [Standing::Current]);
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
        assert!(
            eventually("it is searchable", async || node.total("x").await == count).await
                < Duration::from_secs(1)
        );
        assert_eq!(
            node.standings(&document).await,
            [Standing::Current, Standing::Queued, Standing::Queued]
        );
    }
    let states: Vec<_> = node
        .status()
        .await
        .indexes
        .iter()
        .map(|index| index.state)
        .collect();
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
    assert_eq!(
        (
            node.search("hanging", "x").await.total,
            node.search("paused", "x").await.total
        ),
        (3, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_document_is_set_aside_listed_and_retried() {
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
            .list_set_aside(&admin(), "default", 10, None)
            .await
            .unwrap()
            .documents
    };
    assert_eq!(
        (node.total("").await, node.standings(&document).await),
        (1, vec![Standing::SetAside])
    );
    assert_eq!(
        (
            listed().await[0].reason.as_str(),
            node.status().await.indexes[0].set_aside
        ),
        ("injected refusal", 1)
    );

    world.faults.plan().refused.clear();
    assert_eq!(
        node.indexes
            .retry_set_aside(&admin(), "default")
            .await
            .unwrap(),
        1
    );
    node.indexes.wait(None).await.unwrap();
    assert_eq!((node.total("new").await, listed().await.len()), (1, 0));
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
        assert_eq!(
            page.hits
                .into_iter()
                .map(|hit| hit.document)
                .collect::<Vec<_>>(),
            expected
        );
        request.cursor = page.next;
    }
    assert_eq!(request.cursor, None);
}

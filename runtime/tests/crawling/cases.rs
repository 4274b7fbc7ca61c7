//! Cases in an index: their own entries, and their fields in those of their documents.

use casestore_core::{query::Searchable, *};
use casestore_search::{SearchRequest, engine::Entry};

use crate::support::world::*;

fn outsider() -> Actor {
    Actor::new("outsider", Role::Reader, Vec::new())
}

async fn edit(node: &Node, case: &str, patch: &str) -> Case {
    node.repository
        .edit_case(&admin(), &case.parse().unwrap(), None, &json(patch))
        .await
        .unwrap()
}

async fn find(node: &Node, actor: &Actor, query: &str) -> CaseList {
    let mut request = CaseRequest::default();
    request.query = query.to_owned();
    node.indexes.find_cases(actor, &request).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_document_that_has_just_left_a_hidden_case_shows_nothing_of_it() {
    let world = World::new(1);
    let node = world.node().await;
    let document = node.put("a", "{}").await;
    edit(
        &node,
        document.case.as_str(),
        r#"{"groups":["legal"],"attributes":{"insured":"Secret"}}"#,
    )
    .await;
    edit(&node, "OPEN", r#"{"attributes":{"insured":"Public"}}"#).await;
    node.indexes.wait(None).await.unwrap();
    node.indexes
        .set_paused(&admin(), "default", true)
        .await
        .unwrap();
    node.repository
        .move_document(&admin(), target(&document), &"OPEN".parse().unwrap())
        .await
        .unwrap();

    let seen = async |query: &str| {
        let mut request = SearchRequest::new(query);
        request.facets = vec!["@case.insured".into(), "case".into()];
        let found = node.indexes.search(&outsider(), &request).await.unwrap();
        let values = found
            .facets
            .values()
            .flatten()
            .map(|facet| facet.value.as_str().to_owned());
        (found.total, values.collect::<Vec<_>>())
    };
    assert_eq!(seen("").await, (0, vec![]));
    assert_eq!(seen("@case.insured:secret").await.0, 0);
    node.indexes
        .set_paused(&admin(), "default", false)
        .await
        .unwrap();
    node.indexes.wait(None).await.unwrap();
    assert_eq!(
        seen("").await,
        (1, vec!["Public".to_owned(), "OPEN".to_owned()])
    );
}

#[tokio::test(start_paused = true)]
async fn a_case_is_neither_found_nor_counted_from_the_moment_it_is_restricted() {
    let world = World::new(2);
    let mut node = world.node().await;
    edit(&node, "A", r#"{"title":"Hail"}"#).await;
    node.indexes.wait(None).await.unwrap();
    assert_eq!(find(&node, &outsider(), "hail").await.total, Some(1));

    node.stop().await;
    edit(&node, "A", r#"{"groups":["legal"]}"#).await;
    let found = find(&node, &outsider(), "hail").await;
    assert_eq!((found.total, found.cases.len()), (Some(0), 0));
    assert_eq!(node.total("").await, 0, "a case was counted as a document");
}

#[tokio::test(start_paused = true)]
async fn a_rebuild_brings_back_every_case_and_a_verify_repairs_their_entries() {
    let world = World::new(3);
    let mut node = world.node().await;
    node.load(400).await;
    for number in 0..150 {
        edit(&node, &format!("EMPTY-{number}"), r#"{"title":"Hail"}"#).await;
    }
    let rebuild = node.rebuild().await;
    node.finish(&rebuild).await;
    assert_eq!(find(&node, &admin(), "hail").await.total, Some(150));
    assert_eq!(node.verify("default", false).await.findings.left(), 0);

    node.stop().await;
    let stale = edit(&node, "EMPTY-1", r#"{"title":"Flood"}"#).await;
    edit(&node, "MISSING", r#"{"title":"Flood"}"#).await;
    node.repository.outbox().clear(&Queue::Live).await.unwrap();
    let planted = |case: &str| {
        let case = node.repository.case_key(&case.parse().unwrap());
        Entry {
            id: DocumentId::of_case(&case),
            case,
            sequence: 9,
            body: Some(Searchable::of_case(&stale, node.repository.case_ids())),
        }
    };
    let generation = node.indexes.serving("default").await.unwrap().unwrap().name;
    let index = world.engine.open(&generation).await.unwrap();
    index
        .write(vec![planted("EMPTY-2"), planted("NEVER")])
        .await
        .unwrap();
    index.commit().await.unwrap();
    node.start();

    let found = node.verify("default", true).await.findings;
    assert_eq!(
        (found.missing, found.stale, found.orphaned, found.repaired),
        (1, 2, 1, 4)
    );
    assert_eq!(find(&node, &admin(), "flood").await.total, Some(2));
    edit(&node, "NEVER", r#"{"title":"Flood"}"#).await;
    node.indexes.wait(None).await.unwrap();
    assert_eq!(find(&node, &admin(), "flood").await.total, Some(3));
}

#[tokio::test(start_paused = true)]
async fn an_index_of_format_1_answers_with_a_warning_until_it_has_rebuilt_itself() {
    let world = World::new(4);
    let mut node = world.node().await;
    let document = node.put("hold of ours", "{}").await;
    node.add_index("words", r#"{"filter":"ours"}"#).await;
    edit(&node, document.case.as_str(), r#"{"title":"Hail"}"#).await;
    node.indexes.wait(None).await.unwrap();
    node.stop().await;

    // As format 1 stored it, when `@hold:of` was the two words "hold of".
    let forget_layouts = |catalog: Option<serde_json::Value>| {
        let mut catalog = catalog.unwrap();
        for index in catalog["indexes"].as_array_mut().unwrap() {
            index
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !key.ends_with("layout") && key != "languages");
        }
        catalog["indexes"][1]["definition"]["filter"] = "@hold:of".into();
        Ok(Some(catalog))
    };
    node.repository
        .control()
        .update(&Table::new("indexes"), "catalog", forget_layouts)
        .await
        .unwrap();
    assert_eq!(
        node.search("default", "@case.title:hail")
            .await
            .warnings
            .len(),
        1
    );
    assert_eq!(node.search("default", "\"ours\"").await.warnings.len(), 0);
    let words = node.search("default", "ours").await;
    assert!(words.total == 1 && words.warnings[0].contains("only as they are written"));
    let scanned = find(&node, &admin(), "hail").await;
    assert_eq!(
        (scanned.cases.len(), scanned.total, scanned.warnings.len()),
        (1, None, 1)
    );

    node.start();
    node.indexes.wait(None).await.unwrap();
    let found = node.search("default", "@case.title:hail").await;
    assert_eq!((found.total, found.warnings.len()), (1, 0));
    assert_eq!(find(&node, &admin(), "hail").await.total, Some(1));
    assert_eq!(node.search("words", "").await.total, 1);
}

//! Bulk holds miss no document, whatever the index says, and are released by their matter.

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::*;

use super::{clerk, fill, finish, report, run};
use crate::world::*;

/// An index that claims to be up to date, and holds just these documents whatever the query.
struct WrongIndex(Vec<(CaseKey, DocumentId)>);

#[async_trait]
impl Finder for WrongIndex {
    async fn is_up_to_date(&self) -> bool {
        true
    }

    async fn find(
        &self,
        _: &Actor,
        _: &casestore_core::query::Query,
        _: Option<DocumentId>,
        _: usize,
    ) -> Result<Vec<(CaseKey, DocumentId)>> {
        Ok(self.0.clone())
    }
}

fn with_index(world: &World, documents: &[&Document]) -> Jobs {
    let addresses = documents
        .iter()
        .map(|it| (world.repository.case_key(&it.case), it.id));
    world
        .jobs()
        .with_finder(Arc::new(WrongIndex(addresses.collect())))
}

#[tokio::test]
async fn what_an_index_says_is_checked_and_a_hold_finds_what_it_lacks() {
    let world = World::new().await;
    let repository = &world.repository;
    let documents = fill(&world, 8, 2).await;
    repository
        .delete(&admin(), target(&documents[3]))
        .await
        .unwrap();
    let jobs = with_index(&world, &[&documents[0], &documents[1]]);

    let edit = json(r#"{"action":"edit","query":"type:odd","patch":{"folder":"odd"}}"#);
    let job = finish(
        &jobs,
        &repository.begin_bulk(&admin(), &edit).await.unwrap(),
    )
    .await;
    assert_eq!(
        report(&world, &admin(), &job, false)
            .await
            .iter()
            .map(|item| item.id.unwrap())
            .collect::<Vec<_>>(),
        [documents[1].id]
    );

    let hold =
        json(r#"{"action":"hold","query":"type:odd","hold":{"reason":"subpoena","name":"Smith"}}"#);
    for expected in [(4, 0), (0, 4)] {
        let job = finish(
            &jobs,
            &repository.begin_bulk(&admin(), &hold).await.unwrap(),
        )
        .await;
        assert_eq!((job.done, job.unchanged), expected);
    }
    fails(
        repository.purge(&admin(), target(&documents[3])).await,
        ErrorKind::Conflict,
        "subpoena",
    );
}

#[tokio::test(start_paused = true)]
async fn a_hold_by_words_reads_the_text_and_names_what_it_could_not_search() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let mut documents = Vec::new();
    for (name, status, words) in [
        ("matches", TextStatus::Done, "asbestos in the roof"),
        ("differs", TextStatus::Done, "a new gutter"),
        ("locked", TextStatus::Encrypted, ""),
        ("cut", TextStatus::Truncated, "the first pages"),
    ] {
        let document = world.put("A", name).await;
        let Current::Present(record) = repository.index_source().trace(document.id).await.unwrap()
        else {
            panic!()
        };
        let text = Text::new(1, Vec::new(), words.to_owned());
        repository
            .texts()
            .save(&record, status, None, &text, &Queue::Live)
            .await
            .unwrap();
        documents.push(document);
    }
    world.put("A", "unread").await;
    world.put("OTHER", "ruled out").await;

    let job = run(
        &world,
        &admin(),
        r#"{"action":"hold","query":"asbestos case:A","hold":{"reason":"subpoena"}}"#,
    )
    .await;
    assert_eq!((job.done, job.unsearched), (1, 3));
    let mut names: Vec<_> = report(&world, &admin(), &job, true)
        .await
        .into_iter()
        .map(|item| item.name.unwrap())
        .collect();
    names.sort();
    assert_eq!(names, ["cut", "locked", "unread"]);
    assert_eq!(
        world.list("A", "@hold:subpoena", "", 10).await[0].id,
        documents[0].id
    );
}

#[tokio::test]
async fn a_hold_finds_a_document_that_moves_into_a_case_that_it_has_read() {
    let world = World::new().await;
    let documents = fill(&world, 120, 120).await;
    let request = json(r#"{"action":"hold","query":"name:n119","hold":{"reason":"subpoena"}}"#);
    let job = world
        .repository
        .begin_bulk(&admin(), &request)
        .await
        .unwrap();
    for _ in 0..2 {
        world.jobs().advance().await.unwrap();
    }
    world
        .repository
        .move_document(&admin(), target(&documents[119]), &case("C000"))
        .await
        .unwrap();
    assert_eq!(finish(&world.jobs(), &job).await.done, 1);
}

#[tokio::test]
async fn a_matter_is_listed_and_released_across_cases_documents_and_trash() {
    let world = World::new().await;
    let repository = &world.repository;
    let documents = fill(&world, 3, 3).await;
    repository
        .delete(&admin(), target(&documents[1]))
        .await
        .unwrap();
    let smith = NewHold::new("subpoena", Some("Smith v Acme".into()));
    repository
        .place_case_hold(&admin(), &case("C002"), &smith)
        .await
        .unwrap();
    repository
        .place_document_hold(&admin(), target(&documents[1]), &smith)
        .await
        .unwrap();
    repository
        .hold_document(&admin(), target(&documents[0]), "SMITH V ACME")
        .await
        .unwrap();
    repository
        .hold_document(&admin(), target(&documents[0]), "audit")
        .await
        .unwrap();
    let listed = async |matter| {
        repository
            .holds(&admin(), matter, 10, None)
            .await
            .unwrap()
            .holds
    };
    assert_eq!(
        (
            listed(None).await.len(),
            listed(Some("smith v acme")).await.len()
        ),
        (4, 3)
    );

    let release = r#"{"action":"release","matter":"Smith v Acme"}"#;
    fails(
        repository.begin_bulk(&clerk(), &json(release)).await,
        ErrorKind::Forbidden,
        "admin",
    );
    assert_eq!(run(&world, &admin(), release).await.done, 3);
    let left = listed(None).await;
    assert_eq!((left.len(), left[0].hold.reason.as_str()), (1, "audit"));
    fails(
        repository.begin_bulk(&admin(), &json(release)).await,
        ErrorKind::NotFound,
        "no hold",
    );
}

#[tokio::test]
async fn a_hold_reports_a_damaged_case_and_goes_on_to_the_others() {
    let world = World::in_memory().await;
    world.put("A", "a").await;
    world.put("B", "b").await;
    let scan = kv::Scan::new(kv::Keyspace::Cases, "a", 100);
    let items = kv::KvStore::scan(&*world.kv, &scan).await.unwrap().items;
    let is_case = |item: &&kv::Item| String::from_utf8_lossy(&item.value).contains("closed_at");
    let damage = kv::Write::put(
        items.iter().find(is_case).unwrap().key.clone(),
        b"\x01{".to_vec(),
    );
    assert!(
        kv::KvStore::commit(&*world.kv, vec![damage])
            .await
            .unwrap()
            .is_committed()
    );

    let hold = r#"{"action":"hold","query":"*","hold":{"reason":"audit"}}"#;
    let job = run(&world, &admin(), hold).await;
    assert_eq!((job.state, job.done, job.refused), (JobState::Done, 1, 1));
    assert_eq!(
        report(&world, &admin(), &job, true).await[0].case,
        Some(case("a"))
    );
}

//! Erasing a whole case, and the uploads, moves and holds that race with it.

use casestore_core::{content::stream_of, *};

use crate::world::*;

async fn begin(world: &World) -> Result<ErasureReceipt> {
    world.repository.begin_erasure(&admin(), &case("A")).await
}

async fn finish(world: &World) -> ErasureReceipt {
    while world.jobs().advance().await.unwrap() {}
    world
        .repository
        .erasure_receipt(&admin(), &case("A"))
        .await
        .unwrap()
}

async fn erase(world: &World) -> ErasureReceipt {
    begin(world).await.unwrap();
    finish(world).await
}

async fn fill(world: &World, count: usize) -> Vec<Document> {
    let records = (0..count).map(|number| ("A".to_owned(), format!(r#"{{"name":"n{number}"}}"#)));
    let mut documents = world.put_records(records).await;
    documents.sort_by_key(|document| document.id);
    documents
}

#[tokio::test]
async fn an_erased_case_leaves_a_receipt_its_trail_and_nothing_else() {
    let world = World::new().await;
    let repository = &world.repository;
    let patch = json(r#"{"title":"Doe","attributes":{"insured":"Doe"},"groups":["legal"]}"#);
    repository
        .edit_case(&admin(), &case("A"), None, &patch)
        .await
        .unwrap();
    let trashed = world.put("A", "trashed").await;
    repository.delete(&admin(), target(&trashed)).await.unwrap();
    world.put("A", "current").await;
    world.put("A1", "another case's").await;

    let receipt = erase(&world).await;
    assert_eq!(
        (receipt.is_erased, receipt.documents, receipt.problem),
        (true, 2, None)
    );
    assert_eq!(
        begin(&world).await.unwrap().finished_at,
        receipt.finished_at
    );
    assert_eq!(world.objects().await.len(), 1);
    assert_eq!(
        repository
            .list_cases(&admin(), "", 10, None)
            .await
            .unwrap()
            .cases
            .len(),
        1
    );
    fails(
        repository.case(&admin(), &case("A")).await,
        ErrorKind::NotFound,
        "no such case",
    );
    let trail = repository
        .case_audit(&admin(), &case("A"), 100, None)
        .await
        .unwrap()
        .events;
    assert_eq!(
        trail
            .iter()
            .filter(|event| event.action == Action::Purged)
            .count(),
        2
    );
    assert_eq!(trail.last().unwrap().action, Action::Erased);

    fails(
        world.try_put("A", r#"{"name":"late"}"#, "x").await,
        ErrorKind::Conflict,
        "has been erased",
    );
    fails(
        repository
            .edit_case(&admin(), &case("A"), None, &patch)
            .await,
        ErrorKind::Conflict,
        "has been erased",
    );
    let outsider = Actor::new("clerk", Role::Writer, Vec::new());
    fails(
        repository
            .edit_case(&outsider, &case("A"), Some(0), &CasePatch::default())
            .await,
        ErrorKind::NotFound,
        "no such case",
    );

    let anew = repository
        .edit_case(&admin(), &case("A"), Some(0), &CasePatch::default())
        .await
        .unwrap();
    assert_eq!(
        (anew.title, anew.attributes.len(), anew.groups.len()),
        (None, 0, 1)
    );
    world.put("A", "again").await;
}

#[tokio::test]
async fn one_protected_document_keeps_the_whole_case_however_far_in_it_lies() {
    let world = World::new().await;
    let documents = fill(&world, 450).await;
    for (position, is_refused_at_once) in [(0, true), (449, false)] {
        let held = target(&documents[position]);
        let hold = world
            .repository
            .hold_document(&admin(), held, "audit")
            .await
            .unwrap();
        if is_refused_at_once {
            fails(begin(&world).await, ErrorKind::Conflict, "legal hold");
        } else {
            let receipt = erase(&world).await;
            assert!(!receipt.is_erased && receipt.problem.unwrap().contains("legal hold"));
        }
        assert_eq!(world.list("A", "", "", 1000).await.len(), 450);
        world
            .repository
            .release_document_hold(&admin(), held, &hold.id)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn an_erasure_that_is_killed_again_and_again_counts_every_document() {
    let world = World::new().await;
    fill(&world, 230).await;
    begin(&world).await.unwrap();
    for commits in [0, 1, 3, 50, 120] {
        *world.kv.commits_left.lock() = Some(commits);
        while world.jobs().advance().await.is_ok_and(|has_more| has_more) {}
    }
    *world.kv.commits_left.lock() = None;
    let receipt = finish(&world).await;
    assert_eq!((receipt.is_erased, receipt.documents), (true, 230));
    assert_eq!(world.list("A", "", "", 10).await, []);
}

#[tokio::test]
async fn a_cancelled_erasure_gives_the_case_back() {
    let world = World::new().await;
    let document = world.put("A", "a").await;
    begin(&world).await.unwrap();
    fails(
        world
            .repository
            .hold_case(&admin(), &case("A"), "audit")
            .await,
        ErrorKind::Conflict,
        "being erased",
    );
    let job = world
        .jobs()
        .list(&admin(), 1, None)
        .await
        .unwrap()
        .jobs
        .remove(0);
    world.jobs().cancel(&admin(), &job.id).await.unwrap();
    assert!(!finish(&world).await.is_erased);
    world
        .repository
        .hold_document(&admin(), target(&document), "audit")
        .await
        .unwrap();
}

#[tokio::test]
async fn an_upload_that_commits_after_the_erasure_has_passed_is_taken_back() {
    for role in [Role::Admin, Role::Writer] {
        let world = World::new().await;
        world.put("A", "a").await;
        let actor = Actor::new("sender", role, Vec::new());
        let id = case("A");
        let upload = world.repository.store(
            &actor,
            &id,
            NewDocument::named("late"),
            Some(stream_of("x")),
        );
        fails(
            world.kv.interrupt(upload, erase(&world)).await,
            ErrorKind::Conflict,
            "has been erased",
        );
        assert_eq!(world.list("A", "", "", 10).await, []);
        assert_eq!(world.objects().await, [""; 0]);
    }
}

#[tokio::test]
async fn an_upload_whose_node_dies_just_then_is_found_by_check_and_erased_again() {
    let world = World::new().await;
    world.put("A", "a").await;
    let erase_and_die = async {
        erase(&world).await;
        *world.kv.commits_left.lock() = Some(0);
    };
    let upload = world.try_put("A", r#"{"name":"late"}"#, "x");
    fails(
        world.kv.interrupt(upload, erase_and_die).await,
        ErrorKind::Conflict,
        "still there",
    );
    *world.kv.commits_left.lock() = None;

    let faults = async || {
        let mut faults = Vec::new();
        let mut cursor = None;
        loop {
            let page = world
                .repository
                .check(&admin(), false, cursor.as_deref())
                .await
                .unwrap();
            faults.extend(page.faults.into_iter().map(|fault| fault.problem));
            cursor = page.next;
            if cursor.is_none() {
                return faults;
            }
        }
    };
    assert!(faults().await.concat().contains("has been erased"));
    assert_eq!(erase(&world).await.documents, 2);
    assert_eq!(faults().await, [""; 0]);
}

#[tokio::test]
async fn a_move_a_hold_and_a_restore_that_meet_the_mark_are_refused() {
    for race in ["move", "hold", "restore"] {
        let world = World::new().await;
        let repository = &world.repository;
        let inside = world.put("A", "inside").await;
        let outside = world.put("B", "outside").await;
        repository.delete(&admin(), target(&inside)).await.unwrap();
        let change = async {
            match race {
                "move" => repository
                    .move_document(&admin(), target(&outside), &case("A"))
                    .await
                    .map(drop),
                "hold" => repository
                    .hold_document(&admin(), target(&inside), "audit")
                    .await
                    .map(drop),
                _ => repository
                    .restore(&admin(), target(&inside))
                    .await
                    .map(drop),
            }
        };
        let mark = async { begin(&world).await.unwrap() };
        fails(
            world.kv.interrupt(change, mark).await,
            ErrorKind::Conflict,
            "being erased",
        );
        assert_eq!(finish(&world).await.documents, 1, "{race}");
        assert_eq!(world.list("B", "", "", 10).await, [outside]);
    }
}

#[tokio::test]
async fn a_hold_that_comes_before_the_mark_wins() {
    let world = World::new().await;
    let document = world.put("A", "a").await;
    let hold = async {
        world
            .repository
            .hold_document(&admin(), target(&document), "audit")
            .await
            .unwrap()
    };
    world.kv.interrupt(begin(&world), hold).await.unwrap();
    assert!(!finish(&world).await.is_erased);
    assert_eq!(world.list("A", "", "", 10).await.len(), 1);
}

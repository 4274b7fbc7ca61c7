//! Who may start a case, and the groups that it is born with.

use casestore_core::{content::stream_of, *};

use crate::world::*;

fn writer(groups: &[&str]) -> Actor {
    Actor::new(
        "clerk",
        Role::Writer,
        groups.iter().map(ToString::to_string).collect(),
    )
}

async fn with_setting(new_cases: NewCases) -> World {
    let mut world = World::new().await;
    let mut options = Options::default();
    options.new_cases = new_cases;
    world.repository = Repository::open(world.kv.clone(), world.content.clone(), options)
        .await
        .unwrap();
    world
}

async fn upload(world: &World, actor: &Actor, into: &str) -> Result<Stored> {
    let new = NewDocument::named("a.txt");
    world
        .repository
        .store(actor, &case(into), new, Some(stream_of("a")))
        .await
}

async fn groups(world: &World, id: &str) -> Vec<String> {
    world
        .repository
        .case(&admin(), &case(id))
        .await
        .unwrap()
        .groups
}

#[tokio::test]
async fn a_writer_starts_a_case_with_their_own_groups_and_changes_none_later() {
    let world = World::new().await;
    let clerk = writer(&["claims", "medical"]);
    let edit = async |id: &str, patch: &str| {
        world
            .repository
            .edit_case(&clerk, &case(id), None, &json(patch))
            .await
    };

    assert_eq!(
        edit("A", r#"{"groups":["claims"]}"#).await.unwrap().groups,
        ["claims"]
    );
    assert_eq!(
        edit("A", r#"{"groups":["claims"]}"#)
            .await
            .unwrap()
            .revision,
        1
    );
    fails(
        edit("A", r#"{"groups":["claims","medical"]}"#).await,
        ErrorKind::Forbidden,
        "admin",
    );
    fails(
        edit("A", r#"{"groups":[]}"#).await,
        ErrorKind::Forbidden,
        "admin",
    );
    fails(
        edit("B", r#"{"groups":["claims","legal"]}"#).await,
        ErrorKind::Forbidden,
        "\"legal\"",
    );
    fails(
        edit("B", r#"{"groups":["claims"],"retain_until":"2999-01-01"}"#).await,
        ErrorKind::Forbidden,
        "admin",
    );
    fails(
        world.repository.case(&admin(), &case("B")).await,
        ErrorKind::NotFound,
        "no such case",
    );
}

#[tokio::test]
async fn a_case_that_an_upload_starts_has_its_creators_groups_before_its_document() {
    let world = with_setting(NewCases::CreatorGroups).await;
    let clerk = writer(&["claims"]);
    upload(&world, &clerk, "A").await.unwrap();
    assert_eq!(groups(&world, "A").await, ["claims"]);

    *world.kv.commits_left.lock() = Some(1);
    fails(
        upload(&world, &clerk, "B").await,
        ErrorKind::Unavailable,
        "killed",
    );
    *world.kv.commits_left.lock() = None;
    assert_eq!(groups(&world, "B").await, ["claims"]);
    assert_eq!(world.list("B", "", "", 10).await, []);

    let titled = json(r#"{"title":"Hail"}"#);
    world
        .repository
        .edit_case(&clerk, &case("C"), None, &titled)
        .await
        .unwrap();
    assert_eq!(groups(&world, "C").await, ["claims"]);

    // A move takes the groups of its source, and not those of whoever moves.
    let document = upload(&world, &clerk, "A").await.unwrap().document;
    let mover = writer(&["claims", "everyone"]);
    world
        .repository
        .move_document(&mover, target(&document), &case("D"))
        .await
        .unwrap();
    assert_eq!(groups(&world, "D").await, ["claims"]);
}

#[tokio::test]
async fn with_refuse_no_document_starts_a_case_and_a_hidden_one_answers_alike() {
    let world = with_setting(NewCases::Refuse).await;
    let repository = &world.repository;
    world.restrict("HIDDEN").await;
    repository
        .edit_case(&admin(), &case("A"), None, &CasePatch::default())
        .await
        .unwrap();
    let document = world.put("A", "a").await;

    let cause = "create the case first";
    fails(
        upload(&world, &admin(), "NEW").await,
        ErrorKind::NotFound,
        cause,
    );
    fails(
        repository
            .move_document(&admin(), target(&document), &case("NEW"))
            .await,
        ErrorKind::NotFound,
        cause,
    );
    fails(
        repository
            .begin_merge(&admin(), &case("A"), &case("NEW"))
            .await,
        ErrorKind::NotFound,
        cause,
    );
    let batch = json(r#"{"items":[{"case":"NEW","document":{"name":"b"}}],"dry_run":true}"#);
    let results = repository
        .begin_batch(&admin(), batch)
        .await
        .unwrap()
        .commit()
        .await
        .results;
    assert_eq!(results[0].outcome, ItemOutcome::Refused);

    let answer = async |id| {
        upload(&world, &writer(&[]), id)
            .await
            .unwrap_err()
            .to_string()
            .replace(id, "ID")
    };
    assert_eq!(answer("HIDDEN").await, answer("NEW").await);
    assert_eq!(
        repository
            .list_cases(&admin(), "", 10, None)
            .await
            .unwrap()
            .cases
            .len(),
        2
    );
    assert_eq!(world.objects().await.len(), 1);
}

#[tokio::test]
async fn a_move_says_beforehand_whether_it_starts_a_case_or_widens_access() {
    let world = World::new().await;
    for (id, groups) in [
        ("OPEN", "[]"),
        ("SAME", r#"["legal"]"#),
        ("WIDER", r#"["legal","claims"]"#),
    ] {
        let patch = json(&format!(r#"{{"groups":{groups}}}"#));
        world
            .repository
            .edit_case(&admin(), &case(id), None, &patch)
            .await
            .unwrap();
    }
    world.restrict("SOURCE").await;
    let plain = world.put("SOURCE", "plain").await;
    let own = r#"{"name":"own","groups":["legal"]}"#;
    let own = world.try_put("SOURCE", own, "x").await.unwrap().document;
    let effect = async |document: &Document, to| {
        world
            .repository
            .move_effect(&admin(), document.id, &case(to))
            .await
            .unwrap()
    };

    assert_eq!(effect(&plain, "TYPO").await, Some(MoveEffect::StartsCase));
    assert_eq!(effect(&plain, "OPEN").await, Some(MoveEffect::Widens));
    assert_eq!(effect(&plain, "WIDER").await, Some(MoveEffect::Widens));
    assert_eq!(effect(&plain, "SAME").await, None);
    assert_eq!(effect(&own, "OPEN").await, None);
}

#[tokio::test]
async fn a_documents_rules_are_in_the_one_commit_that_stores_it() {
    let world = World::new().await;
    world.put("A", "first").await;
    let item = r#"{"case":"A","document":{"name":"held","groups":["legal"]},
        "governance":{"retain_until":"2999-01-01T00:00:00Z","holds":[{"reason":"Smith v Acme"}],"modified_by":"lee"}}"#;
    let batch = world
        .repository
        .begin_batch(&admin(), json(&format!(r#"{{"items":[{item}]}}"#)))
        .await
        .unwrap();
    *world.kv.commits_left.lock() = Some(1);
    assert_eq!(
        batch.commit().await.results[0].outcome,
        ItemOutcome::Created
    );
    *world.kv.commits_left.lock() = None;

    let document = world.list("A", "name:held", "", 10).await.remove(0);
    assert_eq!(
        (document.revision, document.modified_by.as_str()),
        (1, "lee")
    );
    assert_eq!(
        (
            document.groups.len(),
            document.holds.len(),
            document.retain_until.is_some()
        ),
        (1, 1, true)
    );
    let holds = world
        .repository
        .holds(&admin(), Some("smith v acme"), 10, None)
        .await
        .unwrap()
        .holds;
    assert_eq!(holds[0].document, Some(document.id));

    let batch = world
        .repository
        .begin_batch(
            &writer(&["legal"]),
            json(&format!(r#"{{"items":[{item}]}}"#)),
        )
        .await;
    let refused = batch.unwrap().commit().await.results.remove(0);
    assert!(refused.problem.unwrap().contains("admin"));
}

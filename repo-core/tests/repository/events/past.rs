//! A document or a case as it was.

use std::time::Duration;

use tokio::time::sleep;

use super::*;

async fn at(world: &World, actor: &Actor, document: &Document, as_of: AsOf) -> Result<Document> {
    let repository = &world.repository;
    repository
        .document_as_of(actor, &document.case, document.id, as_of)
        .await
}

async fn is_stored(world: &World, text: &str) -> bool {
    let items = all_items(world).await;
    items
        .iter()
        .any(|item| String::from_utf8_lossy(&item.value).contains(text))
}

#[tokio::test(start_paused = true)]
async fn a_held_document_is_shown_at_each_revision_and_time() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let now = || AsOf::Time(repository.environment().now());
    let before = now();
    sleep(Duration::from_secs(1)).await;
    let metadata = r#"{"name":"a.txt","folder":"x","attributes":{"amount":900}}"#;
    let first = world.try_put("C", metadata, "one").await.unwrap().document;
    let after_first = now();
    sleep(Duration::from_secs(1)).await;
    let hold = NewHold::new("suit", None);
    repository
        .place_document_hold(&admin(), target(&first), &hold)
        .await
        .unwrap();
    let third = edit(
        &world,
        &first,
        r#"{"name":"b.txt","folder":null,"attributes":{"amount":1250}}"#,
    )
    .await;

    let shown = async |as_of| at(&world, &clerk(), &first, as_of).await;
    assert_eq!(shown(AsOf::Revision(1)).await.unwrap(), first);
    assert_eq!(shown(after_first).await.unwrap(), first);
    let held = shown(AsOf::Revision(2)).await.unwrap();
    assert_eq!((held.name.as_str(), held.holds.len()), ("a.txt", 1));
    assert_eq!(shown(AsOf::Revision(3)).await.unwrap(), third);
    assert_eq!(shown(now()).await.unwrap(), third);
    fails(
        shown(before).await,
        ErrorKind::NotFound,
        "not yet in the repository",
    );
    for revision in [0, 4] {
        fails(
            shown(AsOf::Revision(revision)).await,
            ErrorKind::NotFound,
            "use 1 to 3",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_case_is_shown_as_it_was_from_the_upload_that_started_it() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    world.put("C", "a").await;
    let at_first = AsOf::Time(repository.environment().now());
    sleep(Duration::from_secs(1)).await;
    edit_case(&world, "C", r#"{"title":"Hail"}"#).await;
    edit_case(&world, "C", r#"{"title":"Flood"}"#).await;

    let title = async |as_of| {
        repository
            .case_as_of(&clerk(), &case("C"), as_of)
            .await
            .unwrap()
            .title
    };
    assert_eq!(title(at_first).await, None);
    assert_eq!(title(AsOf::Revision(2)).await.unwrap(), "Hail");
    assert_eq!(title(AsOf::Revision(3)).await.unwrap(), "Flood");
}

#[tokio::test]
async fn an_old_revision_is_shown_only_to_those_who_may_see_it_then_and_now() {
    let world = World::new().await;
    let opened = world.put("C", "open").await;
    edit(&world, &opened, r#"{"groups":["legal"],"name":"suspect"}"#).await;
    fails(
        at(&world, &clerk(), &opened, AsOf::Revision(1)).await,
        ErrorKind::NotFound,
        "no document",
    );
    edit(&world, &opened, r#"{"groups":[],"name":"open"}"#).await;
    assert!(
        at(&world, &clerk(), &opened, AsOf::Revision(1))
            .await
            .is_ok()
    );
    fails(
        at(&world, &clerk(), &opened, AsOf::Revision(2)).await,
        ErrorKind::NotFound,
        "closed to you",
    );

    world.restrict("SECRET").await;
    let moved = world.put("SECRET", "a").await;
    let moved = world
        .repository
        .move_document(&admin(), target(&moved), &case("C"))
        .await
        .unwrap();
    fails(
        at(&world, &clerk(), &moved, AsOf::Revision(1)).await,
        ErrorKind::NotFound,
        "closed to you",
    );
    assert_eq!(
        at(&world, &admin(), &moved, AsOf::Revision(1))
            .await
            .unwrap()
            .case,
        case("SECRET")
    );
}

#[tokio::test]
async fn a_purge_and_an_erasure_take_the_old_values_and_leave_the_proof_whole() {
    let world = World::new().await;
    let repository = &world.repository;
    edit_case(&world, "C", r#"{"title":"Old Title"}"#).await;
    edit_case(&world, "C", r#"{"title":"New Title"}"#).await;
    let document = world.put("C", "Old Name").await;
    edit(&world, &document, r#"{"name":"New Name"}"#).await;
    let checkpoint = repository.checkpoint(&admin()).await.unwrap();
    assert!(is_stored(&world, "Old Name").await && is_stored(&world, "Old Title").await);

    purge(&world, &document).await;
    assert_eq!(faults(repository, Some(&checkpoint)).await, [""; 0]);
    assert!(!is_stored(&world, " Name").await);
    erase(&world, "C").await;
    assert_eq!(faults(repository, Some(&checkpoint)).await, [""; 0]);
    assert!(!is_stored(&world, " Title").await);

    repository
        .edit_case(&admin(), &case("C"), Some(0), &json("{}"))
        .await
        .unwrap();
    let old = repository
        .case_as_of(&admin(), &case("C"), AsOf::Revision(1))
        .await;
    fails(old, ErrorKind::NotFound, "not kept");
    assert_eq!(faults(repository, Some(&checkpoint)).await, [""; 0]);
}

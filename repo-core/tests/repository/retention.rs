//! Retention, check-out and purge.

use casestore_core::{content::stream_of, kv::KvStore, *};

use crate::world::*;

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let error = result.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Conflict && error.to_string().contains(cause),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn retention_binds_admins_until_it_ends_and_then_lists_for_disposal() {
    let world = World::simulated().await;
    let repository = &world.repository;
    let admin = admin();
    let [kept, trashed, held, own, free] = [
        world.put("A", "kept").await,
        world.put("A", "trashed").await,
        world.put("A", "held").await,
        world.put("B", "own").await,
        world.put("B", "free").await,
    ];
    let edit_case = async |patch: &str| {
        repository
            .edit_case(&admin, &case("A"), None, &json(patch))
            .await
    };
    let due = async || {
        let mut names = Vec::new();
        let mut cursor = None;
        loop {
            let page = repository
                .disposals(&admin, 1, cursor.as_deref())
                .await
                .unwrap();
            names.extend(page.documents.into_iter().map(|document| document.name));
            cursor = page.next;
            if cursor.is_none() {
                return names;
            }
        }
    };
    repository.delete(&admin, target(&trashed)).await.unwrap();
    repository
        .hold_document(&admin, target(&held), "suit")
        .await
        .unwrap();
    repository
        .edit(
            &admin,
            target(&own),
            &json(r#"{"retain_until":"2030-01-10"}"#),
        )
        .await
        .unwrap();
    edit_case(r#"{"retain_after_close":"30 days"}"#)
        .await
        .unwrap();
    days_pass(9).await;
    refused(
        repository.delete(&admin, target(&own)).await,
        "until 2030-01-11T00:00:00Z",
    );
    refused(
        repository
            .edit(&admin, target(&own), &json(r#"{"retain_until":null}"#))
            .await,
        "shortened",
    );
    days_pass(100).await;
    refused(
        repository
            .move_document(&admin, target(&kept), &case("B"))
            .await,
        "after the case closes",
    );
    refused(
        edit_case(r#"{"retain_after_close":"P1D","status":"closed"}"#).await,
        "shortened",
    );
    assert_eq!(due().await, ["own"]);

    edit_case(r#"{"status":"closed"}"#).await.unwrap();
    days_pass(29).await;
    refused(
        repository.purge(&admin, target(&trashed)).await,
        "retention",
    );
    refused(repository.dispose(&admin, target(&kept)).await, "retention");
    refused(
        repository.begin_merge(&admin, &case("A"), &case("B")).await,
        "retention",
    );
    days_pass(2).await;
    assert_eq!(due().await, ["kept", "trashed", "own"]);
    refused(
        repository.dispose(&admin, target(&held)).await,
        "legal hold (suit)",
    );
    refused(
        repository.dispose(&admin, target(&free)).await,
        "no retention",
    );
    for document in [&kept, &trashed, &own] {
        repository.dispose(&admin, target(document)).await.unwrap();
    }
    assert_eq!((due().await.len(), world.objects().await.len()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_check_out_binds_others_until_it_expires_or_an_admin_cancels_it() {
    let world = World::simulated().await;
    let repository = &world.repository;
    let document = world.put("A", "x").await;
    let [holder, other] = ["holder", "other"].map(|name| Actor::new(name, Role::Writer, vec![]));
    let add = async |actor| {
        repository
            .add_version(
                actor,
                target(&document),
                &NewVersion::default(),
                stream_of("new"),
            )
            .await
    };
    repository
        .check_out(&holder, target(&document), None)
        .await
        .unwrap();
    refused(add(&other).await, "checked out by holder");
    refused(
        repository
            .edit(&other, target(&document), &json(r#"{"name":"y"}"#))
            .await,
        "checked out",
    );
    refused(
        repository.delete(&other, target(&document)).await,
        "checked out",
    );
    refused(
        repository.cancel_checkout(&other, target(&document)).await,
        "checked out",
    );
    add(&holder).await.unwrap();
    days_pass(8).await;
    repository
        .check_out(&other, target(&document), None)
        .await
        .unwrap();
    repository
        .cancel_checkout(&admin(), target(&document))
        .await
        .unwrap();
    assert_eq!(add(&holder).await.unwrap().version, 3);
}

#[tokio::test]
async fn a_purge_leaves_only_nameless_events_even_after_a_crash() {
    let world = World::new().await;
    let repository = &world.repository;
    let admin = admin();
    let mut version = NewVersion::default();
    let metadata = r#"{"name":"SECRET","folder":"SECRET","external_id":"SECRET","attributes":{"SECRET":"SECRET"}}"#;
    let document = world
        .try_put("A", metadata, "first")
        .await
        .unwrap()
        .document;
    version.comment = Some("SECRET".into());
    repository
        .add_version(&admin, target(&document), &version, stream_of("second"))
        .await
        .unwrap();
    repository
        .edit(
            &admin,
            target(&document),
            &json(r#"{"attributes":{"SECRET":null}}"#),
        )
        .await
        .unwrap();
    let record = repository
        .index_source()
        .records(&[(repository.case_key(&document.case), document.id)])
        .await
        .unwrap()
        .remove(0)
        .unwrap();
    let save_text = async |words: &str| {
        let text = Text::new(1, vec![], words.into());
        let texts = repository.texts();
        let saved = texts.save(&record, TextStatus::Done, None, &text, &Queue::Live);
        saved.await.unwrap();
    };
    save_text("SECRET").await;
    repository
        .move_document(&admin, target(&document), &case("B"))
        .await
        .unwrap();
    refused(
        repository.purge(&admin, target(&document)).await,
        "delete it first",
    );
    repository.delete(&admin, target(&document)).await.unwrap();
    assert_eq!(world.objects().await.len(), 3);

    *world.kv.commits_left.lock() = Some(1);
    repository.purge(&admin, target(&document)).await.unwrap();
    *world.kv.commits_left.lock() = None;
    for shard in 0..4 {
        repository.erasure().erase_shard(shard).await.unwrap();
    }
    save_text("late").await;
    assert_eq!(world.objects().await, [""; 0]);
    for keyspace in kv::Keyspace::ALL {
        let group = world
            .kv
            .split(*keyspace, u64::MAX)
            .await
            .unwrap()
            .groups
            .remove(0);
        for item in world
            .kv
            .scan_group(*keyspace, &group, None, 1000)
            .await
            .unwrap()
            .items
        {
            assert!(
                !format!(
                    "{:?}{}",
                    item.value,
                    String::from_utf8_lossy(&item.key.sort)
                )
                .contains("SECRET"),
                "{item:?}"
            );
        }
    }
    let trail = repository
        .document_audit(&admin, &document.case, document.id, 10, None)
        .await
        .unwrap();
    assert_eq!(
        trail
            .events
            .iter()
            .map(|event| event.action)
            .collect::<Vec<_>>(),
        [
            Action::Created,
            Action::VersionAdded,
            Action::Edited,
            Action::Moved,
            Action::Deleted,
            Action::Purged
        ]
    );
}

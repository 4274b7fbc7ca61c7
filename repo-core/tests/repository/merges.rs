//! When a merge may begin, and how it ends early.

use casestore_core::*;

use crate::world::*;

#[tokio::test]
async fn a_merge_does_not_begin_after_a_hold_or_into_a_circle() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(case);
    for id in ["A", "B", "C", "D"] {
        world.put(id, "a").await;
    }
    let others = async {
        repository.begin_merge(&admin, &b, &c).await.unwrap();
        repository.begin_merge(&admin, &c, &a).await.unwrap();
    };
    fails(
        world
            .kv
            .interrupt(repository.begin_merge(&admin, &a, &b), others)
            .await,
        ErrorKind::Conflict,
        "being merged",
    );
    let hold = repository.hold_case(&admin, &d, "suit");
    fails(
        world
            .kv
            .interrupt(repository.begin_merge(&admin, &d, &a), hold)
            .await,
        ErrorKind::Conflict,
        "legal hold",
    );
}

#[tokio::test]
async fn nothing_moves_once_a_merge_is_cancelled() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("A", "a").await;
    repository
        .begin_merge(&admin, &document.case, &case("B"))
        .await
        .unwrap();
    world
        .kv
        .interrupt(
            world.jobs().advance(),
            repository.cancel_merge(&admin, &document.case),
        )
        .await
        .unwrap();
    assert_eq!(
        repository
            .merge(&admin, &document.case)
            .await
            .unwrap()
            .problem
            .unwrap(),
        "it was cancelled by admin"
    );
    assert!(!world.jobs().advance().await.unwrap());
    assert_eq!(world.list("A", "", "", 10).await, [document]);
}

#[tokio::test(start_paused = true)]
async fn a_circle_that_an_earlier_release_stored_ends_by_itself() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    for (from, into, second) in [("A", "B", 1), ("B", "C", 3), ("C", "A", 2)] {
        world.put(from, "a").await;
        let merge = serde_json::json!({"from": from, "into": into, "by": "admin", "moved": 0, "left": 0,
            "started_at": format!("2029-01-01T00:00:0{second}Z")});
        let job = serde_json::json!({"merge": merge, "shelf": "Current", "after": null, "has_moved": false});
        assert!(
            repository
                .control()
                .commit(vec![
                    Table::new("merges")
                        .put(&from.to_lowercase(), &job)
                        .unwrap()
                ])
                .await
                .unwrap()
        );
    }
    for _ in 0..20 {
        world.jobs().advance().await.unwrap();
    }
    assert!(!world.jobs().advance().await.unwrap());
    assert!(
        repository
            .merge(&admin, &case("B"))
            .await
            .unwrap()
            .problem
            .unwrap()
            .contains("circle")
    );
    assert_eq!(world.list("B", "", "", 10).await.len(), 3);
}

#[tokio::test]
async fn a_merge_ends_though_uploads_keep_coming() {
    let world = World::in_memory().await;
    let repository = &world.repository;
    let admin = admin();
    world.put("A", "a").await;
    repository
        .begin_merge(&admin, &case("A"), &case("B"))
        .await
        .unwrap();
    for _ in 0..100 {
        world.put("A", "a").await;
        world.jobs().advance().await.unwrap();
    }
    assert!(
        repository
            .merge(&admin, &case("A"))
            .await
            .unwrap()
            .problem
            .unwrap()
            .contains("kept arriving")
    );
}

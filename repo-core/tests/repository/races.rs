//! Changes that race, on each real store.

use casestore_core::{content::stream_of, *};
use tokio::join;

use crate::world::*;

const ROUNDS: usize = 12;

/// Gives the other racer a head start that differs from round to round.
async fn late<T>(round: usize, work: impl Future<Output = T>) -> T {
    tokio::time::sleep(std::time::Duration::from_millis(round as u64 / 2)).await;
    work.await
}

async fn a_hold_and_a_purge(world: &World) {
    let repository = &world.repository;
    let admin = admin();
    for round in 0..ROUNDS {
        let document = world.put(&format!("held {round}"), "x").await;
        repository.delete(&admin, target(&document)).await.unwrap();
        let hold = async {
            repository
                .hold_case(&admin, &document.case, "suit")
                .await
                .unwrap();
            repository
                .list_trash(&admin, &document.case, &ListRequest::default())
                .await
                .unwrap()
                .documents()
                .unwrap()
        };
        let (when_held, purge) = join!(
            late(round % 4, hold),
            late(round / 4, repository.purge(&admin, target(&document)))
        );
        // Whatever was there once the hold was in place is there still.
        assert_eq!(purge.is_ok(), when_held.is_empty());
        assert_eq!(
            repository.restore(&admin, target(&document)).await.is_ok(),
            !when_held.is_empty()
        );
    }
    // The hold lands exactly between the purge's read and its commit.
    let document = world.put("between", "x").await;
    repository.delete(&admin, target(&document)).await.unwrap();
    let hold = repository.hold_case(&admin, &document.case, "suit");
    let purge = world
        .kv
        .interrupt(repository.purge(&admin, target(&document)), hold)
        .await;
    assert_eq!(purge.unwrap_err().kind(), ErrorKind::Conflict);
}

async fn a_read_and_many_moves(world: &World) {
    let repository = &world.repository;
    let admin = admin();
    let document = world.put("here", "x").await;
    let is_moving = std::cell::Cell::new(true);
    let moves = async {
        for to in ["there", "here"].repeat(2 * ROUNDS) {
            repository
                .move_document(&admin, target(&document), &case(to))
                .await
                .unwrap();
        }
        is_moving.set(false);
    };
    let reads = async {
        while is_moving.get() {
            repository
                .document(&admin, &document.case, document.id)
                .await
                .unwrap();
        }
    };
    join!(moves, reads);
}

async fn two_check_ins(world: &World) {
    let repository = &world.repository;
    let admin = admin();
    let mut new = NewVersion::default();
    new.check_in = true;
    let document = world.put("checked", "x").await;
    let objects = world.objects().await.len();
    for round in 0..ROUNDS {
        repository
            .check_out(&admin, target(&document), None)
            .await
            .unwrap();
        let check_in = || repository.add_version(&admin, target(&document), &new, stream_of("new"));
        let (first, second) = join!(check_in(), late(round, check_in()));
        assert!(
            first.is_ok() != second.is_ok()
                && first.or(second).unwrap().version == round as u64 + 2
        );
    }
    assert_eq!(world.objects().await.len(), objects + ROUNDS);
}

async fn a_move_and_an_edit(world: &World) {
    let repository = &world.repository;
    let admin = admin();
    let to = case("to");
    let patch = json(r#"{"name":"edited"}"#);
    for round in 0..ROUNDS {
        let document = world.put("from", "x").await;
        let (moved, edited) = join!(
            repository.move_document(&admin, target(&document), &to),
            late(round, repository.edit(&admin, target(&document), &patch))
        );
        moved.and(edited).unwrap();
    }
    let moved = world.list("to", "edited", "", 100).await;
    assert!(
        moved.len() == ROUNDS
            && moved.iter().all(|document| document.revision == 3)
            && world.list("from", "", "", 100).await.is_empty()
    );
}

async fn a_merge_killed_halfway(world: &World) {
    let repository = &world.repository;
    let admin = admin();
    let documents = world
        .put_records((0..230).map(|number| {
            (
                "source".to_owned(),
                format!(r#"{{"name":"x","external_id":"{number}"}}"#),
            )
        }))
        .await;
    repository
        .delete(&admin, target(&documents[0]))
        .await
        .unwrap();
    repository
        .hold_document(&admin, target(&documents[1]), "suit")
        .await
        .unwrap();
    repository
        .begin_merge(&admin, &case("source"), &case("target"))
        .await
        .unwrap();
    *world.kv.commits_left.lock() = Some(100);
    assert!(world.jobs().advance().await.is_err());
    *world.kv.commits_left.lock() = None;
    assert!((80..=100).contains(&world.list("target", "", "", 1000).await.len()));

    while world.jobs().advance().await.unwrap() {}
    let merge = repository.merge(&admin, &case("source")).await.unwrap();
    let merged = world.list("target", "", "", 1000).await;
    assert!(
        merge.left == 1
            && merge.problem.unwrap().contains("legal hold")
            && world.list("source", "", "", 10).await[0].id == documents[1].id
    );
    assert!(merged.len() == 228 && merged.iter().all(|document| document.revision == 2));
    assert_eq!(
        repository
            .restore(&admin, target(&documents[0]))
            .await
            .unwrap()
            .case,
        case("target")
    );
}

async fn all_races(world: World) {
    a_hold_and_a_purge(&world).await;
    two_check_ins(&world).await;
    a_move_and_an_edit(&world).await;
    a_read_and_many_moves(&world).await;
    a_merge_killed_halfway(&world).await;
}

#[tokio::test]
async fn races_end_well_on_rocksdb() {
    all_races(World::new().await).await;
}

#[cfg(feature = "dynamodb-tests")]
#[tokio::test]
#[ignore = "needs infra/servers"]
async fn races_end_well_on_dynamodb() {
    all_races(World::on_dynamodb().await).await;
}

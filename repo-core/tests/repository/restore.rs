//! Restoring a backup, while other work goes on.

use casestore_core::*;
use futures::TryStreamExt;

use crate::world::*;

async fn records_of(world: &World) -> Vec<DumpedRecord> {
    let lines = world
        .repository
        .backup()
        .dump(&admin())
        .await
        .unwrap()
        .try_concat()
        .await
        .unwrap();
    let mut records = Vec::new();
    for line in lines {
        if let DumpLine::Record(record) = line {
            records.push(record);
        }
    }
    records
}

#[tokio::test]
async fn of_a_first_write_and_a_restore_only_one_begins() {
    let admin = admin();
    let begin = async |world: &World| {
        world
            .repository
            .backup()
            .begin_restore(&admin, "b", CaseIds::default())
            .await
    };
    let world = World::in_memory().await;
    fails(
        world.kv.interrupt(begin(&world), world.put("A", "a")).await,
        ErrorKind::Conflict,
        "not empty",
    );
    let world = World::in_memory().await;
    let put = world.try_put("A", r#"{"name":"a"}"#, "a");
    fails(
        world.kv.interrupt(put, begin(&world)).await,
        ErrorKind::Conflict,
        "restore",
    );
}

#[tokio::test]
async fn a_slow_step_of_a_restore_does_not_land_after_its_end() {
    let source = World::in_memory().await;
    let world = World::in_memory().await;
    let admin = admin();
    let document = source.put("A", "a").await;
    let repository = &world.repository;
    let records = records_of(&source).await;
    repository
        .backup()
        .begin_restore(&admin, "b", CaseIds::default())
        .await
        .unwrap();
    let another_run_and_then_a_move = async {
        repository
            .backup()
            .restore_records(&admin, records.clone())
            .await
            .unwrap();
        repository.backup().finish_restore(&admin).await.unwrap();
        repository
            .move_document(&admin, target(&document), &case("B"))
            .await
            .unwrap();
    };
    let step = repository.backup().restore_records(&admin, records.clone());
    fails(
        world.kv.interrupt(step, another_run_and_then_a_move).await,
        ErrorKind::Conflict,
        "no restore",
    );
    assert_eq!(world.list("A", "", "", 10).await, []);
}

#[tokio::test]
async fn finishing_a_restore_keeps_what_an_earlier_release_let_people_change_meanwhile() {
    let world = World::in_memory().await;
    let admin = admin();
    let repository = &world.repository;
    let document = world.put("A", "a").await;
    let records = records_of(&world).await;
    repository
        .move_document(&admin, target(&document), &case("B"))
        .await
        .unwrap();
    repository
        .hold_case(&admin, &document.case, "suit")
        .await
        .unwrap();
    assert!(
        repository
            .control()
            .commit(vec![
                Table::new("repository").put("restoring", &"b").unwrap()
            ])
            .await
            .unwrap()
    );
    repository
        .backup()
        .restore_records(&admin, records)
        .await
        .unwrap();
    assert_eq!(
        repository
            .case(&admin, &document.case)
            .await
            .unwrap()
            .holds
            .len(),
        1
    );
    assert_eq!(world.list("A", "", "", 10).await, []);
}

#[tokio::test]
async fn a_restore_keeps_a_stale_record_that_is_its_documents_only_one() {
    let source = World::in_memory().await;
    let world = World::in_memory().await;
    let admin = admin();
    let document = source.put("A", "a").await;
    let stale = records_of(&source)
        .await
        .into_iter()
        .filter(DumpedRecord::is_document)
        .collect();
    source
        .repository
        .hold_document(&admin, target(&document), "suit")
        .await
        .unwrap();
    let others = records_of(&source)
        .await
        .into_iter()
        .filter(|record| !record.is_document())
        .collect();
    world
        .repository
        .backup()
        .begin_restore(&admin, "b", CaseIds::default())
        .await
        .unwrap();
    world
        .repository
        .backup()
        .restore_records(&admin, others)
        .await
        .unwrap();
    world
        .repository
        .backup()
        .restore_records(&admin, stale)
        .await
        .unwrap();
    assert_eq!(world.list("A", "", "", 10).await, [document]);
}

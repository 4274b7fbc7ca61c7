//! `check` compares the records with their histories.

use casestore_core::{
    content::stream_of,
    kv::{Key, Keyspace, KvStore, Scan, Write},
    *,
};

use crate::world::*;

#[tokio::test]
async fn check_finds_a_record_that_is_stale_doubled_or_missing() {
    let world = World::in_memory().await;
    let admin = admin();
    let repository = &world.repository;
    let [stale, doubled, missing] = [
        world.put("A", "a").await,
        world.put("A", "b").await,
        world.put("A", "c").await,
    ];
    let old = world
        .kv
        .scan(&Scan::new(Keyspace::Documents, "a", 9))
        .await
        .unwrap()
        .items;
    repository
        .add_version(
            &admin,
            target(&stale),
            &NewVersion::default(),
            stream_of("new"),
        )
        .await
        .unwrap();
    repository
        .move_document(&admin, target(&doubled), &case("B"))
        .await
        .unwrap();
    assert!(
        repository
            .check(&admin, false, None)
            .await
            .unwrap()
            .faults
            .is_empty()
    );

    assert!(
        world
            .kv
            .commit(
                old.into_iter()
                    .map(|item| Write::put(item.key, item.value))
                    .collect()
            )
            .await
            .is_ok()
    );
    world
        .kv
        .delete_many(vec![Key::new(
            Keyspace::Documents,
            "a",
            missing.id.as_bytes(),
        )])
        .await
        .unwrap();
    let faults = repository.check(&admin, false, None).await.unwrap().faults;
    let problem = |of: &Document| {
        &faults
            .iter()
            .find(|fault| fault.id == of.id)
            .unwrap()
            .problem
    };
    assert_eq!(faults.len(), 3);
    fails(
        repository.document(&admin, &missing.case, missing.id).await,
        ErrorKind::NotFound,
        "no document",
    );
    assert_eq!(
        problem(&stale),
        "its record is in A at revision 1, but its history has it in A at revision 2"
    );
    assert_eq!(
        problem(&doubled),
        "its record is in A at revision 1, but its history has it in B at revision 2"
    );
    assert_eq!(
        problem(&missing),
        "its history has it in A at revision 1, but no record is there"
    );
}

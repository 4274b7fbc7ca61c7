//! The log through a backup and a restore.

use futures::TryStreamExt;

use super::*;

async fn restore(lines: Vec<DumpLine>, into: &World) {
    let backup = into.repository.backup();
    backup
        .begin_restore(&admin(), "backup", CaseIds::default())
        .await
        .unwrap();
    let records = lines.into_iter().filter_map(|line| match line {
        DumpLine::Record(record) => Some(record),
        _ => None,
    });
    backup
        .restore_records(&admin(), records.collect())
        .await
        .unwrap();
    backup.finish_restore(&admin()).await.unwrap();
}

async fn dump(world: &World) -> Vec<DumpLine> {
    let lines = world.repository.backup().dump(&admin()).await.unwrap();
    lines.try_concat().await.unwrap()
}

#[tokio::test]
async fn a_restore_keeps_the_log_and_refuses_what_lies_past_its_point() {
    let source = World::new().await;
    let document = source.put("A", "a").await;
    edit(&source, &document, r#"{"name":"b"}"#).await;
    let mut before = None;
    follow(&source.repository, &admin(), &mut before).await;
    let lines = dump(&source).await;
    let at_backup = source.repository.checkpoint(&admin()).await.unwrap();
    source.put("A", "lost").await;
    let mut after = before.clone();
    follow(&source.repository, &admin(), &mut after).await;
    let later = source.repository.checkpoint(&admin()).await.unwrap();

    // It has a log of its own by then.
    let copy = World::shared().await;
    let repository = &copy.repository;
    repository
        .create_token(&admin(), NewToken::new("restorer", Role::Admin))
        .await
        .unwrap();
    assert_eq!(follow(repository, &admin(), &mut None).await.len(), 1);
    restore(lines, &copy).await;

    let rolled_back = async || {
        assert_eq!(faults(repository, Some(&at_backup)).await, [""; 0]);
        let faults = faults(repository, Some(&later)).await;
        assert!(
            faults.len() == 1 && faults[0].contains("rolled back"),
            "{faults:?}"
        );
        let mut request = FeedRequest::default();
        request.cursor = after.clone();
        fails(
            repository.events(&admin(), &request).await,
            ErrorKind::Conflict,
            "restored",
        );
    };
    rolled_back().await;
    let events = follow(repository, &admin(), &mut before).await;
    assert_eq!(
        actions(&events),
        ["backed_up", "token_created", "backup_restored"]
    );
    for _ in 0..3 {
        copy.put("A", "new").await;
        rolled_back().await;
    }
    let old = repository
        .document_as_of(&admin(), &case("A"), document.id, AsOf::Revision(1))
        .await;
    assert_eq!(old.unwrap(), document);
    assert_eq!(
        repository
            .audit(&admin(), &AuditRequest::default())
            .await
            .unwrap()
            .events
            .len(),
        8
    );
}

#[tokio::test]
async fn a_backup_that_is_no_snapshot_verifies_whenever_changes_came_between() {
    let mut outcomes = std::collections::BTreeSet::new();
    for chunks_read in 0..12 {
        let source = World::one_of_many().await;
        let mut documents = Vec::new();
        for name in ["A", "B", "C", "D", "E", "F"] {
            documents.push(source.put(name, "a").await);
        }
        let shared = target(&documents[1]);
        let new_link = NewShare::default();
        let (link, _) = source
            .repository
            .share(&admin(), shared, &new_link)
            .await
            .unwrap();
        let mut chunks = source.repository.backup().dump(&admin()).await.unwrap();
        let mut lines = (&mut chunks)
            .take(chunks_read + 1)
            .try_concat()
            .await
            .unwrap();
        for document in &documents {
            edit(&source, document, r#"{"name":"b"}"#).await;
            edit_case(&source, document.case.as_str(), r#"{"title":"new"}"#).await;
        }
        purge(&source, &documents[0]).await;
        source
            .repository
            .revoke_share(&admin(), shared, &link.id)
            .await
            .unwrap();
        source.put("G", "new").await;
        lines.extend(chunks.try_concat().await.unwrap());

        let copy = World::one_of_many().await;
        restore(lines, &copy).await;
        assert_eq!(faults(&copy.repository, None).await, [""; 0]);
        let events = follow(&copy.repository, &admin(), &mut None).await;
        let is_revoked = events
            .iter()
            .any(|event| event.action == Action::ShareRevoked);
        let links = copy
            .repository
            .shares(&admin(), shared.case, shared.id)
            .await;
        assert_eq!(links.unwrap().is_empty(), is_revoked);
        outcomes.insert(events.len());
    }
    assert!(
        outcomes.len() > 1,
        "no change came during a dump: {outcomes:?}"
    );
}

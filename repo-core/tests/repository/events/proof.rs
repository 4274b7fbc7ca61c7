//! Each kind of tampering, done in the store itself, and what `verify_events` says of it.

use casestore_core::kv::{Item, Key, Keyspace, KvStore, Scan, Write};

use super::*;

/// A case at revision 2, and a document at revision 3 with a download. Each event has a segment of its own.
struct Scene {
    world: World,
    document: Document,
    checkpoint: Checkpoint,
}

impl Scene {
    async fn new() -> Self {
        let world = World::one_of_many().await;
        let repository = &world.repository;
        let seal = async || repository.checkpoint(&admin()).await.unwrap();
        for title in ["Hail", "Flood"] {
            edit_case(&world, "c", &format!(r#"{{"title":"{title}"}}"#)).await;
            seal().await;
        }
        let metadata = r#"{"name":"a","attributes":{"amount":900}}"#;
        let document = world
            .try_put("c", metadata, "content")
            .await
            .unwrap()
            .document;
        seal().await;
        for amount in [1250, 1300] {
            edit(
                &world,
                &document,
                &format!(r#"{{"attributes":{{"amount":{amount}}}}}"#),
            )
            .await;
            seal().await;
        }
        download(&world, &document).await;
        let checkpoint = seal().await;
        assert_eq!(faults(repository, Some(&checkpoint)).await, [""; 0]);
        Self {
            world,
            document,
            checkpoint,
        }
    }

    async fn rows(
        &self,
        keyspace: Keyspace,
        partition: impl Into<Vec<u8>>,
        prefix: &str,
    ) -> Vec<Item> {
        let scan = Scan::new(keyspace, partition, 100).with_prefix(prefix.as_bytes());
        self.world.kv.scan(&scan).await.unwrap().items
    }

    async fn of_case(&self, prefix: &str, position: usize) -> Item {
        self.rows(Keyspace::Cases, "c", prefix)
            .await
            .remove(position)
    }

    async fn of_history(&self, prefix: &str, position: usize) -> Item {
        let id = self.document.id;
        self.rows(Keyspace::History, id.as_bytes(), prefix)
            .await
            .remove(position)
    }

    async fn record(&self) -> Item {
        self.rows(Keyspace::Documents, "c", "").await.remove(0)
    }

    async fn of_log(&self, table: &str, position: usize) -> Item {
        let log = self.world.repository.event_log().id().await.unwrap();
        self.rows(Keyspace::Control, table.replace("LOG", &log), "")
            .await
            .remove(position)
    }

    async fn segment(&self, number: usize) -> Item {
        self.of_log(&format!("log-segments/LOG/{number}"), 0).await
    }

    async fn write(&self, write: Write) {
        assert!(
            self.world
                .kv
                .commit(vec![write])
                .await
                .unwrap()
                .is_committed()
        );
    }

    async fn alter(&self, item: Item, from: &str, to: &str) {
        let value = String::from_utf8(item.value.to_vec()).unwrap();
        assert!(value.contains(from), "{value}");
        self.write(Write::put(item.key, value.replace(from, to)))
            .await;
    }

    async fn remove(&self, item: Item) {
        self.write(Write::delete(item.key)).await;
    }

    /// Some fault must have all these words, with no checkpoint to help.
    async fn shows(&self, words: &[&str]) {
        let faults = faults(&self.world.repository, None).await;
        let id = self.document.id.to_string();
        let names = |fault: &String| {
            words
                .iter()
                .all(|words| fault.contains(&words.replace("ID", &id)))
        };
        assert!(faults.iter().any(names), "{words:?} in {faults:#?}");
    }
}

#[tokio::test]
async fn an_altered_event_shows_wherever_it_is_kept() {
    let scene = Scene::new().await;
    scene
        .alter(scene.of_case("a", 5).await, "clerk", "other")
        .await;
    scene
        .shows(&[
            "the audit trail of case c",
            "altered",
            "by clerk",
            "by other",
        ])
        .await;

    let scene = Scene::new().await;
    scene
        .alter(scene.of_history("d", 0).await, "clerk", "other")
        .await;
    scene
        .shows(&["the audit trail of document ID", "altered"])
        .await;

    let scene = Scene::new().await;
    scene
        .alter(scene.of_history("r", 1).await, "admin", "other")
        .await;
    scene.shows(&["document ID, revision 2", "altered"]).await;

    // The last segment has no other after it.
    for number in [4, 6] {
        let scene = Scene::new().await;
        scene
            .alter(scene.segment(number).await, "\"by\":\"", "\"by\":\"x")
            .await;
        scene
            .shows(&[&format!("segment {number} of the log"), "altered"])
            .await;
    }
}

#[tokio::test]
async fn a_removed_event_shows_wherever_it_was_kept() {
    let scene = Scene::new().await;
    scene.remove(scene.of_case("a", 5).await).await;
    scene
        .shows(&[
            "the audit trail of case c",
            "downloaded by clerk",
            "removed",
        ])
        .await;

    let scene = Scene::new().await;
    scene.remove(scene.of_history("r", 1).await).await;
    scene.shows(&["document ID, revision 2", "removed"]).await;

    let scene = Scene::new().await;
    scene.remove(scene.of_case("r", 0).await).await;
    scene.shows(&["case c, revision 1", "removed"]).await;

    let scene = Scene::new().await;
    scene.remove(scene.of_log("log-times/LOG", 2).await).await;
    scene
        .shows(&["segment 3 of the log", "index of its times"])
        .await;

    // From every place at once.
    let scene = Scene::new().await;
    for item in [
        scene.of_case("a", 5).await,
        scene.of_history("d", 0).await,
        scene.segment(6).await,
    ] {
        scene.remove(item).await;
    }
    scene.shows(&["segment 6 of the log", "missing"]).await;
    scene.world.put("c", "the log goes on").await;
    scene.shows(&["segment 6 of the log", "missing"]).await;

    let scene = Scene::new().await;
    scene.remove(scene.of_log("log", 0).await).await;
    scene.shows(&["the head of the log", "missing"]).await;
}

#[tokio::test]
async fn an_inserted_event_or_record_shows() {
    for year in ["\"at\":\"20", "\"at\":\"19", "\"at\":\"29"] {
        let scene = Scene::new().await;
        let mut copy = scene.of_case("a", 5).await;
        *copy.key.sort.last_mut().unwrap() ^= 0x80;
        scene.alter(copy, "\"at\":\"20", year).await;
        scene
            .shows(&["the audit trail of case c", "inserted"])
            .await;
    }

    let scene = Scene::new().await;
    let segment = scene.segment(6).await;
    let line = String::from_utf8(segment.value.to_vec()).unwrap();
    let line = line.lines().last().unwrap();
    scene.alter(segment, line, &format!("{line}\n{line}")).await;
    scene.shows(&["segment 6 of the log", "altered"]).await;

    let scene = Scene::new().await;
    let record = scene.record().await;
    let elsewhere = Key {
        partition: b"d".to_vec(),
        ..record.key
    };
    scene.write(Write::put(elsewhere, record.value)).await;
    scene
        .shows(&["document ID in case d", "its history has it in c"])
        .await;

    let scene = Scene::new().await;
    let mut copy = scene.of_case("c", 0).await;
    copy.key.partition = b"d".to_vec();
    scene.alter(copy, "\"case\":\"c\"", "\"case\":\"d\"").await;
    scene.shows(&["case d", "no event made"]).await;
}

#[tokio::test]
async fn a_changed_value_shows_whether_it_is_old_or_current() {
    let scene = Scene::new().await;
    scene
        .alter(scene.of_history("v", 0).await, ":900", ":100")
        .await;
    scene
        .shows(&["document ID, revision 1", "old values", "changed"])
        .await;

    let scene = Scene::new().await;
    scene.remove(scene.of_history("v", 1).await).await;
    scene
        .shows(&["document ID, revision 2", "old values were removed"])
        .await;

    // As if it had been purged.
    let scene = Scene::new().await;
    scene.remove(scene.of_history("v", 1).await).await;
    scene
        .alter(scene.of_history("r", 1).await, "\"salt\"", "\"none\"")
        .await;
    scene
        .shows(&["document ID, revision 2", "old values were removed"])
        .await;

    let scene = Scene::new().await;
    scene.alter(scene.record().await, ":1300", ":100").await;
    scene
        .shows(&["document ID, revision 3", "its record", "changed"])
        .await;

    let scene = Scene::new().await;
    scene.remove(scene.record().await).await;
    scene
        .shows(&["document ID, revision 3", "its record is missing"])
        .await;

    let scene = Scene::new().await;
    scene
        .alter(scene.of_case("v", 0).await, "Hail", "Fire")
        .await;
    scene
        .shows(&["case c, revision 1", "old values", "changed"])
        .await;

    let scene = Scene::new().await;
    scene
        .alter(scene.of_case("c", 0).await, "Flood", "Fire")
        .await;
    scene
        .shows(&["case c, revision 2", "its record", "changed"])
        .await;
}

#[tokio::test]
async fn a_changed_content_hash_or_object_shows() {
    let scene = Scene::new().await;
    let sha256 = scene.document.content.clone().unwrap().sha256;
    scene
        .alter(scene.of_history("r", 0).await, &sha256, &"0".repeat(64))
        .await;
    scene
        .shows(&["document ID, revision 1", "content's hash"])
        .await;

    for (from, to) in [
        ("\"sha256\":\"e", "\"sha256\":\"0"),
        ("\"object\":\"", "\"object\":\"x"),
    ] {
        let scene = Scene::new().await;
        scene.alter(scene.record().await, from, to).await;
        scene
            .shows(&["document ID, revision 3", "content's hash"])
            .await;
    }
}

#[tokio::test]
async fn a_record_or_a_head_that_was_rolled_back_shows() {
    let scene = Scene::new().await;
    let old = scene.of_history("v", 1).await;
    scene
        .write(Write::put(scene.record().await.key, old.value))
        .await;
    scene
        .shows(&["document ID, revision 3", "its record"])
        .await;

    let scene = Scene::new().await;
    let head = scene.of_log("log", 0).await;
    scene.world.put("c", "later").await;
    scene.world.repository.checkpoint(&admin()).await.unwrap();
    scene.write(Write::put(head.key, head.value)).await;
    scene.world.put("c", "later still").await;
    scene.shows(&["the head of the log", "rolled back"]).await;
}

#[tokio::test]
async fn a_checkpoint_of_another_log_or_a_mistyped_one_is_named_as_that() {
    let scene = Scene::new().await;
    let other = World::new().await;
    let faults = faults(&other.repository, Some(&scene.checkpoint)).await;
    assert!(faults[0].contains("another repository"), "{faults:?}");

    let text = scene.checkpoint.to_string();
    assert_eq!(text.parse::<Checkpoint>().unwrap(), scene.checkpoint);
    for mistyped in [
        text.replace(":6:6:", ":6:7:"),
        text[..text.len() - 9].to_owned(),
    ] {
        fails(
            mistyped.parse::<Checkpoint>(),
            ErrorKind::Invalid,
            "mistyped",
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn changes_during_a_verification_are_no_faults() {
    let world = World::new().await;
    let work = async {
        for round in 0..25 {
            let document = world.put("a", "a").await;
            edit(&world, &document, r#"{"name":"b"}"#).await;
            edit_case(&world, "b", &format!(r#"{{"title":"{round}"}}"#)).await;
            let moved = world
                .repository
                .move_document(&admin(), target(&document), &case("b"))
                .await;
            if round % 2 == 0 {
                purge(&world, &moved.unwrap()).await;
            }
        }
    };
    let verify = async {
        loop {
            assert_eq!(faults(&world.repository, None).await, [""; 0]);
        }
    };
    tokio::select! {
        () = work => {}
        () = verify => {}
    }
}

#[tokio::test]
async fn a_change_that_would_show_a_restricted_document_in_listings_shows() {
    let scene = Scene::new().await;
    edit(&scene.world, &scene.document, r#"{"groups":["legal"]}"#).await;
    scene
        .alter(scene.record().await, "true}\n", "true }\n")
        .await;
    scene
        .shows(&["document ID, revision 4", "its record"])
        .await;
}

#[tokio::test]
async fn a_case_that_an_upload_started_cannot_be_removed_or_given_a_past() {
    let scene = Scene::new().await;
    scene.world.put("d", "a").await;
    edit_case(&scene.world, "d", r#"{"title":"Hail"}"#).await;
    let blank = scene.rows(Keyspace::Cases, "d", "v").await.remove(0);
    scene
        .alter(blank, "\"title\":null", "\"title\":\"Fire\"")
        .await;
    scene
        .shows(&["case d, revision 1", "old values were changed"])
        .await;

    scene.world.put("e", "a").await;
    scene
        .remove(scene.rows(Keyspace::Cases, "e", "c").await.remove(0))
        .await;
    scene.shows(&["case e: its record is missing"]).await;
}

#[tokio::test]
async fn an_erasure_that_was_stopped_excuses_no_changed_value() {
    let scene = Scene::new().await;
    let jobs = scene.world.jobs();
    scene
        .world
        .repository
        .begin_erasure(&admin(), &case("c"))
        .await
        .unwrap();
    let job = jobs.list(&admin(), 1, None).await.unwrap().jobs.remove(0);
    jobs.cancel(&admin(), &job.id).await.unwrap();
    assert_eq!(
        faults(&scene.world.repository, Some(&scene.checkpoint)).await,
        [""; 0]
    );

    scene
        .alter(scene.of_case("r", 0).await, "\"salt\"", "\"none\"")
        .await;
    scene
        .alter(scene.of_case("v", 0).await, "Hail", "Fire")
        .await;
    scene.shows(&["case c, revision 1", "changed"]).await;
}

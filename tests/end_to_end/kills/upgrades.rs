//! Kills during the upgrade of a format, and during that of extracted text.

use std::{
    fs::File,
    process::Stdio,
    time::{Duration, Instant},
};

use casestore_core::kv::{Keyspace, KvStore, Scan};
use casestore_storage::RocksStore;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use zip::ZipArchive;

use super::event_log::Log;
use crate::installation::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];
/// Three steps of a text upgrade.
const TEXTS: usize = 60;

fn of_the_first_release() -> Installation {
    let installation = Installation::new();
    let fixture = File::open("tests/fixtures/format-1.zip").unwrap();
    let mut fixture = ZipArchive::new(fixture).unwrap();
    fixture.extract(installation.folder.path()).unwrap();
    installation
}

/// Whether an upgrade is under way, and whether one has ended. Any command would take it further.
async fn upgrade_state(installation: &Installation) -> [bool; 2] {
    let path = installation.path("casestore-data/store");
    let store = RocksStore::open(&path, 8 << 20).await.unwrap();
    let has_rows = async |table| {
        let page = store.scan(&Scan::new(Keyspace::Control, table, 1)).await;
        !page.unwrap().items.is_empty()
    };
    [has_rows("upgrades").await, has_rows("upgraded").await]
}

#[tokio::test]
async fn an_upgrade_of_the_format_ends_as_one_that_was_not_killed() {
    let unharmed = of_the_first_release();
    let started = Instant::now();
    drop(unharmed.launch(&mut unharmed.command(&SERVE)));
    let start_up = started.elapsed();
    let expected = Log::verified(&unharmed);

    let mut random = StdRng::seed_from_u64(1);
    let (mut kills, mut cuts, mut upgrades, mut events) = (0, 0, 0, 0);
    while kills < super::wanted(1) || cuts == 0 {
        assert!(cuts > 0 || upgrades < 20, "no kill falls within an upgrade");
        let installation = of_the_first_release();
        // Each server lives a little longer than the last, until one gets through.
        let mut life = start_up / 4;
        loop {
            let mut serve = installation.command(&SERVE);
            let mut server = serve.stderr(Stdio::null()).spawn().unwrap();
            tokio::time::sleep(life).await;
            assert_eq!(server.try_wait().unwrap(), None, "it does not start");
            server.kill().unwrap();
            server.wait().unwrap();
            kills += 1;
            match upgrade_state(&installation).await {
                [true, _] => cuts += 1,
                [false, true] => break,
                [false, false] => {}
            }
            life = life.mul_f64(random.random_range(1.0..1.4));
            assert!(life < Duration::from_secs(60), "the upgrade never ends");
        }

        let log = Log::verified(&installation);
        assert_eq!(field(&log.events, "id"), field(&expected.events, "id"));
        let holds = installation.json(&["hold", "list"]);
        assert_eq!(field(&holds, "reason"), ["litigation"]);
        upgrades += 1;
        events += log.events.len();
    }
    println!(
        "format upgrades: {kills} kills, {cuts} of them within {upgrades} upgrades; {events} events verified"
    );
}

/// Imports mailboxes while the program that reads them is missing.
fn add_outdated_texts(installation: &Installation) {
    for number in 0..TEXTS {
        installation.write(&format!("in/A/{number}.pst"), b"!BDN\0\0\0\0");
    }
    for arguments in [["import", "in"], ["index", "wait"]] {
        let mut command = installation.command(&arguments);
        let output = command.env("PATH", "/nowhere").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[tokio::test]
async fn an_upgrade_of_text_leaves_none_outdated() {
    let mut random = StdRng::seed_from_u64(1);
    let (mut kills, mut cuts, mut upgrades, mut events) = (0, 0, 0, 0);
    while kills < super::wanted(1) {
        let installation = Installation::new();
        add_outdated_texts(&installation);
        let job = || installation.json(&["job", "list"]).remove(0);
        let mut server = installation.serve();
        expect(202, server.request("POST", "/v1/text/upgrade?rate=25")).await;
        let mut last = job();
        // The last kill comes after the job's end, while its last documents may still wait in their queue.
        loop {
            eventually("the job gets on", || {
                let now = job();
                now["state"] != "running" || now["done"] != last["done"]
            });
            tokio::time::sleep(Duration::from_millis(random.random_range(0..300))).await;
            drop(server);
            kills += 1;
            last = job();
            server = installation.launch(&mut installation.command(&SERVE));
            if last["state"] != "running" {
                break;
            }
            cuts += 1;
        }

        assert_eq!(job()["state"], "done");
        // The program is there now, and finds each of them damaged.
        assert_eq!(installation.search("@text:failed").len(), TEXTS);
        let log = Log::verified(&installation);
        log.check_only_created(TEXTS);
        upgrades += 1;
        events += log.events.len();
    }
    let documents = upgrades * TEXTS;
    println!(
        "text upgrades: {kills} kills, {cuts} of them within {upgrades} jobs; {documents} documents; {events} events verified"
    );
    assert!(cuts > 0);
}

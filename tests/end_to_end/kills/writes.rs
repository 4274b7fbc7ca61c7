//! Kills during writes, an import, a rebuild and the sealing of their events.

use std::{process::Stdio, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::event_log::{Follower, Log};
use crate::{acknowledged::*, installation::*};

const WRITERS: usize = 3;
const ROWS: usize = 300;

#[tokio::test]
async fn no_answered_write_is_lost_and_the_index_ends_equal_to_the_store() {
    let kills = super::wanted(8);
    let installation = Installation::configured("[crawler]\ngroup_size = 500\n");
    let mut random = StdRng::seed_from_u64(1);
    let mut acknowledged = Vec::new();
    let mut follower = Follower::default();
    let mut manifest = String::new();
    let mut finished_imports = Vec::new();
    let mut cut_rebuilds = 0;
    installation.write("file.txt", "imported");
    for round in 0..kills {
        let row = |number| {
            format!(
                "I{},{round}-{number},{}\n",
                number % 7,
                if number % 50 == 0 { "file.txt" } else { "" }
            )
        };
        let rows: String = (0..ROWS).map(row).collect();
        installation.write("round.csv", format!("case,external_id,file\n{rows}"));
        manifest += &rows;
        let server = installation.serve();
        expect(202, server.request("POST", "/v1/indexes/default/rebuild")).await;
        let mut import = installation.command(&server.remotely(&["import", "round.csv"]));
        let mut import = import
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut by_writer: [Vec<Acknowledged>; WRITERS] = Default::default();
        let writers = by_writer.iter_mut().zip(0..).map(|(acknowledged, writer)| {
            write_until_refused(&server, format!("{round}.{writer}"), acknowledged, &[])
        });

        let kill = async {
            tokio::time::sleep(Duration::from_secs_f64(random.random::<f64>().powi(3))).await;
            // Half of the rounds let their import finish, so that its answers are put to the test too.
            while round % 2 == 1 && import.try_wait().unwrap().is_none() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            let exit = import.try_wait().unwrap();
            if exit.is_some_and(|status| status.success()) {
                finished_imports.push(round);
            }
            server.signal(rustix::process::Signal::KILL);
        };
        let follow = follower.follow_until_killed(&server);
        tokio::join!(futures::future::join_all(writers), follow, kill);
        import.kill().unwrap();
        import.wait().unwrap();
        acknowledged.extend(by_writer.into_iter().flatten());
        // Asked while no server runs, since the next one would carry on with the rebuild.
        drop(server);
        cut_rebuilds +=
            usize::from(installation.json(&["status"])[0]["crawls"][0]["state"] == "running");
    }

    let server = installation.serve();
    let imported = |name: &str| installation.json(&["ls", name]);
    let present = field(
        &(0..7)
            .flat_map(|case| imported(&format!("I{case}")))
            .collect::<Vec<_>>(),
        "external_id",
    );
    for round in &finished_imports {
        assert_eq!(
            present
                .iter()
                .filter(|id| id.starts_with(&format!("{round}-")))
                .count(),
            ROWS
        );
    }
    installation.write("all.csv", format!("case,external_id,file\n{manifest}"));
    installation.run(&["import", "all.csv"]);
    let stored = stored_documents(&installation);
    assert_eq!(imported_count(&stored), kills * ROWS);
    let answered = check_none_is_lost(&server, &stored, &acknowledged).await;
    installation.run(&["check", "--hashes"]);
    eventually("the last rebuild ends", || {
        installation.json(&["status"])[0]["crawls"][0]["state"] == "done"
    });
    check_the_index(&installation, &stored);
    let log = Log::verified(&installation);
    follower.check(&server, &log).await;
    for (id, record) in &stored {
        assert_eq!(record["revision"], log.histories[id].len(), "{record}");
    }

    let cut_imports = kills - finished_imports.len();
    println!(
        "writes: {kills} kills cut {cut_imports} imports and {cut_rebuilds} rebuilds; {answered} writes were answered; {} documents; {} events verified",
        log.histories.len(),
        log.events.len()
    );
    assert!(answered > 0 && cut_rebuilds > 0 && !finished_imports.is_empty());
}

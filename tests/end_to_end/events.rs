//! The event log from the command line, the API and the pages.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::Value;

use crate::{browser::Browser, cluster, hbase, installation::*};

fn actions(events: &[Value]) -> String {
    let actions = events.iter().map(|event| event["action"].as_str().unwrap());
    actions.collect::<Vec<_>>().join(" ")
}

fn edited_claim(installation: &Installation) -> String {
    let id = installation.put("CLM-1", "a.txt", "hail", &["--attr", "amount=900"]);
    installation.run(&["edit", "CLM-1", &id, "--attr", "amount=1250"]);
    installation.run(&["get", "CLM-1", &id, "-o", "-"]);
    id
}

#[test]
fn with_no_server_the_commands_show_the_past_the_feed_and_the_audit() {
    let installation = Installation::configured("[audit]\nsearches = true");
    let id = edited_claim(&installation);
    let amount =
        |arguments: &[&str]| installation.json(arguments)[0]["attributes"]["amount"].clone();
    assert_eq!(amount(&["show", "CLM-1", &id, "--revision", "1"]), 900);
    assert_eq!(amount(&["show", &id, "--as-of", "2999-01-01"]), 1250);
    installation.fails(
        &["show", &id, "--as-of", "2001-01-01"],
        1,
        "not yet in the repository",
    );
    installation.fails(&["show", &id, "--as-of", "03/04/2026"], 1, "is not a time");

    let feed = || actions(&installation.json(&["events", "--cursor-file", "cursor"]));
    assert_eq!(feed(), "created edited downloaded");
    assert_eq!(feed(), "");
    installation.run(&["export", "CLM-1", "folder"]);
    installation.run(&["export", "CLM-1", "case.zip"]);
    installation.run(&["search", "=hail"]);
    installation.run(&["index", "pause", "default"]);
    installation.run(&["index", "resume", "default"]);
    installation.run(&["backup", "backup"]);
    assert_eq!(
        feed(),
        "exported downloaded exported downloaded searched index_command index_command backed_up"
    );

    let exports = installation.json(&[
        "audit", "--since", "1d", "--by", "Admin", "--action", "EXPORTED",
    ]);
    assert_eq!(field(&exports, "case"), ["CLM-1", "CLM-1"]);
    assert!(
        installation
            .json(&["audit", "--until", "2001-12"])
            .is_empty()
    );
    assert_eq!(installation.json(&["audit", "--case", "clm-1"]).len(), 7);
    installation.fails(&["audit", "--action", "viewed"], 1, "use one of created,");
    let csv = installation.run(&["audit", "--csv", "--action", "searched"]);
    assert!(
        csv.starts_with("\u{FEFF}at,by,action,access,case,") && csv.contains(",'=hail,"),
        "{csv}"
    );
    installation.run(&["events", "forget-searches", "--until", "0s"]);
    assert!(!installation.run(&["audit", "--csv"]).contains("hail"));
}

#[tokio::test]
async fn a_follower_waits_for_events_with_search_off_and_does_not_hold_up_a_stop() {
    let installation = Installation::configured("[search]\nkind = 'none'");
    let mut server = installation.serve();
    let start = server.get("/v1/events?from_now=true").await;
    assert_eq!(start["events"], serde_json::json!([]));
    let wait = |page: &Value| {
        format!(
            "/v1/events?wait=60&cursor={}",
            page["next"].as_str().unwrap()
        )
    };
    let path = wait(&start);
    let (page, stored) = tokio::join!(
        server.get(&path),
        expect(201, server.upload("A", "{}", "a"))
    );
    assert_eq!(page["events"][0]["document"], stored["id"]);
    for query in ["wait=61", "wait=soon", "cursor=x", "action=x", "limit=0"] {
        expect(400, server.request("GET", &format!("/v1/events?{query}"))).await;
    }

    let mut command = installation
        .command(&server.remotely(&["--json", "events", "--follow", "--action", "created"]));
    let mut follower = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    assert!(
        lines
            .next()
            .unwrap()
            .unwrap()
            .contains(stored["id"].as_str().unwrap())
    );
    let second = expect(201, server.upload("A", "{}", "b")).await;
    assert!(
        lines
            .next()
            .unwrap()
            .unwrap()
            .contains(second["id"].as_str().unwrap())
    );
    follower.kill().unwrap();
    follower.wait().unwrap();

    // A request that was cut off would be no 200.
    let end = server.get("/v1/events?from_now=true").await;
    let waiting = tokio::spawn(expect(200, server.request("GET", &wait(&end))));
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert!(server.terminate().success());
    assert_eq!(waiting.await.unwrap()["events"], serde_json::json!([]));
}

/// Rewrites a backup's records, and its description to match, as someone who covers their tracks would.
fn tamper_with_backup(installation: &Installation, change: impl Fn(&str) -> Option<String>) {
    let path = installation.path("backup/backup.json");
    let mut description: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let records = format!(
        "backup/{}",
        description["records"]["file"].as_str().unwrap()
    );
    let before = fs::read_to_string(installation.path(&records)).unwrap();
    let after: String = before
        .lines()
        .filter_map(change)
        .map(|line| line + "\n")
        .collect();
    assert_ne!(before, after);
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, after.as_bytes());
    let hex: String = digest
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    description["records"]["sha256"] = hex.into();
    installation.write(&records, after);
    fs::write(path, description.to_string()).unwrap();
}

#[test]
fn an_event_that_was_cut_out_of_a_backup_is_noticed() {
    let installation = Installation::new();
    edited_claim(&installation);
    installation.run(&["backup", "backup"]);
    tamper_with_backup(&installation, |line| {
        let is_cut = line.contains("\"keyspace\":\"cases\"") && line.contains("downloaded");
        (!is_cut).then(|| line.to_owned())
    });
    let restore = installation.output(&["--data", "copy", "restore", "backup"]);
    assert!(
        text(&restore.stderr).contains("tampered with"),
        "{restore:?}"
    );
    installation.fails(&["--data", "copy", "check"], 1, "not as its event log says");
    let verify = installation.output(&["--data", "copy", "events", "verify"]);
    assert_eq!(verify.status.code(), Some(1));
    assert!(
        text(&verify.stdout).starts_with("the audit trail of case clm-1: the event"),
        "{verify:?}"
    );
}

#[test]
fn a_repository_that_was_rolled_back_fails_against_its_checkpoint_however_that_was_saved() {
    let installation = Installation::new();
    let id = edited_claim(&installation);
    installation.run(&["backup", "backup"]);
    installation.run(&["rm", "CLM-1", &id]);
    let checkpoint = installation.run(&["events", "checkpoint"]);
    assert!(checkpoint.len() < 160);
    let as_json = installation.run(&["--json", "events", "checkpoint"]);
    let as_utf16 = format!("\u{FEFF}Monday\r\n{}\r\n", checkpoint.trim());
    let as_utf16: Vec<u8> = as_utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    installation.run(&["--data", "copy", "restore", "backup"]);
    installation.run(&["--data", "copy", "events", "verify"]);

    for saved in [
        checkpoint.clone().into_bytes(),
        as_json.into_bytes(),
        as_utf16,
    ] {
        installation.write("checkpoint", saved);
        let verify = ["events", "verify", "--checkpoint", "checkpoint"];
        assert!(
            installation
                .run(&verify)
                .contains("against 1 checkpoint: 0 faults")
        );
        let rolled_back = installation.output(&[&["--data", "copy"], &verify[..]].concat());
        assert_eq!(rolled_back.status.code(), Some(1));
        assert!(
            text(&rolled_back.stdout).contains("rolled back"),
            "{rolled_back:?}"
        );
    }
    for (saved, cause) in [
        ("", "holds no checkpoint"),
        (&checkpoint[..70], "cut short"),
    ] {
        installation.write("checkpoint", saved);
        installation.fails(
            &["events", "verify", "--checkpoint", "checkpoint"],
            1,
            cause,
        );
    }
}

/// From RocksDB to another kind of store, where two nodes add to it, and back.
fn the_log_moves_to_another_store_and_back(remote: Installation) {
    let local = Installation::new();
    edited_claim(&local);
    let purged = local.put("CLM-1", "b.txt", "gone", &[]);
    local.run(&["rm", "CLM-1", &purged]);
    local.run(&["trash", "purge", "CLM-1", &purged]);
    let first = local.run(&["events", "checkpoint"]);
    let cursor = local.path("cursor");
    let follow = ["events", "--cursor-file", cursor.to_str().unwrap()];
    local.run(&follow);
    local.run(&["backup", "backup"]);

    remote.run(&["restore", local.path("backup").to_str().unwrap()]);
    assert_eq!(actions(&remote.json(&follow)), "backed_up backup_restored");
    let nodes = [remote.serve(), remote.serve()];
    remote.write("a.txt", "more");
    let mut stored = Vec::new();
    let mut followed = Vec::new();
    for round in 0..6 {
        stored.extend(remote.json(&nodes[round % 2].remotely(&["put", "CLM-2", "a.txt"])));
        let created = [&follow[..], &["--action", "created"]].concat();
        followed.extend(remote.json(&nodes[round / 3].remotely(&created)));
    }
    assert_eq!(field(&followed, "document"), field(&stored, "id"));
    let checkpoints = remote.write(
        "checkpoints",
        first + &remote.run(&["events", "checkpoint"]),
    );
    let verify = [
        "events",
        "verify",
        "--checkpoint",
        checkpoints.to_str().unwrap(),
    ];
    remote.run(&verify);
    remote.run(&["backup", "backup"]);

    let back = Installation::new();
    back.run(&["restore", remote.path("backup").to_str().unwrap()]);
    assert!(
        back.run(&verify)
            .contains("against 2 checkpoints: 0 faults")
    );
}

#[test]
#[ignore = "needs infra/servers"]
fn the_log_moves_to_dynamodb_and_back() {
    the_log_moves_to_another_store_and_back(cluster::initialised(&cluster::direct()));
}

#[test]
#[ignore = "needs infra/servers"]
fn the_log_moves_to_hbase_and_back() {
    let config = hbase::on_hbase(&[casestore_test_support::hbase()]);
    the_log_moves_to_another_store_and_back(cluster::initialised(&config));
}

#[tokio::test]
async fn the_pages_tell_a_view_from_a_download_and_keep_the_audit_to_admins() {
    let installation = Installation::configured("[audit]\nsearches = true");
    let id = edited_claim(&installation);
    let server = installation.serve();
    let token = installation.token("reader", &[]);
    let mut reader = Browser::signed_in(&server, &token).await;
    for page in ["preview", "content"] {
        reader
            .page(&format!("/cases/CLM-1/documents/{id}/{page}"))
            .await;
    }
    for page in [
        "/search?q=hail",
        "/cases/CLM-1?q=roof",
        "/cases/CLM-1",
        "/suggestions?q=C",
    ] {
        reader.page(page).await;
    }
    for path in ["/operations/audit", "/operations/audit.csv"] {
        assert_eq!(
            reader.request("GET", path).send().await.unwrap().status(),
            403
        );
    }
    expect(403, server.request_as(&token, "GET", "/v1/audit")).await;
    expect(
        200,
        server.request_as(&token, "GET", "/v1/audit?case=CLM-1"),
    )
    .await;

    let audit = server.get("/v1/audit?by=reader").await;
    let events = audit["events"].as_array().unwrap();
    assert_eq!(
        actions(events),
        "signed_in downloaded downloaded searched searched"
    );
    assert_eq!(
        [&events[4]["subject"], &events[4]["query"]],
        ["the case CLM-1", "roof"]
    );
    assert_eq!(
        [&events[1]["access"], &events[2]["access"]],
        ["view", "download"]
    );
    let mut admin = Browser::signed_in(&server, &server.token).await;
    let csv = admin
        .page("/operations/audit.csv?by=reader&since=&action=")
        .await;
    assert!(
        installation
            .run(&["audit", "--csv", "--by", "reader"])
            .ends_with(&csv)
    );
    assert_eq!(csv.lines().count(), 6);
}

//! Listing and cancelling jobs.

use std::sync::Arc;

use casestore_core::{Actor, Jobs, Options, Repository};
use casestore_storage::{FolderStore, RocksStore};
use serde_json::{Value, json};

use crate::{cluster, installation::*};

/// More than one step of a merge moves.
const DOCUMENTS: usize = 250;

fn ids_in(installation: &Installation, case: &str) -> Vec<String> {
    field(&installation.json(&["ls", case]), "id")
}

fn ids_in_both_cases(installation: &Installation) -> Vec<String> {
    let mut ids = [ids_in(installation, "A"), ids_in(installation, "B")].concat();
    ids.sort();
    ids
}

#[track_caller]
fn only_job(installation: &Installation) -> Value {
    let mut jobs = installation.json(&["job", "list"]);
    assert_eq!(jobs.len(), 1, "{jobs:?}");
    jobs.remove(0)
}

/// Leaves a merge of A into B as a server would that stopped after its first step, and gives the
/// documents' IDs. The merge stays there until something starts workers, which neither listing
/// nor cancelling does.
fn begin_merge_and_stop(installation: &Installation) -> Vec<String> {
    let mut manifest = "case,name\nB,already-there\n".to_owned();
    for number in 0..DOCUMENTS {
        manifest += &format!("A,n{number}\n");
    }
    installation.write("m.csv", manifest);
    installation.run(&["import", "m.csv"]);
    let ids = ids_in_both_cases(installation);
    assert_eq!(ids.len(), DOCUMENTS + 1);

    // The store is closed by the time this runtime has been dropped.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let data = installation.path("casestore-data");
        let records = RocksStore::open(&data.join("store"), 8 << 20)
            .await
            .unwrap();
        let content = FolderStore::new(data.join("content"));
        let opened = Repository::open(Arc::new(records), Arc::new(content), Options::default());
        let repository = opened.await.unwrap();

        let admin = Actor::admin("clerk");
        let from = "A".parse().unwrap();
        let into = "B".parse().unwrap();
        repository.begin_merge(&admin, &from, &into).await.unwrap();
        assert!(Jobs::new(&repository).advance().await.unwrap());
    });
    ids
}

/// Cancels a merge that is part of the way through, and checks what it leaves.
fn check_cancelling(cancel: impl Fn(&Installation, &str) -> Value) {
    let installation = Installation::new();
    let ids = begin_merge_and_stop(&installation);
    let running = only_job(&installation);
    let id = running["id"].as_str().unwrap();
    let moved = running["done"].as_u64().unwrap() as usize;
    assert_eq!(running["state"], "running");
    assert!(running["finished_at"].is_null());
    assert!(0 < moved && moved < DOCUMENTS, "{running}");

    let answer = cancel(&installation, id);
    assert!(answer["finished_at"].is_string(), "{answer}");
    assert_eq!(
        cancel(&installation, id),
        answer,
        "asking twice is harmless"
    );
    let cancelled = only_job(&installation);
    assert_eq!(cancelled["id"], id);
    assert_eq!(cancelled["state"], "cancelled");
    assert_eq!(cancelled["done"], moved);
    assert!(
        cancelled["problem"]
            .as_str()
            .unwrap()
            .contains("cancelled by")
    );
    assert!(
        installation
            .run(&["job", "cancel", id])
            .contains("is cancelled")
    );

    // A server's workers do not take it up again.
    let _server = installation.serve();
    assert_eq!(installation.search("case:B").len(), moved + 1);
    assert_eq!(ids_in(&installation, "A").len(), DOCUMENTS - moved);
    assert_eq!(ids_in_both_cases(&installation), ids);
    assert_eq!(only_job(&installation), cancelled);

    for case in ["A", "B"] {
        let old = ids_in(&installation, case).remove(0);
        installation.run(&["edit", case, &old, "--attr", "seen=true"]);
        installation.run(&["case", "edit", case, "--title", "Still here"]);
        let new = installation.put(case, "later.txt", "later", &[]);
        assert!(ids_in(&installation, case).contains(&new));
    }

    // Merging again is another job, which moves the rest.
    installation.run(&["case", "merge", "A", "B"]);
    assert_ne!(only_job(&installation)["id"], id);
    assert_eq!(ids_in(&installation, "A").len(), 0);
    assert_eq!(ids_in(&installation, "B").len(), ids.len() + 2);
}

#[test]
fn a_merge_cancelled_as_a_job_loses_nothing_and_leaves_both_cases_writable() {
    check_cancelling(|installation, id| installation.json(&["job", "cancel", id]).remove(0));
}

/// The command is one `DELETE /v1/cases/{case}/merge`.
#[test]
fn a_merge_cancelled_by_its_case_loses_nothing_and_leaves_both_cases_writable() {
    check_cancelling(|installation, _| installation.json(&["case", "cancel-merge", "A"]).remove(0));
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_merge_is_cancelled_over_http_on_a_node_with_no_workers() {
    let installation = cluster::initialised(&cluster::direct());
    let server = installation.serve_with(&["--role", "api"]);
    let in_a = expect(201, server.upload("A", "{}", "a")).await;
    let in_b = expect(201, server.upload("B", "{}", "b")).await;

    for is_by_case in [true, false] {
        let begin = server.request("POST", "/v1/cases/A/merge");
        expect(202, begin.json(&json!({"case": "B"}))).await;
        let running = server.get("/v1/jobs").await["jobs"][0].take();
        assert_eq!(running["state"], "running");

        let route = if is_by_case {
            "/v1/cases/A/merge".to_owned()
        } else {
            format!("/v1/jobs/{}", running["id"].as_str().unwrap())
        };
        let answer = expect(200, server.request("DELETE", &route)).await;
        assert_eq!(expect(200, server.request("DELETE", &route)).await, answer);
        let cancelled = server.get("/v1/jobs").await["jobs"][0].take();
        assert_eq!(cancelled["id"], running["id"]);
        assert_eq!(cancelled["state"], "cancelled");
    }

    for (case, document) in [("A", in_a), ("B", in_b)] {
        let listing = server.get(&format!("/v1/cases/{case}/documents")).await;
        assert_eq!(listing["documents"], json!([document]));
        expect(201, server.upload(case, "{}", "later")).await;
    }
}

#[tokio::test]
async fn a_finished_merge_is_listed_with_its_progress_and_cancelling_it_changes_nothing() {
    let installation = Installation::new();
    for name in ["a.txt", "b.txt", "c.txt"] {
        installation.put("A", name, name, &[]);
    }
    let none = installation.output(&["job", "list"]);
    assert!(none.status.success());
    assert_eq!(text(&none.stdout), "");
    assert_eq!(text(&none.stderr), "no jobs\n");

    installation.run(&["case", "merge", "A", "B"]);
    let job = only_job(&installation);
    let id = job["id"].as_str().unwrap();
    assert_eq!(job["kind"], "merge");
    assert_eq!(job["subject"], "A into B");
    assert_eq!(job["state"], "done");
    assert_eq!(job["done"], 3);
    assert_eq!(job["refused"], 0);
    assert!(job["finished_at"].is_string());
    let table = installation.run(&["job", "list"]);
    for cell in ["PROGRESS", id, "A into B", "3 done"] {
        assert!(table.contains(cell), "{table}");
    }

    let server = installation.serve();
    let said = installation.run(&server.remotely(&["job", "cancel", id]));
    assert!(said.contains("had already finished"), "{said}");
    let merge = expect(200, server.request("DELETE", "/v1/cases/A/merge")).await;
    assert_eq!(merge["moved"], 3);
    assert!(merge["problem"].is_null());
    assert_eq!(server.get("/v1/jobs").await["jobs"], json!([job]));
}

#[tokio::test]
async fn an_unknown_job_and_too_low_a_role_are_named() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.put("A", "a.txt", "a", &[]);

    let unknown = "there is no job \"0123\"; `casestore job list` shows them";
    installation.fails(&["job", "cancel", "0123"], 1, unknown);
    for id in ["", ".."] {
        installation.fails(&["job", "cancel", id], 2, "give a job's ID");
    }
    expect(404, server.request("DELETE", "/v1/jobs/0123")).await;
    expect(404, server.request("DELETE", "/v1/cases/A/merge")).await;

    installation.run(&["case", "merge", "A", "B"]);
    let job = only_job(&installation);
    let id = job["id"].as_str().unwrap();
    for role in ["reader", "writer"] {
        let token = installation.token(role, &[]);
        let caller = ["--url", &server.url, "--token", &token];
        let commands: [&[&str]; 3] = [
            &["job", "list"],
            &["job", "cancel", id],
            &["case", "cancel-merge", "A"],
        ];
        for command in commands {
            // A writer may cancel a bulk job of their own.
            let is_for_writers = role == "reader" && command[1] == "cancel";
            let needed = if is_for_writers {
                "needs the writer role"
            } else {
                "needs the admin role"
            };
            installation.fails(&[&caller, command].concat(), 1, needed);
        }
    }
}

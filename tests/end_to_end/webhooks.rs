//! Webhooks, as a receiver built on PyPI's `standardwebhooks` gets them.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use axum::http::StatusCode;
use serde_json::Value;

use crate::installation::*;

const SECRET: &str = "whsec_dGVzdHRlc3R0ZXN0dGVzdHRlc3R0ZXN0dGVzdA==";
const OTHER_SECRET: &str = "whsec_b3RoZXJvdGhlcm90aGVyb3RoZXJvdGhlcg==";

/// Killed when dropped.
struct Receiver {
    child: Child,
    port: String,
    file: PathBuf,
}

impl Receiver {
    fn start(port: &str, file: PathBuf) -> Self {
        let python = std::env::var("CASESTORE_WEBHOOK_PYTHON").expect("run this with infra/test");
        let mut child = Command::new(python)
            .arg("tests/end_to_end/receiver.py")
            .args([port, SECRET])
            .arg(&file)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let port = port.expect("the receiver did not start").unwrap();
        Self { child, port, file }
    }

    fn requests(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.file).unwrap_or_default();
        text.lines().flat_map(serde_json::from_str).collect()
    }

    fn ids(&self) -> BTreeSet<String> {
        field(&self.requests(), "id").into_iter().collect()
    }

    fn section(&self, name: &str, rest: &str) -> String {
        format!(
            "[[webhook]]\nname = '{name}'\nurl = 'http://127.0.0.1:{}/hook'\n{rest}\n",
            self.port
        )
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn import(installation: &Installation, case: &str, count: usize) {
    let rows: String = (0..count)
        .map(|number| format!("{case},Private Name {number}\n"))
        .collect();
    installation.write("rows.csv", format!("case,name\n{rows}"));
    installation.run(&["import", "rows.csv"]);
}

fn webhook_status(installation: &Installation, position: usize) -> Value {
    installation.json(&["status"])[0]["webhooks"][position].clone()
}

#[test]
#[ignore = "needs standardwebhooks, which infra/test installs"]
fn every_event_arrives_signed_across_a_kill_of_each_side() {
    let installation = Installation::new();
    let receiver = Receiver::start("0", installation.path("requests"));
    // Two secrets, as while one replaces the other.
    let section = receiver.section("claims", &format!("secret = '{OTHER_SECRET} {SECRET}'"));
    installation.write("config.toml", section);
    // Before any server has run.
    import(&installation, "A", 150);

    let server = installation.serve();
    eventually("some events arrive", || receiver.ids().len() >= 20);
    drop(server);
    import(&installation, "B", 50);
    let _server = installation.serve();
    eventually("more arrive", || receiver.ids().len() >= 60);

    let (port, file) = (receiver.port.clone(), receiver.file.clone());
    drop(receiver);
    import(&installation, "C", 20);
    eventually("the status shows it", || {
        webhook_status(&installation, 0)["failures"] != 0
    });
    let receiver = Receiver::start(&port, file);

    let events = installation.json(&["events"]);
    let all: BTreeSet<_> = field(&events, "id").into_iter().collect();
    assert!(all.len() > 220);
    eventually("all events arrive", || receiver.ids() == all);
    for request in receiver.requests() {
        let data = &request["message"]["data"];
        assert_eq!(data["id"], request["id"], "{request}");
        assert!(
            !request.to_string().contains("Private") && data["subject"].is_null(),
            "{request}"
        );
    }
    let first = &receiver.requests()[0]["message"];
    assert_eq!(
        (&first["type"], &first["timestamp"]),
        (&"document.created".into(), &events[0]["at"])
    );
    eventually("the status is well again", || {
        let status = webhook_status(&installation, 0);
        status["problem"].is_null() && status["lag_seconds"] == 0.0
    });
}

#[tokio::test]
#[ignore = "needs standardwebhooks, which infra/test installs"]
async fn receivers_that_hang_or_refuse_delay_no_other_and_show() {
    let installation = Installation::new();
    let good = Receiver::start("0", installation.path("good"));
    let refusing = Receiver::start("0", installation.path("refusing"));
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!(
        "http://user:hidden@{}/hidden?hidden",
        silent.local_addr().unwrap()
    );
    let sections = [
        refusing.section("refusing", &format!("secret = '{OTHER_SECRET}'")),
        format!("[[webhook]]\nurl = '{silent_url}'\nsecret = '{SECRET}'\n"),
        good.section(
            "good",
            "secret_env = 'HOOK_SECRET'\nactions = ['Deleted']\nconcurrency = 4",
        ),
    ];
    installation.write("config.toml", sections.concat());
    installation.fails(
        &["serve", "--listen", "127.0.0.1:0"],
        1,
        "set the variable HOOK_SECRET",
    );
    let mut serve = installation.command(&["serve", "--listen", "127.0.0.1:0"]);
    let server = installation.start(serve.env("HOOK_SECRET", SECRET));

    import(&installation, "A", 10);
    installation.run(&["bulk", "delete", "--case", "A", "--query", "*"]);
    eventually("the deletions arrive", || good.ids().len() == 10);
    assert!(
        good.requests()
            .iter()
            .all(|request| request["message"]["type"] == "document.deleted")
    );
    eventually("the others fail", || {
        (0..2).all(|hook| webhook_status(&installation, hook)["failures"] != 0)
    });
    assert!(
        refusing
            .requests()
            .iter()
            .all(|request| request["refused"].is_string())
    );

    let status = installation.run(&["status"]);
    let metrics = expect(200, server.request("GET", "/metrics"))
        .await
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        status.contains("answered 401") && status.contains("timed out"),
        "{status}"
    );
    assert!(
        metrics.contains("casestore_webhook_failing{webhook=\"refusing\"} 1"),
        "{metrics}"
    );
    assert!(
        metrics.contains("casestore_webhook_failing{webhook=\"good\"} 0"),
        "{metrics}"
    );
    assert!(!(status + &metrics).contains("hidden"));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_events_sent_together_the_one_told_to_wait_longest_counts() {
    let answer = |axum::Json(message): axum::Json<Value>| async move {
        match message["data"]["case"].as_str() {
            Some("B") => StatusCode::GONE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    let installation = Installation::new();
    installation.write(
        "config.toml",
        format!("[[webhook]]\nurl = 'http://{address}'\nsecret = '{SECRET}'\nconcurrency = 4\n"),
    );
    for case in ["A", "B", "C"] {
        import(&installation, case, 1);
    }
    let _server = installation.serve();
    eventually("it fails", || {
        webhook_status(&installation, 0)["failures"] != 0
    });
    let status = webhook_status(&installation, 0);
    assert!(
        status["problem"].as_str().unwrap().contains("answered 410"),
        "{status}"
    );
}

#[test]
fn a_mistake_in_a_webhook_is_named() {
    let good = format!("url = 'http://127.0.0.1:9/'\nsecret = '{SECRET}'\n");
    for (section, cause) in [
        (good.replace("http:", "ftp:"), "write its url like"),
        (good.replace(SECRET, "hunter2"), "whsec_"),
        (
            "url = 'http://127.0.0.1:9/'".to_owned(),
            "either secret or secret_env",
        ),
        (format!("{good}actions = ['uploaded']"), "is not an action"),
        (format!("{good}action = ['created']"), "unknown field"),
        (format!("{good}concurrency = 0"), "1 to 64"),
        (format!("{good}[[webhook]]\n{good}"), "a name of its own"),
    ] {
        Installation::configured(&format!("[[webhook]]\n{section}")).fails(&["init"], 1, cause);
    }
}

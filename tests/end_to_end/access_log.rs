//! The access log.

use std::fs;

use serde_json::{Value, json};

use crate::{
    browser::{Browser, header},
    installation::*,
    workbench::*,
};

/// Waits for the line of a last request, since lines are written in the background.
async fn log_so_far(bench: &Workbench) -> String {
    let last = bench
        .server
        .request("GET", "/v1/cases")
        .send()
        .await
        .unwrap();
    let read = || {
        fs::read_to_string(bench.installation.path("casestore-data/access.log")).unwrap_or_default()
    };
    eventually("the line is written", || {
        read().contains(header(&last, "x-request-id"))
    });
    read()
}

#[tokio::test]
async fn it_names_callers_and_refusals_and_holds_no_secret_and_no_search() {
    let bench = Workbench::on(Installation::configured(
        "[access_log]\nformat = 'json'\nfile = 'access.log'",
    ));
    let server = &bench.server;
    let route = bench.put("a.txt", "First").await;
    let reader = bench.installation.token("reader", &[]);
    expect(
        403,
        server
            .request_as(&reader, "DELETE", &route)
            .header("x-request-id", "from-proxy-1")
            .header("x-forwarded-for", "192.0.2.7"),
    )
    .await;
    expect(401, server.request_as("hidden", "GET", "/v1/cases")).await;
    server.get("/v1/search?q=hidden").await;
    expect(
        400,
        server.request("GET", "/v1/search?q=hidden&limit=hidden"),
    )
    .await;
    Browser::signed_in(server, &reader)
        .await
        .page("/search?q=hidden")
        .await;
    expect(
        400,
        server.request("POST", &format!("/v1/users/{reader}/revoke")),
    )
    .await;
    let mut secrets = vec!["hidden".to_owned(), reader, server.token.clone()];
    for link in [
        bench
            .send(201, "POST", &format!("{route}/shares"), json!({}))
            .await,
        server.get(&format!("{route}/link")).await,
    ] {
        let path = link["url"]
            .as_str()
            .unwrap()
            .strip_prefix(&server.url)
            .unwrap();
        for (method, path) in [
            ("GET", path),
            ("POST", path),
            ("GET", &format!("{path}/")),
            ("GET", &format!("/{path}")),
        ] {
            server.request_as("", method, path).send().await.unwrap();
        }
        let secret = path.rsplit('/').next().unwrap();
        secrets.push(secret[secret.len() - 20..].to_owned());
    }

    let log = log_so_far(&bench).await;
    for secret in secrets {
        assert!(!log.contains(&secret), "{secret}: {log}");
    }
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let line = |key: &str, value: Value| lines.iter().find(|line| line[key] == value).unwrap();
    let refused = line("request_id", json!("from-proxy-1"));
    assert_eq!(
        json!(
            [
                "caller",
                "method",
                "path",
                "status",
                "peer",
                "forwarded_for"
            ]
            .map(|key| &refused[key])
        ),
        json!(["reader", "DELETE", route, 403, "127.0.0.1", "192.0.2.7"])
    );
    assert!(refused["refusal"].as_str().unwrap().contains("writer role"));
    assert!(line("status", json!(401))["refusal"].is_string());
    for page in ["/sign-in", "/search"] {
        assert_eq!(line("path", json!(page))["caller"], "reader");
    }
}

#[tokio::test]
async fn a_text_log_keeps_users_text_in_its_field_and_follows_a_rotation() {
    let bench = Workbench::on(Installation::configured(
        "[access_log]\nfile = 'access.log'",
    ));
    let token = bench
        .installation
        .run(&["token", "create", r#"a" 200 "b"#, "--role", "reader"]);
    expect(
        403,
        bench
            .server
            .request_as(token.trim(), "GET", "/v1/tokens")
            .header("x-request-id", "two words"),
    )
    .await;
    let log = log_so_far(&bench).await;
    assert!(
        log.contains(r#" "a\" 200 \"b" GET "/v1/tokens" 403 "#) && !log.contains("two words"),
        "{log}"
    );

    fs::rename(
        bench.installation.path("casestore-data/access.log"),
        bench.installation.path("old.log"),
    )
    .unwrap();
    assert_eq!(log_so_far(&bench).await.lines().count(), 1);

    Installation::configured("[access_log]\nfile = 'absent/access.log'").fails(
        &["serve", "--listen", "127.0.0.1:0"],
        1,
        "absent/access.log",
    );
}

#[tokio::test]
async fn an_output_that_nobody_reads_holds_up_no_request_and_no_stop() {
    let installation = Installation::configured("[access_log]");
    let mut server = installation.start(
        installation
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .stdout(std::process::Stdio::piped()),
    );
    for _ in 0..100 {
        server
            .request("GET", &"/long".repeat(400))
            .send()
            .await
            .unwrap();
    }
    server.signal(rustix::process::Signal::TERM);
    eventually("it stops", || server.child.try_wait().unwrap().is_some());
}

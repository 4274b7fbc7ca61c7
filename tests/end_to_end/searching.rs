//! Queries as people type them, through the commands, the API and the pages.

use serde_json::Value;

use crate::{
    browser::{Browser, between},
    installation::*,
};

fn warnings(installation: &Installation, arguments: &[&str]) -> String {
    let output = installation.output(arguments);
    text(&output.stderr)
}

#[test]
fn every_command_that_takes_a_query_warns_of_it_or_refuses_it() {
    let installation = Installation::new();
    installation.put(
        "C",
        "a.txt",
        "The reimbursement",
        &["--attr", "loss_date=2024-03-01"],
    );
    let unclear = "loss_date:>03/01/2024";
    let expected = "could be 2024-01-03 or 2024-03-01";
    for command in [
        &["search", unclear][..],
        &["report", unclear],
        &["ls", "C", "--query", unclear],
        &["ls", "--query", unclear],
        &["export", "--query", unclear, "all.zip"],
        &["export", "C", "--query", unclear, "folder"],
    ] {
        assert!(
            warnings(&installation, command).contains(expected),
            "{command:?}"
        );
    }
    for command in [
        &["bulk", "delete", "--query", unclear][..],
        &["dispose", "--query", unclear],
        &["index", "add", "odd", "--filter", unclear],
        &[
            "retention",
            "add",
            "odd",
            "--query",
            unclear,
            "--keep",
            "7y",
            "--from",
            "created",
        ],
    ] {
        installation.fails(command, 1, expected);
    }
    assert!(
        warnings(&installation, &["search", "reimbersement"])
            .contains("did you mean: reimbursement")
    );
    assert!(warnings(&installation, &["search", "los_date:2024"]).contains("attribute los_date"));
    assert!(
        warnings(&installation, &["report", "* -los_date:2024"]).contains("attribute los_date")
    );
    assert!(
        warnings(&installation, &["search", "loss_date:1 mars 2024"])
            .contains("loss_date holds dates")
    );
    assert!(
        warnings(&installation, &["ls", "C", "-q", "@from:x"]).contains("does not read the files")
    );
}

#[test]
fn a_row_imported_in_a_zone_is_found_under_its_day_there() {
    let installation = Installation::new();
    installation.write("rows.csv", "case,name,created_at\nC1,letter,2024-04-01\n");
    let berlin = ["--time-zone", "Europe/Berlin"];
    installation.run(&[&["import", "rows.csv"][..], &berlin].concat());
    let day = "created_at:2024-04-01";
    for command in [&["search", day][..], &["ls", "C1", "-q", day]] {
        assert_eq!(installation.json(&[command, &berlin].concat()).len(), 1);
        assert_eq!(installation.json(command).len(), 0);
    }
    let edit = ["bulk", "edit", "--query", day, "--attr", "seen=true"];
    installation.run(&[&edit[..], &berlin].concat());
    assert_eq!(installation.search("seen:true"), ["letter"]);
    installation.fails(
        &["search", day, "--time-zone", "Berlin"],
        1,
        "like Europe/Berlin",
    );
}

#[test]
fn other_languages_rebuild_the_index_by_themselves() {
    let installation = Installation::new();
    installation.put("C", "Häuser.txt", "Two invoices", &[]);
    assert_eq!(
        (
            installation.search("invoice").len(),
            installation.search("Haus").len()
        ),
        (1, 0)
    );
    installation.run(&["bulk", "edit", "--query", "invoice", "--attr", "seen=true"]);
    assert_eq!(installation.search("seen:true").len(), 1);

    installation.write("config.toml", "[search]\nlanguages = ['German']");
    assert_eq!(installation.search("Haus").len(), 1);
    assert_eq!(installation.json(&["ls", "C", "-q", "Haus"]).len(), 1);
    installation.write("config.toml", "[search]\nlanguages = ['klingon']");
    installation.fails(&["status"], 1, "choose from arabic");
}

#[tokio::test]
async fn a_failure_page_keeps_the_query_and_tells_only_admins_where_the_engine_is() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let installation =
        Installation::configured(&format!("[search]\nkind = 'solr'\nurl = 'http://{closed}'"));
    let server = installation.serve();
    let reader = installation.token("reader", &[]);
    for (token, is_told) in [(&reader, false), (&server.token, true)] {
        let browser = Browser::signed_in(&server, token).await;
        let page = browser
            .request("GET", "/search?q=roof+leak")
            .send()
            .await
            .unwrap();
        assert_eq!(page.status(), 503);
        let page = page.text().await.unwrap();
        assert_eq!(
            between(&page, "name=\"q\" value=\"", "\"").next(),
            Some("roof leak")
        );
        let answer = server
            .request_as(token, "GET", "/v1/search?q=roof")
            .send()
            .await
            .unwrap();
        let problem: Value = answer.json().await.unwrap();
        for shown in [page, problem.to_string()] {
            assert_eq!(shown.contains(&closed.to_string()), is_told, "{shown}");
        }
    }
}

//! Changing many documents, from the command line and the pages.

use std::fs;

use crate::{browser::*, installation::*};

pub fn fill(installation: &Installation) {
    let rows = "case,name,type\nA,a1,estimate\nA,a2,invoice\nB,b1,estimate\nB,=b2,invoice\n";
    installation.write("m.csv", rows);
    installation.run(&["import", "m.csv"]);
}

pub fn id_of(installation: &Installation, name: &str) -> String {
    field(
        &installation.json(&["search", &format!("name:{name}")]),
        "id",
    )
    .remove(0)
}

#[test]
fn bulk_commands_return_when_done_with_no_server_and_say_what_they_refused() {
    let installation = Installation::new();
    fill(&installation);
    let edit = [
        "bulk",
        "edit",
        "--query",
        "type:estimate",
        "--attr",
        "seen=true",
    ];
    let planned = installation.run(&[&edit[..], &["--dry-run"]].concat());
    assert!(
        planned.contains("a1") && planned.contains("2 documents would be changed"),
        "{planned}"
    );
    assert_eq!(installation.search("seen:true"), [""; 0]);
    assert_eq!(installation.json(&edit)[0]["done"], 2);
    assert_eq!(installation.search("seen:true"), ["a1", "b1"]);

    installation.put("A", "letter.txt", "asbestos", &[]);
    installation.put("A", "locked.pdf", crate::samples::locked_pdf(), &[]);
    let held = installation.output(&[
        "bulk",
        "hold",
        "--query",
        "asbestos OR b2",
        "--reason",
        "subpoena",
        "--name",
        "Smith",
    ]);
    assert!(
        text(&held.stdout).contains("locked.pdf")
            && text(&held.stdout).contains("2 documents held"),
        "{held:?}"
    );

    installation.fails(
        &[
            "bulk",
            "move",
            "--query",
            "type:invoice",
            "C",
            "--report",
            "moved.csv",
        ],
        1,
        "legal hold (subpoena)",
    );
    assert_eq!(field(&installation.json(&["ls", "C"]), "name"), ["a2"]);
    let report = fs::read_to_string(installation.path("moved.csv")).unwrap();
    assert!(
        report.contains(",a2,changed,") && report.contains(",'=b2,refused,"),
        "{report}"
    );
    installation.fails(
        &["bulk", "delete", "--query", "*", "--report", "moved.csv"],
        1,
        "name a new file",
    );

    assert_eq!(
        installation
            .json(&["hold", "list", "--name", "smith"])
            .len(),
        2
    );
    installation.run(&["hold", "release", "--name", "Smith"]);
    installation.write(
        "ids.txt",
        format!(
            "id\r\n{}\r\n{}\r\n",
            id_of(&installation, "=b2"),
            id_of(&installation, "a1")
        ),
    );
    installation.run(&["bulk", "delete", "--ids", "ids.txt"]);
    assert_eq!(field(&installation.json(&["ls", "B"]), "name"), ["b1"]);
    installation.fails(&["bulk", "delete"], 2, "--query");
}

#[test]
fn a_bulk_job_is_complete_while_the_index_is_paused() {
    let installation = Installation::new();
    let _server = installation.serve();
    installation.run(&["index", "wait"]);
    installation.run(&["index", "pause", "default"]);
    fill(&installation);
    assert_eq!(
        installation.json(&[
            "bulk",
            "hold",
            "--query",
            "type:invoice",
            "--reason",
            "audit"
        ])[0]["done"],
        2
    );
    assert_eq!(
        installation.json(&["bulk", "delete", "--query", "type:estimate"])[0]["done"],
        2
    );
}

#[tokio::test]
async fn the_pages_ask_before_a_move_starts_a_case_or_shows_more_and_keep_a_job_to_its_starter() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.run(&["case", "create", "SECRET", "--group", "legal"]);
    installation.run(&["case", "create", "OPEN"]);
    let id = installation.put("SECRET", "a.txt", "a", &[]);
    let mut browser = Browser::signed_in(&server, &installation.token("writer", &["legal"])).await;
    let csrf = browser.csrf().await;
    let post = async |path: &str, to: &str, confirmed: &str| {
        let form = [
            ("csrf", csrf.as_str()),
            ("action", "move"),
            ("case", to),
            ("id", &id),
            ("confirmed", confirmed),
        ];
        browser
            .request("POST", path)
            .form(&form)
            .send()
            .await
            .unwrap()
    };

    for path in [format!("/cases/SECRET/documents/{id}").as_str(), "/jobs"] {
        assert!(
            post(path, "TYPO", "")
                .await
                .text()
                .await
                .unwrap()
                .contains("Start the case TYPO?")
        );
        assert!(
            post(path, "OPEN", "")
                .await
                .text()
                .await
                .unwrap()
                .contains("Everyone who is signed in can see OPEN")
        );
    }
    assert_eq!(
        field(&installation.json(&["ls"]), "case"),
        ["OPEN", "SECRET"]
    );
    assert_eq!(show(&installation, &id)["case"], "SECRET");

    let started = post("/jobs", "OPEN", "yes").await;
    let job = header(&started, "location");
    eventually("the job moves it", || {
        show(&installation, &id)["case"] == "OPEN"
    });
    assert!(browser.page(job).await.contains("a.txt"));
    let mut other = Browser::signed_in(&server, &installation.token("writer", &[])).await;
    let cancel = [("csrf", other.csrf().await)];
    assert_eq!(
        other.request("GET", job).send().await.unwrap().status(),
        404
    );
    assert_eq!(
        other
            .request("POST", job)
            .form(&cancel)
            .send()
            .await
            .unwrap()
            .status(),
        403
    );
}

//! Changing many documents, retention rules and erasing a case, from the command line and the pages.

use std::fs;

use crate::{installation::*, web::*};

fn fill(installation: &Installation) {
    let rows = "case,name,type\nA,a1,estimate\nA,a2,invoice\nB,b1,estimate\nB,=b2,invoice\n";
    installation.write("m.csv", rows);
    installation.run(&["import", "m.csv"]);
}

fn id_of(installation: &Installation, name: &str) -> String {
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

#[test]
fn a_rule_whose_query_finds_nothing_draws_a_warning() {
    let installation = Installation::new();
    fill(&installation);
    let warns = |name, query| {
        let terms = ["--keep", "P1Y", "--from", "created"];
        let add = [&["retention", "add", name, "--query", query], &terms[..]].concat();
        let output = installation.output(&add);
        assert!(output.status.success(), "{output:?}");
        text(&output.stderr).contains("finds no document")
    };
    assert!(!warns("right", "type:invoice"));
    assert!(warns("mistyped", "type:invioce"));
}

#[test]
fn a_schedule_retains_by_type_and_a_scoped_disposal_writes_its_report() {
    let installation = Installation::new();
    installation.write("m.csv", "case,name,type,created_at\nA,old,invoice,2001-01-01\nB,other,invoice,2001-01-01\nA,new,invoice,\n");
    installation.run(&["import", "m.csv"]);
    installation.run(&[
        "retention",
        "add",
        "invoices",
        "--query",
        "type:invoice",
        "--keep",
        "10 years",
        "--from",
        "created",
    ]);
    let new = id_of(&installation, "new");
    assert!(
        installation
            .run(&["show", &new])
            .contains("10 years after its creation")
    );
    installation.fails(&["rm", "A", &new], 1, "by the rule \"invoices\"");
    installation.fails(&["mv", "A", &new, "B"], 1, "retention");
    installation.fails(&["case", "erase", "A", "--yes"], 1, "retention");
    installation.run(&["mv", "A", &new, "B", "--refile"]);
    installation.run(&["edit", "B", &new, "--attr", "type=memo"]);
    installation.fails(&["rm", "B", &new], 1, "retention");

    installation.run(&[
        "dispose",
        "--case",
        "A",
        "--report",
        "disposed.csv",
        "--yes",
    ]);
    let report = fs::read_to_string(installation.path("disposed.csv")).unwrap();
    assert!(
        report.lines().count() == 2 && report.contains(",old,") && report.contains(",purged,"),
        "{report}"
    );
    assert_eq!(installation.search("*"), ["new", "other"]);

    installation.run(&["hold", "place", "B", "--reason", "audit"]);
    installation.run(&["backup", "backup"]);
    let restored = Installation::new();
    restored.run(&["restore", installation.path("backup").to_str().unwrap()]);
    assert_eq!(
        field(&restored.json(&["retention", "list"]), "name"),
        ["invoices"]
    );
    assert_eq!(field(&restored.json(&["hold", "list"]), "case"), ["B"]);
    assert_eq!(
        field(&restored.json(&["ls", "--query", "@hold:audit"]), "case"),
        ["B"]
    );
}

#[test]
fn an_erased_case_leaves_no_trace_on_disk_and_no_import_brings_it_back() {
    let installation = Installation::new();
    installation.write("cases.csv", "case,title,insured\nA,Zyxwvut,Qponmlk\n");
    installation.write("m.csv", "case,name\nA,Jihgfed\n");
    let import = || {
        installation.run(&["import", "--cases", "cases.csv"]);
        installation.run(&["import", "m.csv"]);
    };
    import();
    assert_eq!(installation.search("@case.insured:Qponmlk"), ["Jihgfed"]);

    installation.fails(&["case", "erase", "A"], 1, "add --yes");
    let receipt = installation
        .json(&["case", "erase", "A", "--yes"])
        .remove(0);
    assert_eq!(
        (&receipt["is_erased"], &receipt["documents"]),
        (&true.into(), &1.into())
    );
    import();
    assert_eq!(
        installation.json(&["ls"]).len() + installation.json(&["ls", "--query", "zyxwvut"]).len(),
        0
    );
    assert_eq!(
        installation.json(&["case", "erase", "A", "--yes"]),
        [receipt]
    );

    installation.run(&["gc"]);
    for file in walkdir::WalkDir::new(installation.path("casestore-data"))
        .into_iter()
        .flatten()
    {
        let content = text(&fs::read(file.path()).unwrap_or_default()).to_lowercase();
        assert!(
            !["zyxwvut", "qponmlk", "jihgfed"]
                .iter()
                .any(|word| content.contains(word)),
            "{file:?}"
        );
    }
    installation.run(&["case", "create", "A"]);
    installation.fails(&["case", "create", "A"], 1, "exists already");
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

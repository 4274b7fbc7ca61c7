//! The retention schedule's rules, from the command line.

use std::fs;

use crate::{
    bulk::{fill, id_of},
    installation::*,
};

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

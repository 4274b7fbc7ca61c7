//! `report` and `dump`.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::installation::*;

fn claims(config: &str) -> Installation {
    let installation = Installation::configured(config);
    let rows = "case,name,created_at,type,adjuster,amount\n\
        A,a,2024-03-01,invoice,desk 14,10.10\nA,b,2024-03-09,invoice,desk 14,2.40\n\
        B,c,2024-04-01,invoice,=cmd,-7\nB,d,2024-04-02,memo,desk 14,\n";
    installation.write("rows.csv", rows);
    installation.run(&["import", "rows.csv"]);
    installation.run(&["case", "edit", "A", "--attr", "line=motor"]);
    installation.put("B", "letter.txt", "Asbestos in the\n\"roof\".", &[]);
    installation
}

#[test]
fn a_report_is_a_table_csv_or_json() {
    let installation = claims("");
    let report = [
        "report",
        "type:invoice",
        "--by",
        "adjuster",
        "--by",
        "created_at:month",
        "--sum",
        "amount",
    ];
    let rows = json!([
        {"by": ["=cmd", "2024-04"], "count": 1, "sum": {"amount": -7}},
        {"by": ["desk 14", "2024-03"], "count": 2, "sum": {"amount": 12.5}},
    ]);
    assert_eq!(
        installation.json(&report),
        [json!({"total": 3, "rows": rows})]
    );
    assert_eq!(
        installation.run(&[&report[..], &["--csv"]].concat()),
        "\u{FEFF}adjuster,created_at:month,count,sum of amount\n'=cmd,2024-04,1,-7\ndesk 14,2024-03,2,12.5\n"
    );
    assert!(
        installation
            .run(&report)
            .ends_with("desk 14   2024-03               2          12.50\n")
    );

    installation.run(&[
        "index",
        "add",
        "small",
        "--filter",
        "type:invoice",
        "--attribute",
        "type",
    ]);
    installation.run(&["index", "wait"]);
    let small = installation
        .json(&["report", "--index", "small", "--sum", "amount"])
        .remove(0);
    assert_eq!(small["total"], 3);
    assert!(
        small["warnings"][0]
            .as_str()
            .unwrap()
            .contains("leaves out the attribute amount")
    );
    installation.fails(
        &["report", "--by", "created_at:months"],
        1,
        "write year, quarter, month",
    );
    installation.fails(&["report", "--by", "a,b,c"], 1, "at most 2 fields");
}

fn dumped(installation: &Installation, file: &str) -> Vec<Value> {
    let lines = fs::read_to_string(installation.path("dump").join(file)).unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn a_dump_needs_no_index_is_one_event_and_is_for_admins() {
    let installation = claims("[search]\nkind = 'none'");
    let gone = installation.put("B", "gone.txt", "deleted", &[]);
    installation.run(&["rm", "B", &gone]);
    let server = installation.serve();
    let letter = installation.json(&["ls", "B", "-q", "letter"]).remove(0);
    let text = || installation.json(&["ls", "B", "-q", "@text:done"]).len() == 1;
    eventually("the text is extracted", text);

    installation.write("dump/documents.jsonl", "from an earlier dump");
    let summary = installation.json(&["dump", "dump"]).remove(0);
    assert_eq!(fs::read_dir(installation.path("dump")).unwrap().count(), 4);
    assert_eq!(
        field(&dumped(&installation, "cases.jsonl"), "case"),
        ["A", "B"]
    );
    let documents = dumped(&installation, "documents.jsonl");
    assert_eq!(
        field(&documents, "name"),
        ["a", "b", "c", "d", "letter.txt"]
    );
    assert!(documents.contains(&letter));
    let texts = dumped(&installation, "text.jsonl");
    assert_eq!((texts.len(), &texts[0]["id"]), (1, &letter["id"]));
    assert!(
        texts[0]["text"]
            .as_str()
            .unwrap()
            .starts_with("Asbestos in the\n\"roof\".")
    );

    let events = dumped(&installation, "events.jsonl");
    assert_eq!(events, installation.json(&["events"]));
    assert_eq!(summary["events"], events.len());
    let actions = field(&events, "action");
    assert_eq!(
        actions.iter().filter(|action| *action == "dumped").count(),
        1
    );
    assert!(!actions.contains(&"downloaded".to_owned()));

    let writer = installation.token("writer", &[]);
    installation.fails(
        &["--url", &server.url, "--token", &writer, "dump", "dump"],
        1,
        "admin",
    );
    assert_eq!(dumped(&installation, "documents.jsonl"), documents);
}

#[test]
#[ignore = "needs DuckDB, which infra/test installs"]
fn the_manuals_duckdb_example_gives_the_figures_of_a_report() {
    let installation = claims("");
    installation.run(&["index", "wait"]);
    installation.run(&["dump", "for-analysts"]);
    let manual = include_str!("../../docs/analysis.md");
    let example = crate::browser::between(manual, "```sql\n", "```")
        .next()
        .unwrap();
    let duckdb = std::env::var("CASESTORE_DUCKDB").expect("run this with infra/test");
    let output = Command::new(duckdb)
        .args(["-csv", "-noheader", "-bail", "-c", example])
        .current_dir(installation.path(""))
        .output()
        .unwrap();
    assert_eq!(text(&output.stderr), "");
    assert_eq!(
        text(&output.stdout),
        "motor,2024-03,2,12.50\nNULL,2024-04,1,-7.00\nB,letter.txt\nadmin,created,5\n"
    );
}

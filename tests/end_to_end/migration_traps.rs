//! What an old system's export may hold that would lose a rule, or end retention early.

use crate::{
    installation::*,
    migration::{case, import, only},
    samples,
};

#[test]
fn a_date_that_would_end_retention_by_mistake_is_rejected() {
    let installation = Installation::new();
    installation.write(
        "m.csv",
        "case,name,retain_until\nA,a,12/31/54\nA,b,12/31/74\nA,c,12/31/1974\n",
    );
    let (summary, reasons) = import(&installation, &["m.csv", "--governance"]);
    assert!(
        summary["rejected"] == 1 && reasons.contains("1974 or in 2074"),
        "{summary} {reasons}"
    );

    let rows = "case,created_at,closed_at\nB,,1900-01-01\nC,2020-03-01,2019-03-01\nD,2020-03-01 14:00,2020-03-01\n";
    installation.write("c.csv", rows);
    let (summary, reasons) = import(&installation, &["c.csv", "--cases"]);
    assert!(
        summary["rejected"] == 2 && reasons.contains("before the case began"),
        "{summary} {reasons}"
    );
}

#[test]
fn no_later_file_dates_a_closing_earlier_while_retention_counts_from_it() {
    let installation = Installation::new();
    let rows = |year| {
        format!(
            "case,closed_at,retain_after_close\nREOPENED,{year}-01-01,900 years\nOWN,{year}-01-01,\nFREE,{year}-01-01,\n"
        )
    };
    installation.write("c.csv", rows(2024));
    installation.run(&["import", "c.csv", "--cases"]);
    installation.write("m.csv", "case,name,retain_after_close\nOWN,a,900 years\n");
    installation.run(&["import", "m.csv", "--governance"]);
    installation.run(&["case", "reopen", "REOPENED"]);

    installation.write("c.csv", rows(2001));
    installation.run(&["import", "c.csv", "--cases"]);
    for (id, year) in [("REOPENED", 2024), ("OWN", 2024), ("FREE", 2001)] {
        assert_eq!(
            case(&installation, id)["closed_at"],
            format!("{year}-01-01T00:00:00Z"),
            "{id}"
        );
    }
}

#[test]
fn dates_that_a_writer_may_not_set_are_left_for_an_admins_import() {
    let installation = Installation::new();
    installation.put("A", "a.txt", "a", &[]);
    installation.write(
        "c.csv",
        "case,created_at,closed_at\nA,2017-01-01,2018-01-01\n",
    );
    let server = installation.serve();
    let writer = installation.token("writer", &[]);
    installation.run(&[
        "--url",
        &server.url,
        "--token",
        &writer,
        "import",
        "c.csv",
        "--cases",
    ]);
    assert_ne!(
        case(&installation, "A")["closed_at"],
        "2018-01-01T00:00:00Z"
    );

    installation.run(&["import", "c.csv", "--cases"]);
    let record = case(&installation, "A");
    assert_eq!(
        [&record["created_at"], &record["closed_at"]],
        ["2017-01-01T00:00:00Z", "2018-01-01T00:00:00Z"]
    );
}

#[test]
fn a_heading_that_may_be_a_rule_draws_a_warning() {
    let installation = Installation::new();
    for (heading, rule) in [
        ("Legal Hold (Y/N)", Some("hold")),
        ("OnHold?", Some("hold")),
        ("Security Group", Some("groups")),
        ("Retain until date", Some("retain_until")),
        ("Retention Period", Some("retain_after_close")),
        ("Date Closed", Some("closed_at")),
        ("Policyholder", None),
    ] {
        installation.write("c.csv", format!("case,{heading}\nA,x\n"));
        let (_, warnings) = import(&installation, &["c.csv", "--cases", "--dry-run"]);
        let advice = warnings
            .split_once("--column ")
            .and_then(|(_, advice)| advice.split_once('='));
        assert_eq!(
            advice.map(|(column, _)| column),
            rule,
            "{heading}: {warnings}"
        );
    }
}

#[test]
fn a_rule_that_is_merged_down_in_a_workbook_applies_to_each_of_its_rows() {
    let installation = Installation::new();
    let rows: &[&[&str]] = &[
        &["case", "title", "groups"],
        &["A", "a", "legal"],
        &["B", "b"],
        &["C", "c"],
    ];
    installation.write("c.xlsx", samples::merged_workbook(rows, &["C2:C3"]));
    installation.run(&["import", "c.xlsx", "--cases"]);
    let groups = ["A", "B", "C"].map(|id| case(&installation, id)["groups"].to_string());
    assert_eq!(groups, [r#"["legal"]"#, r#"["legal"]"#, "[]"]);
}

#[test]
fn a_formula_that_was_never_calculated_is_not_read_as_no_hold() {
    let installation = Installation::new();
    let import = ["import", "c.xlsx", "--cases"];
    let workbook = |hold| samples::workbook(&[&["case", "title", "hold"], &["A", "a", hold]]);
    installation.write("c.xlsx", workbook("?Holds!A1"));
    installation.fails(&import, 1, "row 2 has a formula that was never calculated");

    installation.write("c.xlsx", workbook("!Holds!A1"));
    installation.run(&import);
    assert_eq!(case(&installation, "A")["title"], "a");
}

#[test]
fn a_hold_for_a_document_in_the_trash_is_not_dropped_in_silence() {
    let installation = Installation::new();
    installation.write("m.csv", "case,name,external_id,hold\nA,a,1,\n");
    installation.run(&["import", "m.csv", "--governance"]);
    installation.run(&["rm", "A", only(&installation, "A")["id"].as_str().unwrap()]);
    installation.write("m.csv", "case,name,external_id,hold\nA,a,1,audit\n");
    let (_, warnings) = import(&installation, &["m.csv", "--governance"]);
    assert!(warnings.contains("in the trash"), "{warnings}");
}

#[tokio::test]
async fn a_writer_does_not_replace_the_text_of_a_held_document_that_another_stored() {
    let installation = Installation::new();
    let id = installation.put("A", "a.txt", "asbestos", &[]);
    installation.run(&["hold", "place", "A", "--reason", "audit"]);
    let server = installation.serve();
    let writer = installation.token("writer", &[]);
    let request = server.request_as(&writer, "PUT", &format!("/v1/cases/A/documents/{id}/text"));
    expect(
        409,
        request.header("content-type", "text/plain").body("nothing"),
    )
    .await;
}

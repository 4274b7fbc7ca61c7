//! Importing a file of cases, and exporting cases so that they import back.

use std::fs;

use serde_json::{Value, json};

use crate::{
    installation::*,
    migration::{case, import, only},
    samples,
};

const CASES: &str = "case,title,status,created_at,closed_at,groups,retain_after_close,hold,policy
CLM-1,\"Hail, roof\",closed,2017-03-14,2018-06-30,claims;legal,7 years,,004217
CLM-2,Flood,open,2024-01-25,,,,Smith v Acme,P-9
";

/// Without what depends on when and where it was stored.
fn timeless(mut record: Value) -> Value {
    record
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["id", "revision", "retention_set_at"].contains(&key.as_str()));
    for hold in record["holds"].as_array_mut().into_iter().flatten() {
        hold.as_object_mut().unwrap().retain(|key, _| key != "id");
    }
    record
}

fn unzip(installation: &Installation, zip: &str, folder: &str) {
    zip::ZipArchive::new(fs::File::open(installation.path(zip)).unwrap())
        .unwrap()
        .extract(installation.path(folder))
        .unwrap();
}

#[test]
fn a_file_of_cases_reads_the_same_however_a_spreadsheet_saved_it() {
    let german = "Claims report\r\n\r\nCase;Title;Status;Created At;Closed At;Groups;Retain after close;Legal Hold;policy\r\n\
        CLM-1;Hail, roof;CLOSED;14.03.2017;30.06.2018;\"legal; claims\";7 Years;No;004217\r\n;;;;;;;;\r\n\
        CLM-2; Flood ;Open;25.01.2024;;n/a;;Smith v Acme;P-9\r\n";
    let american = "CASE\tTITLE\tSTATUS\tCREATED_AT\tCLOSED_AT\tGROUPS\tRETAIN_AFTER_CLOSE\tHOLD\tpolicy\n\
        CLM-1\tHail, roof\t\t3/14/2017\t6/30/2018\tclaims, legal\tP7Y\tFALSE\t004217\n\
        CLM-2\tFlood\topen\t1/25/2024\t\t\t\tSmith v Acme\tP-9\n";
    let utf_16: Vec<u8> = format!("\u{FEFF}{american}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let lines = r#"{"case":"CLM-1","title":"Hail, roof","created_at":"2017-03-14","closed_at":"2018-06-30","groups":["claims","legal"],"retain_after_close":"7y","hold":false,"policy":"004217"}
{"case":"CLM-2","title":"Flood","created_at":"2024-01-25","hold":["Smith v Acme"],"attributes":{"policy":"P-9"}}"#;
    let workbook = samples::workbook(&[
        &[
            "case",
            "title",
            "status",
            "created_at",
            "closed_at",
            "groups",
            "retain_after_close",
            "hold",
            "policy",
        ],
        &[
            "CLM-1",
            "Hail, roof",
            "closed",
            "@42808",
            "@43281",
            "claims|legal",
            "7 years",
            "",
            "#4217",
        ],
        &[
            "CLM-2",
            "Flood",
            "open",
            "@45316",
            "",
            "",
            "",
            "Smith v Acme",
            "P-9",
        ],
    ]);

    for content in [CASES.into(), german.into(), utf_16, lines.into(), workbook] {
        let installation = Installation::new();
        installation.write("cases", &content);
        let (summary, _) = import(&installation, &["--cases", "cases"]);
        assert_eq!(
            (&summary["stored"], &summary["cases_without_groups"]),
            (&json!(2), &json!(1)),
            "{summary}"
        );
        let [closed, held] = ["CLM-1", "CLM-2"].map(|id| case(&installation, id));
        let of_closed = [
            "title",
            "status",
            "created_at",
            "closed_at",
            "groups",
            "retain_after_close",
            "holds",
            "attributes",
        ];
        assert_eq!(
            json!(of_closed.map(|name| &closed[name])),
            json!(["Hail, roof", "closed", "2017-03-14T00:00:00Z", "2018-06-30T00:00:00Z", ["claims", "legal"], "P7Y", [], {"policy": "004217"}]),
        );
        assert_eq!(
            json!([
                held["title"],
                held["status"],
                held["groups"],
                held["holds"][0]["reason"]
            ]),
            json!(["Flood", "open", [], "Smith v Acme"])
        );
        assert_eq!(
            import(&installation, &["--cases", "cases"]).0["unchanged"],
            2
        );
    }
}

#[test]
fn a_claim_closed_long_ago_counts_its_retention_from_then() {
    let installation = Installation::new();
    installation.write(
        "cases.csv",
        "case,closed_at,retain_after_close\nOLD,2018-06-30,5 years\nKEPT,2018-06-30,100 years\n",
    );
    installation.run(&["import", "--cases", "cases.csv"]);
    let [old, kept] = ["OLD", "KEPT"].map(|case| installation.put(case, "a.txt", "a", &[]));
    installation.fails(&["rm", "KEPT", &kept], 1, "until 2118-06-30");
    let due = installation.json(&["dispose", "--include-late"]);
    assert_eq!(
        (field(&due, "id"), &due[0]["due"]["retention_ended_at"]),
        (vec![old], &json!("2023-06-30T00:00:00Z"))
    );
}

#[test]
fn a_later_file_of_cases_applies_what_has_changed_and_lifts_no_rule() {
    let installation = Installation::new();
    let header = "case,title,groups,retain_until,hold,stage\n";
    installation.write(
        "cases.csv",
        format!("{header}A,Hail,claims;legal,2099-12-31,Audit,new\n"),
    );
    assert_eq!(
        import(&installation, &["--cases", "cases.csv", "--dry-run"]).0["stored"],
        1
    );
    assert!(!installation.path("casestore-data").exists());
    installation.run(&["import", "--cases", "cases.csv"]);
    let first = case(&installation, "A");
    assert_eq!(first["retain_until"], "2100-01-01T00:00:00Z");

    installation.run(&["case", "edit", "A", "--group", "legal"]);
    installation.run(&[
        "hold",
        "release",
        "A",
        "--hold",
        first["holds"][0]["id"].as_str().unwrap(),
    ]);
    installation.write(
        "cases.csv",
        format!("{header}A,Hailstorm,claims;legal,2040-01-01,Audit,\n"),
    );
    let (summary, warnings) = import(&installation, &["--cases", "cases.csv"]);
    assert!(
        summary["updated"] == 1 && warnings.contains("keeps the retention"),
        "{warnings}"
    );
    let now = case(&installation, "A");
    assert_eq!(
        json!([
            now["title"],
            now["groups"],
            now["retain_until"],
            now["holds"],
            now["attributes"]
        ]),
        json!(["Hailstorm", ["legal"], first["retain_until"], [], {}])
    );
}

#[test]
fn bad_cases_are_rejected_into_a_file_that_imports_once_corrected() {
    let installation = Installation::new();
    let rows = "case,status,closed_at,groups\nA,open,,\nB,settled,,legal\nC,closed,2999-01-01,\na,open,,\n2.02403E+11,open,,\nTotal,,,\n";
    installation.write("cases.csv", rows);
    let (summary, reasons) = import(&installation, &["--cases", "cases.csv"]);
    assert_eq!(
        (&summary["stored"], &summary["rejected"]),
        (&json!(1), &json!(5))
    );
    for cause in [
        "neither open nor closed",
        "still to come",
        "line 2 has the same case",
        "\"2.02403E+11\"",
        "a total",
    ] {
        assert!(reasons.contains(cause), "{cause}: {reasons}");
    }

    let rejects = fs::read_to_string(installation.path("cases.rejects.csv")).unwrap();
    let corrected: Vec<_> = rejects
        .lines()
        .take(2)
        .map(|line| line.replacen("settled", "closed", 1))
        .collect();
    installation.write("cases.rejects.csv", corrected.join("\n"));
    installation.fails(&["import", "cases.rejects.csv"], 1, "add --cases");
    installation.run(&["import", "--cases", "cases.rejects.csv"]);
    assert_eq!(case(&installation, "B")["groups"], json!(["legal"]));
}

#[test]
fn a_case_with_no_documents_is_exported_and_imports_back() {
    let installation = Installation::new();
    installation.write("cases.csv", CASES);
    installation.run(&["import", "--cases", "cases.csv"]);
    installation.run(&["export", "CLM-1", "out"]);
    installation.run(&["export", "CLM-1", "out.zip"]);
    unzip(&installation, "out.zip", "unzipped");

    for export in ["out", "unzipped"] {
        let copy = Installation::new();
        import(&copy, &[installation.path(export).to_str().unwrap()]);
        assert_eq!(
            timeless(case(&copy, "CLM-1")),
            timeless(case(&installation, "CLM-1"))
        );
    }
}

#[test]
fn an_export_imports_back_with_its_cases_and_their_rules() {
    let installation = Installation::new();
    installation.write("cases.csv", CASES);
    installation.run(&["import", "--cases", "cases.csv"]);
    installation.run(&[
        "case",
        "edit",
        "CLM-2",
        "--attr",
        "title==1+1",
        "--retain-until",
        "2099-01-01",
    ]);
    let id = installation.put(
        "CLM-1",
        "a.txt",
        "a",
        &["--group", "medical", "--attr", "hold=cargo"],
    );
    installation.run(&["edit", "CLM-1", &id, "--retain-until", "2099-01-01"]);
    installation.run(&[
        "hold", "place", "CLM-1", &id, "--reason", "one; two", "--name", "Audit",
    ]);
    installation.put("CLM-2", "b.txt", "b", &[]);
    installation.run(&["export", "--query", "*", "out"]);
    installation.run(&["export", "--query", "*", "out.zip"]);
    unzip(&installation, "out.zip", "unzipped");
    let state = |installation: &Installation| {
        ["CLM-1", "CLM-2"].map(|id| {
            [
                timeless(case(installation, id)),
                timeless(only(installation, id)),
            ]
        })
    };

    for (export, flags) in [
        ("out", &[][..]),
        ("unzipped/manifest.csv", &["--governance"]),
    ] {
        let copy = Installation::configured("[access]\nnew_cases = 'refuse'");
        let path = installation.path(export);
        let (summary, warnings) = import(&copy, &[&[path.to_str().unwrap()], flags].concat());
        assert_eq!(
            (
                &summary["stored"],
                &summary["cases"]["stored"],
                warnings.as_str()
            ),
            (&json!(2), &json!(2), "")
        );
        assert_eq!(state(&copy), state(&installation));
    }
    let before = state(&installation);
    let (summary, _) = import(&installation, &["out"]);
    assert_eq!(
        (&summary["unchanged"], &summary["cases"]["unchanged"]),
        (&json!(2), &json!(2))
    );
    assert_eq!(state(&installation), before);

    // A writer may not set these cases' retention, so their documents must not start them without it.
    let other = Installation::new();
    let server = other.serve();
    let writer = other.token("writer", &["claims", "legal", "medical"]);
    let path = installation.path("out");
    other.fails(
        &[
            "--url",
            &server.url,
            "--token",
            &writer,
            "import",
            path.to_str().unwrap(),
        ],
        1,
        "its case was rejected",
    );
    assert_eq!(other.json(&["ls"]).len(), 0);
}

//! Importing documents with their rules, as they come from another system.

use serde_json::{Value, json};

use crate::installation::*;

pub fn case(installation: &Installation, id: &str) -> Value {
    installation.json(&["case", "show", id]).remove(0)
}

/// The summary, and what went to standard error.
pub fn import(installation: &Installation, arguments: &[&str]) -> (Value, String) {
    let output = installation.output(&[&["--json", "import"], arguments].concat());
    let summary = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (summary, text(&output.stderr))
}

pub fn only(installation: &Installation, case: &str) -> Value {
    let mut documents = installation.json(&["ls", case]);
    assert_eq!(documents.len(), 1, "{documents:?}");
    documents.remove(0)
}

#[test]
fn rules_are_applied_with_the_flag_and_warned_of_without_it() {
    let installation = Installation::new();
    installation.write("a.txt", "a");
    let row =
        "A,X-1,a.txt,medical;legal,2099-12-31,Smith v Acme,signed copy,2019-05-04 10:00,lee,12.5";
    installation.write("m.csv", format!("case,external_id,file,groups,retain_until,hold,comment,modified_at,modified_by,amount\n{row}\n"));
    let is_governed = |installation: &Installation| {
        let document = only(installation, "A");
        assert_eq!(
            json!([
                document["groups"],
                document["retain_until"],
                document["holds"][0]["reason"],
                document["modified_at"],
                document["modified_by"],
                document["attributes"]
            ]),
            json!([["legal", "medical"], "2100-01-01T00:00:00Z", "Smith v Acme", "2019-05-04T10:00:00Z", "lee", {"amount": 12.5}])
        );
        installation.fails(
            &["rm", "A", document["id"].as_str().unwrap()],
            1,
            "legal hold",
        );
        document
    };

    let fresh = Installation::new();
    let manifest = installation.path("m.csv");
    let printed = fresh.run(&["import", manifest.to_str().unwrap(), "--governance"]);
    assert!(
        printed.contains("1 case started, 1 with no groups")
            && printed.contains("the attribute amount (numbers"),
        "{printed}"
    );
    let document = is_governed(&fresh);
    assert_eq!(document["revision"], 1);
    assert_eq!(
        fresh.json(&["version", "list", "A", document["id"].as_str().unwrap()])[0]["comment"],
        "signed copy"
    );

    let (_, warnings) = import(&installation, &["m.csv"]);
    for heading in ["groups", "retain_until", "hold"] {
        assert!(
            warnings.contains(&format!(
                "the column \"{heading}\": it becomes an attribute"
            )),
            "{warnings}"
        );
    }
    assert_eq!(
        only(&installation, "A")["attributes"]["hold"],
        "Smith v Acme"
    );
    // Importing it again with the flag puts that right.
    let (summary, warnings) = import(&installation, &["m.csv", "--governance"]);
    assert_eq!((&summary["updated"], warnings.as_str()), (&json!(1), ""));
    is_governed(&installation);
    assert_eq!(
        import(&installation, &["m.csv", "--governance"]).0["unchanged"],
        1
    );

    installation.write("meant.csv", "case,name,attr.hold\nB,b,cargo\n");
    assert_eq!(import(&installation, &["meant.csv"]).1, "");
}

#[test]
fn a_rejected_row_keeps_its_rules_even_if_the_flag_is_forgotten() {
    let installation = Installation::new();
    installation.write(
        "m.csv",
        "case,file,groups,hold\nA,late.txt,medical;legal,yes\n",
    );
    assert_eq!(
        import(&installation, &["m.csv", "--governance"]).0["rejected"],
        1
    );
    installation.write("late.txt", "late");
    installation.run(&["import", "m.rejects.csv"]);
    let document = only(&installation, "A");
    assert_eq!(
        (
            &document["groups"],
            document["holds"].as_array().unwrap().len()
        ),
        (&json!(["legal", "medical"]), 1)
    );
}

#[test]
fn a_delta_load_reports_an_external_id_under_another_case_and_can_move_it() {
    let installation = Installation::new();
    installation.write("1.txt", "one");
    installation.write("2.txt", "two");
    let rows = |case: &str| {
        format!(
            "case,external_id,version,file\n{case},X-1,1,1.txt\n{case},X-1,2,2.txt\nA,BOTH,1,1.txt\n"
        )
    };
    installation.write("m.csv", rows("A"));
    installation.run(&["import", "m.csv"]);

    installation.write("m.csv", rows("B") + "C,BOTH,1,2.txt\n");
    let (summary, warnings) = import(&installation, &["m.csv", "--dry-run"]);
    assert!(
        summary["found_elsewhere"] == 1 && warnings.contains("\"X-1\" is also in A"),
        "{summary} {warnings}"
    );
    let (summary, _) = import(&installation, &["m.csv", "--move"]);
    assert_eq!(
        json!([summary["moved"], summary["stored"], summary["versions"]]),
        json!([1, 1, 0]),
        "{summary}"
    );
    assert_eq!(only(&installation, "B")["version"], 2);
    assert_eq!(only(&installation, "A")["external_id"], "BOTH");
    assert_eq!(
        import(&installation, &["m.csv", "--move"]).0["unchanged"],
        4
    );

    installation.run(&["case", "edit", "B", "--retain-until", "2999-01-01"]);
    installation.write("m.csv", rows("D"));
    for dry_run in [&["--dry-run"][..], &[]] {
        let (summary, reasons) = import(&installation, &[&["m.csv", "--move"], dry_run].concat());
        assert!(
            summary["rejected"] == 2 && reasons.contains("cannot be moved from B"),
            "{summary} {reasons}"
        );
    }
    for (dry_run, case) in [(&["--dry-run"][..], "B"), (&[], "D")] {
        let arguments = [&["m.csv", "--move", "--refile"], dry_run].concat();
        assert_eq!(import(&installation, &arguments).0["moved"], 1);
        assert_eq!(only(&installation, case)["external_id"], "X-1");
    }
    assert_eq!(
        only(&installation, "D")["retain_until"],
        "2999-01-02T00:00:00Z"
    );
    installation.write("m.csv", rows("E"));

    installation.write("config.toml", "[search]\nkind = 'none'");
    assert!(
        import(&installation, &["m.csv", "--dry-run"])
            .1
            .contains("not all looked for")
    );
    installation.fails(&["import", "m.csv", "--move"], 1, "search is turned off");
}

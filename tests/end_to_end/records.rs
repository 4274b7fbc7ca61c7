use crate::{cluster, office::*};

fn a_records_life(office: &Office) {
    let id = office.put("A", "letter.txt", "first", &["--external-id", "L-1"]);
    let with = |before: &[&'static str], after: &[&'static str]| {
        [before, &["A", id.as_str()], after].concat()
    };
    office.write("new.txt", "second");
    office.run(&with(&["version", "checkout"], &[]));
    office.run(&with(
        &["version", "checkin"],
        &["new.txt", "-m", "=SUM(1)"],
    ));
    office.run(&with(&["version", "revert"], &["1"]));
    let comments: Vec<_> = office
        .json(&with(&["version", "list"], &[]))
        .iter()
        .map(|version| version["comment"].to_string())
        .collect();
    assert_eq!(
        comments,
        ["null", "\"=SUM(1)\"", "\"Reverted to version 1\""]
    );
    office.fails(
        &with(&["get"], &["--version", "4"]),
        1,
        "no content at version 4",
    );

    office.run(&[
        "case",
        "edit",
        "A",
        "--title",
        "Hail",
        "--attr",
        "reserve=10.50",
    ]);
    let holds = ["=cmd|x", "audit"].map(|reason| {
        field(
            &office.json(&["hold", "place", "A", "--reason", reason]),
            "id",
        )
        .remove(0)
    });
    for hold in holds {
        office.fails(&with(&["rm"], &[]), 1, "legal hold");
        office.fails(&with(&["mv"], &["B"]), 1, "legal hold");
        office.run(&["hold", "release", "A", "--hold", &hold]);
    }
    office.run(&with(&["mv"], &["B"]));
    office.run(&["case", "merge", "B", "C"]);
    assert_eq!(
        [
            office.run(&with(&["get"], &[])),
            office.run(&with(&["get"], &["--version", "2"]))
        ],
        ["first", "second"]
    );
    assert_eq!(field(&office.json(&["ls", "C"]), "id"), [id.as_str()]);

    let actions: Vec<_> = office
        .json(&with(&["audit"], &[]))
        .iter()
        .map(|event| event["action"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        actions,
        [
            "created",
            "checked_out",
            "checked_in",
            "version_added",
            "moved",
            "moved",
            "downloaded",
            "downloaded"
        ]
    );
    assert!(
        office
            .run(&["audit", "A", "--csv"])
            .contains(",hold placed,,,'=cmd|x\n")
    );

    office.run(&with(&["edit"], &["--retain-until", "2020-01-01"]));
    assert_eq!(
        (
            office.json(&["dispose"]).len(),
            office.json(&["ls", "C"]).len()
        ),
        (1, 1)
    );
    office.run(&["dispose", "--yes"]);
    assert!(
        office.json(&["ls", "C"]).is_empty()
            && office.json(&["trash", "list", "C"]).is_empty()
            && office.content_files().is_empty()
    );
    office.fails(
        &["put", "A", "letter.txt", "--external-id", "L-1"],
        1,
        "no longer available",
    );
}

#[test]
fn a_records_life_needs_no_index() {
    a_records_life(&Office::configured("[search]\nkind = 'none'"));
}

#[test]
#[ignore = "needs infra/servers"]
fn a_records_life_on_remote_back_ends() {
    a_records_life(&cluster::initialised(&cluster::direct()));
}

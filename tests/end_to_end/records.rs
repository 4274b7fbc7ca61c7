use crate::{cluster, installation::*};

fn a_records_life(installation: &Installation) {
    let id = installation.put("A", "letter.txt", "first", &["--external-id", "L-1"]);
    let with = |before: &[&'static str], after: &[&'static str]| {
        [before, &["A", id.as_str()], after].concat()
    };
    installation.write("new.txt", "second");
    installation.run(&with(&["version", "checkout"], &[]));
    installation.run(&with(
        &["version", "checkin"],
        &["new.txt", "-m", "=SUM(1)"],
    ));
    installation.run(&with(&["version", "revert"], &["1"]));
    let comments: Vec<_> = installation
        .json(&with(&["version", "list"], &[]))
        .iter()
        .map(|version| version["comment"].to_string())
        .collect();
    assert_eq!(
        comments,
        ["null", "\"=SUM(1)\"", "\"Reverted to version 1\""]
    );
    installation.fails(
        &with(&["get"], &["--version", "4"]),
        1,
        "no content at version 4",
    );

    installation.run(&[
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
            &installation.json(&["hold", "place", "A", "--reason", reason]),
            "id",
        )
        .remove(0)
    });
    for hold in holds {
        installation.fails(&with(&["rm"], &[]), 1, "legal hold");
        installation.fails(&with(&["mv"], &["B"]), 1, "legal hold");
        installation.run(&["hold", "release", "A", "--hold", &hold]);
    }
    installation.run(&with(&["mv"], &["B"]));
    installation.run(&["case", "merge", "B", "C"]);
    assert_eq!(
        [
            installation.run(&with(&["get"], &[])),
            installation.run(&with(&["get"], &["--version", "2"]))
        ],
        ["first", "second"]
    );
    assert_eq!(field(&installation.json(&["ls", "C"]), "id"), [id.as_str()]);

    let actions: Vec<_> = installation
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
        installation
            .run(&["audit", "A", "--csv"])
            .contains(",hold placed,,,'=cmd|x\n")
    );

    installation.run(&with(&["edit"], &["--retain-until", "2020-01-01"]));
    assert_eq!(
        (
            installation.json(&["dispose"]).len(),
            installation.json(&["ls", "C"]).len()
        ),
        (1, 1)
    );
    installation.run(&["dispose", "--yes"]);
    assert!(
        installation.json(&["ls", "C"]).is_empty()
            && installation.json(&["trash", "list", "C"]).is_empty()
            && installation.content_files().is_empty()
    );
    installation.fails(
        &["put", "A", "letter.txt", "--external-id", "L-1"],
        1,
        "no longer available",
    );
}

#[test]
fn a_records_life_needs_no_index() {
    a_records_life(&Installation::configured("[search]\nkind = 'none'"));
}

#[test]
#[ignore = "needs infra/servers"]
fn a_records_life_on_remote_back_ends() {
    a_records_life(&cluster::initialised(&cluster::direct()));
}

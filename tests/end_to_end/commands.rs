use std::{fs, time::SystemTime};

use crate::office::*;

const AWKWARD_CASES: [&str; 8] = [
    "CLM-1",
    "CLM-10",
    "2024/CV/17",
    "Müller & Söhne",
    "100%",
    "a b",
    "a%20b",
    "x?y#z\\",
];

fn a_days_work(office: &Office) {
    for (number, case) in AWKWARD_CASES.iter().enumerate() {
        office.put(
            case,
            &format!("{number}.txt"),
            case,
            &["--attr", &format!("n={number}"), "--attr", "ref=000123"],
        );
    }
    for (number, case) in AWKWARD_CASES.iter().enumerate() {
        let listed = office.json(&["ls", case]);
        assert_eq!(
            (field(&listed, "name"), field(&listed, "case")),
            (vec![format!("{number}.txt")], vec![case.to_string()])
        );
        assert_eq!(office.run(&["get", case, &field(&listed, "id")[0]]), *case);
    }
    assert_eq!(office.json(&["ls"]).len(), AWKWARD_CASES.len());
    assert_eq!(office.search("n:>=6 ref:000123"), ["6.txt", "7.txt"]);

    let id = office.put("CLM-1", "empty.pdf", "", &[]);
    office.run(&["get", "clm-1", &id, "-o", "copy"]);
    assert_eq!(fs::read(office.path("copy")).unwrap(), b"");
    office.run(&["edit", "CLM-1", &id, "--attr", "type=estimate"]);
    assert_eq!(office.search("type:estimate size:0"), ["empty.pdf"]);
    office.run(&["rm", "CLM-1", &id]);
    assert!(office.search("type:estimate").is_empty());
    office.fails(&["get", "CLM-1", &id], 1, "no document");
    office.run(&["trash", "restore", "CLM-1", &id]);
    assert_eq!(office.search("type:estimate"), ["empty.pdf"]);
    assert!(office.run(&["status"]).contains("serving"));
}

#[test]
fn commands_work_with_no_server() {
    a_days_work(&Office::new());
}

#[test]
fn commands_work_the_same_through_a_server() {
    let office = Office::new();
    let server = office.serve();
    a_days_work(&office);
    assert_eq!(
        Office::new()
            .json(&[
                "--url",
                &server.url,
                "--token",
                &server.token,
                "ls",
                "2024/CV/17"
            ])
            .len(),
        1
    );
    office.fails(&["--url", &server.url, "ls"], 1, "--token");
}

#[test]
fn commands_at_the_same_time_share_a_deep_folder() {
    let office = Office::new();
    let data = "deep/".repeat(30);
    office.write("a.txt", "a");
    let children: Vec<_> = (0..8)
        .map(|_| {
            office
                .command(&["--data", &data, "put", "X", "a.txt"])
                .spawn()
                .unwrap()
        })
        .collect();
    assert!(
        children
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    assert_eq!(office.json(&["--data", &data, "ls", "X"]).len(), 8);
}

#[test]
fn a_folder_import_keeps_paths_and_dates_and_adds_nothing_twice() {
    let office = Office::new();
    for name in [
        "in/A/repairs/roof/old.txt",
        "in/A/top.txt",
        "in/B/top.txt",
        "in/loose.txt",
        "in/A/.DS_Store",
    ] {
        office.write(name, name);
    }
    let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_241_406_121);
    fs::File::open(office.path("in/A/repairs/roof/old.txt"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    let first = office.output(&["import", "in"]);
    assert!(
        first.status.success()
            && text(&first.stderr).contains("skipped loose.txt")
            && text(&first.stderr).contains("skipped A/.DS_Store")
    );
    let oldest = &office.json(&["ls", "A"])[0];
    assert_eq!(
        [&oldest["name"], &oldest["folder"], &oldest["created_at"]],
        ["old.txt", "repairs/roof", "2009-05-04T03:02:01Z"]
    );

    office.write("in/B/new.txt", "new");
    let second = &office.json(&["import", "in"])[0];
    assert_eq!(
        [&second["stored"], &second["unchanged"], &second["skipped"]],
        [1, 3, 2]
    );
    assert_eq!(office.content_files().len(), 4);
}

#[test]
fn a_deleted_or_damaged_index_is_rebuilt() {
    let office = Office::configured("[crawler]\ngroup_size = 10");
    (0..60).for_each(|number| {
        drop(office.write(
            &format!("in/C{}/{number}.csv", number % 9),
            "x".repeat(number),
        ))
    });
    office.run(&["import", "in", "--attr", "batch=7"]);
    let check = || {
        assert_eq!(
            office.search("batch:7 media_type:text/csv size:>57"),
            ["58.csv", "59.csv"]
        )
    };
    check();
    fs::remove_dir_all(office.path("casestore-data/index")).unwrap();
    let crawl = &office.json(&["index", "rebuild"])[0];
    assert!(
        crawl["documents"] == 60 && crawl["groups"].as_u64() > Some(1),
        "{crawl}"
    );
    check();
    let generations: Vec<_> = fs::read_dir(office.path("casestore-data/index"))
        .unwrap()
        .collect();
    assert_eq!(generations.len(), 1);
    fs::write(
        generations[0].as_ref().unwrap().path().join("meta.json"),
        "{",
    )
    .unwrap();
    check();
}

#[test]
fn without_search_everything_else_works() {
    let office = Office::configured("[search]\nkind = \"none\"");
    let id = office.put("X", "a.txt", "a", &["--attr", "n=1"]);
    assert_eq!(
        field(
            &office.json(&["ls", "X", "--query", "n:1", "--sort", "-name"]),
            "id"
        ),
        [id.as_str()]
    );
    office.fails(&["search", "a"], 1, "kind = \"tantivy\"");
    assert_eq!(office.json(&["status"])[0]["queues"][0]["depth"], 0);
    assert_eq!(office.run(&["text", "get", "X", &id]), "a\n");
    office.write("config.toml", "");
    assert_eq!(office.search("n:1"), ["a.txt"]);
}

#[test]
fn mistakes_are_named() {
    let office = Office::new();
    office.fails(&["ls"], 1, "no repository in casestore-data");
    assert!(!office.path("casestore-data").exists());
    office.write("a.txt", "a");
    office.fails(&["put", " ", "a.txt"], 2, "case ID is empty");
    office.fails(&["put", &"x".repeat(257), "a.txt"], 2, "limit is 256");
    office.fails(&["put", "X", "a.txt", "--attr", "type"], 2, "NAME=VALUE");
    office.fails(
        &["put", "X", "missing.txt", "a.txt"],
        1,
        "missing.txt: cannot read",
    );
    assert_eq!(office.json(&["ls", "X"]).len(), 1);
    office.write("config.toml", "[search]\nknid = \"none\"");
    office.fails(&["ls"], 1, "knid");
}

#[test]
fn an_option_may_follow_a_case_that_could_be_left_out() {
    let office = Office::new();
    let id = office.put("A", "a.txt", "roof", &[]);
    assert_eq!(
        office.run(&["show", "A", "--json", &id]),
        office.run(&["show", &id, "--json"])
    );
    assert!(
        office
            .run(&["export", "A", "--query", "name:a.txt", "of-case"])
            .contains("Exported 1 document")
    );
    assert!(
        office
            .run(&["export", "of-search", "--query", "name:a.txt"])
            .contains("Exported 1 document")
    );
    office.fails(&["export", "A"], 2, "required");
    office.fails(
        &["show", "A", "--json", "mistyped"],
        2,
        "invalid value 'mistyped'",
    );
}

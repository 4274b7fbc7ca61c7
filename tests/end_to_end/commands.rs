use std::{fs, time::SystemTime};

use crate::installation::*;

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

fn a_days_work(installation: &Installation) {
    for (number, case) in AWKWARD_CASES.iter().enumerate() {
        installation.put(
            case,
            &format!("{number}.txt"),
            case,
            &["--attr", &format!("n={number}"), "--attr", "ref=000123"],
        );
    }
    for (number, case) in AWKWARD_CASES.iter().enumerate() {
        let listed = installation.json(&["ls", case]);
        assert_eq!(
            (field(&listed, "name"), field(&listed, "case")),
            (vec![format!("{number}.txt")], vec![case.to_string()])
        );
        assert_eq!(
            installation.run(&["get", case, &field(&listed, "id")[0]]),
            *case
        );
    }
    assert_eq!(installation.json(&["ls"]).len(), AWKWARD_CASES.len());
    assert_eq!(installation.search("n:>=6 ref:000123"), ["6.txt", "7.txt"]);

    let id = installation.put("CLM-1", "empty.pdf", "", &[]);
    installation.run(&["get", "clm-1", &id, "-o", "copy"]);
    assert_eq!(fs::read(installation.path("copy")).unwrap(), b"");
    installation.run(&["edit", "CLM-1", &id, "--attr", "type=estimate"]);
    assert_eq!(installation.search("type:estimate size:0"), ["empty.pdf"]);
    installation.run(&["rm", "CLM-1", &id]);
    assert!(installation.search("type:estimate").is_empty());
    installation.fails(&["get", "CLM-1", &id], 1, "no document");
    installation.run(&["trash", "restore", "CLM-1", &id]);
    assert_eq!(installation.search("type:estimate"), ["empty.pdf"]);
    assert!(installation.run(&["status"]).contains("serving"));
}

#[test]
fn commands_work_with_no_server() {
    a_days_work(&Installation::new());
}

#[test]
fn commands_work_the_same_through_a_server() {
    let installation = Installation::new();
    let server = installation.serve();
    a_days_work(&installation);
    assert_eq!(
        Installation::new()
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
    installation.fails(&["--url", &server.url, "ls"], 1, "--token");
}

#[test]
fn commands_at_the_same_time_share_a_deep_folder() {
    let installation = Installation::new();
    let data = "deep/".repeat(30);
    installation.write("a.txt", "a");
    let children: Vec<_> = (0..8)
        .map(|_| {
            installation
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
    assert_eq!(installation.json(&["--data", &data, "ls", "X"]).len(), 8);
}

#[test]
fn a_folder_import_keeps_paths_and_dates_and_adds_nothing_twice() {
    let installation = Installation::new();
    for name in [
        "in/A/repairs/roof/old.txt",
        "in/A/top.txt",
        "in/B/top.txt",
        "in/loose.txt",
        "in/A/.DS_Store",
    ] {
        installation.write(name, name);
    }
    let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_241_406_121);
    fs::File::open(installation.path("in/A/repairs/roof/old.txt"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    let first = installation.output(&["import", "in"]);
    assert!(
        first.status.success()
            && text(&first.stderr).contains("skipped loose.txt")
            && text(&first.stderr).contains("skipped A/.DS_Store")
    );
    let oldest = &installation.json(&["ls", "A"])[0];
    assert_eq!(
        [&oldest["name"], &oldest["folder"], &oldest["created_at"]],
        ["old.txt", "repairs/roof", "2009-05-04T03:02:01Z"]
    );

    installation.write("in/B/new.txt", "new");
    let second = &installation.json(&["import", "in"])[0];
    assert_eq!(
        [&second["stored"], &second["unchanged"], &second["skipped"]],
        [1, 3, 2]
    );
    assert_eq!(installation.content_files().len(), 4);
}

#[test]
fn a_deleted_or_damaged_index_is_rebuilt() {
    let installation = Installation::configured("[crawler]\ngroup_size = 10");
    for number in 0..60 {
        installation.write(
            &format!("in/C{}/{number}.csv", number % 9),
            "x".repeat(number),
        );
    }
    installation.run(&["import", "in", "--attr", "batch=7"]);
    let check = || {
        assert_eq!(
            installation.search("batch:7 media_type:text/csv size:>57"),
            ["58.csv", "59.csv"]
        )
    };
    check();
    fs::remove_dir_all(installation.path("casestore-data/index")).unwrap();
    let crawl = &installation.json(&["index", "rebuild"])[0];
    assert!(
        crawl["documents"] == 60 && crawl["groups"].as_u64() > Some(1),
        "{crawl}"
    );
    check();
    let generations: Vec<_> = fs::read_dir(installation.path("casestore-data/index"))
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

#[tokio::test]
async fn a_dropped_index_is_gone_unless_it_was_the_last() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.run(&["index", "add", "estimates", "--filter", "type:estimate"]);
    let paths = ["/v1/indexes/estimates", "/v1/indexes/estimates/set-aside"];
    for path in paths {
        server.get(path).await;
    }
    installation.run(&["index", "drop", "estimates"]);
    for path in paths {
        expect(404, server.request("GET", path)).await;
    }

    let dropped = installation.output(&["index", "drop", "default"]);
    assert!(dropped.status.success(), "{dropped:?}");
    assert!(text(&dropped.stderr).contains("is built again"));
    let indexes = installation.json(&["index", "list"]);
    assert_eq!(field(&indexes, "name"), ["default"]);
}

#[test]
fn without_search_everything_else_works() {
    let installation = Installation::configured("[search]\nkind = \"none\"");
    let id = installation.put("X", "a.txt", "a", &["--attr", "n=1"]);
    assert_eq!(
        field(
            &installation.json(&["ls", "X", "--query", "n:1", "--sort", "-name"]),
            "id"
        ),
        [id.as_str()]
    );
    installation.fails(&["search", "a"], 1, "kind = \"tantivy\"");
    assert_eq!(installation.json(&["status"])[0]["queues"][0]["depth"], 0);
    assert_eq!(installation.run(&["text", "get", "X", &id]), "a\n");
    installation.write("config.toml", "");
    assert_eq!(installation.search("n:1"), ["a.txt"]);
}

#[test]
fn mistakes_are_named() {
    let installation = Installation::new();
    installation.fails(&["ls"], 1, "no repository in casestore-data");
    assert!(!installation.path("casestore-data").exists());
    installation.write("a.txt", "a");
    installation.fails(&["put", " ", "a.txt"], 2, "case ID is empty");
    installation.fails(&["put", &"x".repeat(257), "a.txt"], 2, "limit is 256");
    installation.fails(&["put", "X", "a.txt", "--attr", "type"], 2, "NAME=VALUE");
    installation.fails(
        &["put", "X", "missing.txt", "a.txt"],
        1,
        "missing.txt: cannot read",
    );
    assert_eq!(installation.json(&["ls", "X"]).len(), 1);
    installation.write("config.toml", "[search]\nknid = \"none\"");
    installation.fails(&["ls"], 1, "knid");
}

#[test]
fn an_option_may_follow_a_case_that_could_be_left_out() {
    let installation = Installation::new();
    let id = installation.put("A", "a.txt", "roof", &[]);
    assert_eq!(
        installation.run(&["show", "A", "--json", &id]),
        installation.run(&["show", &id, "--json"])
    );
    assert!(
        installation
            .run(&["export", "A", "--query", "name:a.txt", "of-case"])
            .contains("Exported 1 document")
    );
    assert!(
        installation
            .run(&["export", "of-search", "--query", "name:a.txt"])
            .contains("Exported 1 document")
    );
    installation.fails(&["export", "A"], 2, "required");
    installation.fails(
        &["show", "A", "--json", "mistyped"],
        2,
        "invalid value 'mistyped'",
    );
}

#[test]
fn each_way_to_ask_for_help_lists_the_commands_by_task_within_the_terminal() {
    let installation = Installation::new();
    let ways: [(&[&str], i32); 4] = [(&["--help"], 0), (&["-h"], 0), (&["help"], 0), (&[], 2)];
    for (arguments, status) in ways {
        let mut command = installation.command(arguments);
        command.env_remove("CASESTORE_CONFIG").env("COLUMNS", "80");
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        let help = text(&[output.stdout, output.stderr].concat());
        for part in [
            "Usage: casestore [OPTIONS] <COMMAND>\n\nDocuments and cases:\n  put ",
            " Store files in a case\n",
            "\n\nRunning a server:\n  serve ",
            "\n\nGlobal options:\n",
            "\n\nExamples:\n",
        ] {
            assert!(help.contains(part), "{part:?} is not in: {help}");
        }
        assert!(!help.contains("Commands:"), "{help}");
        assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    }
    assert!(
        installation
            .run(&["case", "--help"])
            .contains("Commands:\n  show ")
    );
}

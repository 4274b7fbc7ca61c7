//! What each release wrote still opens, whole. tests/fixtures/README.md says how to add a format.

use std::{fs, io::Write, path::Path};

use serde_json::Value;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{backup, browser::Browser, installation::*};

const FORMATS: [&str; 6] = [
    "format-1.zip",
    "format-2.zip",
    "format-3.zip",
    "format-4.zip",
    "format-5.zip",
    "format-6.zip",
];
pub const FIXTURES: &str = "tests/fixtures";

/// Everything that a user can ask, as commands that change nothing.
fn questions(installation: &Installation) -> Vec<Vec<String>> {
    let mut questions = vec![
        vec!["ls".to_owned()],
        vec!["token".to_owned(), "list".to_owned()],
    ];
    let mut ask = |words: &[&str]| questions.push(words.iter().map(ToString::to_string).collect());
    for case in field(&installation.json(&["ls"]), "case") {
        for command in [
            &["ls"][..],
            &["case", "show"],
            &["audit"],
            &["trash", "list"],
        ] {
            ask(&[command, &[&case]].concat());
        }
        for id in field(&installation.json(&["ls", &case]), "id") {
            ask(&["audit", &case, &id]);
            ask(&["version", "list", &case, &id]);
        }
    }
    questions
}

/// Later releases may add fields, and may not lose or change one.
fn includes(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, then)| includes(&now[name], then)),
        (Value::Array(now), Value::Array(then)) => {
            then.len() == now.len() && now.iter().zip(then).all(|(now, then)| includes(now, then))
        }
        _ => now == then,
    }
}

/// Every event of every trail is in the feed once, and the repository is as the log says.
fn check_the_log(installation: &Installation) {
    let feed = installation.json(&["events"]);
    for case in field(&installation.json(&["ls"]), "case") {
        let trail = installation.json(&["audit", &case]);
        let is_of_case = |event: &&Value| event["case"] == case || event["from_case"] == case;
        // A trail has these only when it is asked for all.
        let is_listed =
            |event: &&Value| event["action"] != "note_added" && event["action"] != "shared";
        let of_case: Vec<_> = feed.iter().filter(is_of_case).filter(is_listed).collect();
        assert_eq!(of_case.len(), trail.len(), "{case}");
        for event in &trail {
            let is_old = event["id"].is_null();
            let is_same = |sealed: &&&Value| {
                includes(sealed, event) && (sealed["before_log"] == true) == is_old
            };
            assert_eq!(of_case.iter().filter(is_same).count(), 1, "{event}");
        }
    }
    let report = installation.json(&["events", "verify"]).remove(0);
    assert_eq!(report["events"], feed.len());
}

fn unpack(format: &str, installation: &Installation) {
    ZipArchive::new(fs::File::open(Path::new(FIXTURES).join(format)).unwrap())
        .unwrap()
        .extract(installation.folder.path())
        .unwrap();
}

fn check_whole(installation: &Installation, fixture: &Path) {
    let answers: Vec<(Vec<String>, Value)> =
        serde_json::from_slice(&fs::read(fixture.join("answers.json")).unwrap()).unwrap();
    assert!(answers.len() > 20);
    for (question, then) in answers {
        let now = installation
            .json(&question.iter().map(String::as_str).collect::<Vec<_>>())
            .into();
        assert!(
            includes(&now, &then),
            "{question:?} gave {then}, and now gives {now}"
        );
    }
    check_the_log(installation);
    assert_eq!(installation.json(&["check", "--hashes"])[0]["checked"], 6);
    let kept = field(
        &installation.json(&["ls", "A", "--query", "name:kept.txt"]),
        "id",
    )
    .remove(0);
    assert_eq!(
        installation
            .run(&[
                "get",
                "B",
                &field(&installation.json(&["ls", "B", "--query", "film"]), "id")[0]
            ])
            .len(),
        5 << 20
    );
    assert_eq!(
        installation.run(&["get", "A", &kept, "--version", "1"]),
        "first"
    );
    installation.fails(&["rm", "A", &kept], 1, "legal hold");
    // What format 1 lacked comes with no manual step.
    assert_eq!(
        field(&installation.json(&["hold", "list"]), "reason"),
        ["litigation"]
    );
    assert_eq!(
        field(&installation.json(&["ls", "--query", "roof"]), "case"),
        ["A"]
    );
    assert_eq!(
        field(
            &installation.json(&["search", "@case.title:roof @hold:* hailstorm"]),
            "name"
        ),
        ["kept.txt"]
    );
    installation.write("m.csv", "case,name,created_at\nOLD,record,2009-03-14\n");
    assert_eq!(installation.json(&["import", "m.csv"])[0]["unchanged"], 1);
    if fixture.join("versions.csv").exists() {
        assert_eq!(
            installation.json(&["import", fixture.join("versions.csv").to_str().unwrap()])[0]["unchanged"],
            70
        );
    }

    let server = installation.serve();
    installation.run(&["index", "resume", "estimates"]);
    assert_eq!(
        [
            installation.search("hailstorm"),
            installation.search("unindexed")
        ],
        [["kept.txt"], ["late.txt"]]
    );
    let token = fs::read_to_string(fixture.join("token")).unwrap();
    assert_eq!(
        installation
            .json(&[
                "--url",
                &server.url,
                "--token",
                &token,
                "search",
                "kept OR late"
            ])
            .len(),
        1
    );
    installation.run(&["index", "wait"]);
    for index in ["default", "estimates"] {
        installation.run(&["index", "verify", index]);
    }
}

#[test]
fn a_repository_and_a_backup_of_each_release_open_whole() {
    for format in FORMATS {
        let installation = Installation::new();
        let restored = Installation::new();
        let fixture = installation.folder.path();
        unpack(format, &installation);
        check_whole(&installation, fixture);
        restored.run(&["restore", fixture.join("backup").to_str().unwrap()]);
        check_whole(&restored, fixture);
    }
}

#[test]
fn the_text_of_the_first_release_is_upgraded_once_and_backed_up_anew() {
    let installation = Installation::new();
    unpack(FORMATS[0], &installation);
    let kept = field(
        &installation.json(&["ls", "A", "--query", "name:kept.txt"]),
        "id",
    )
    .remove(0);
    let text = || installation.json(&["text", "get", "A", &kept]).remove(0);
    let before = text();
    assert_eq!(before["made_by"], serde_json::json!({}));
    installation.run(&["index", "resume", "estimates"]);
    installation.run(&["backup", "copy"]);

    assert_ne!(installation.json(&["text", "upgrade"])[0]["done"], 0);
    let after = text();
    assert_eq!(after["made_by"]["filters"][0], "text 2");
    assert_eq!(after["text"], before["text"]);
    assert_eq!(installation.json(&["text", "upgrade"])[0]["done"], 0);
    check_the_log(&installation);

    installation.run(&["backup", "copy"]);
    let restored = Installation::new();
    restored.run(&["restore", installation.path("copy").to_str().unwrap()]);
    assert_eq!(restored.json(&["text", "get", "A", &kept])[0], after);
}

#[tokio::test]
async fn values_from_before_the_upgrade_are_said_not_to_be_kept_but_for_the_last() {
    let installation = Installation::new();
    unpack(FORMATS[0], &installation);
    let before = installation
        .json(&["ls", "A", "--query", "name:kept.txt"])
        .remove(0);
    let id = before["id"].as_str().unwrap();
    installation.fails(&["show", "A", id, "--revision", "1"], 1, "were not kept");
    installation.run(&["edit", "A", id, "--name", "renamed.txt"]);
    let last = before["revision"].to_string();
    assert_eq!(
        installation.json(&["show", "A", id, "--revision", &last]),
        std::slice::from_ref(&before)
    );

    let report = installation.json(&["events", "verify"]).remove(0);
    assert_eq!(
        report["events"].as_u64().unwrap() - 1,
        report["events_before_log"]
    );
    let server = installation.serve();
    let mut browser = Browser::signed_in(&server, &server.token).await;
    let history = browser.page("/cases/A/history").await;
    assert!(
        history.contains("name: kept.txt → renamed.txt") && history.contains("were not kept"),
        "{history}"
    );
}

/// Also shows that the first test above would pass on what this build writes.
#[tokio::test]
async fn this_build_writes_a_fixture() {
    let installation = Installation::new();
    backup::fill(&installation);
    installation.put("B", "film.mp4", vec![b'0'; 5 << 20], &[]);
    // So many versions are what format 2 is for.
    let rows: String = (1..=70)
        .map(|version| format!("OLD,revised,1,{version}\n"))
        .collect();
    installation.write(
        "versions.csv",
        format!("case,name,external_id,version\n{rows}"),
    );
    installation.run(&["import", "versions.csv"]);
    let mut server = installation.serve();
    installation.write("token", installation.token("reader", &["claims"]));
    expect(
        303,
        server.request("GET", &format!("/sign-in?token={}", server.token)),
    )
    .await;
    let noted = field(&installation.json(&["ls", "B", "--query", "film"]), "id").remove(0);
    installation.run(&["share", "B", &noted]);
    let notes = format!("/v1/cases/B/documents/{noted}/notes");
    expect(
        201,
        server.request("POST", &notes).body(r#"{"text": "A note"}"#),
    )
    .await;
    installation.run(&["index", "verify"]);
    installation.run(&["index", "pause", "estimates"]);
    installation.run(&["case", "edit", "B", "--group", "claims"]);
    installation.run(&["index", "wait", "default"]);
    server.terminate();
    // Its outbox entries are left in the queues.
    installation.put("B", "late.txt", "unindexed", &[]);
    installation.run(&["backup", "backup"]);
    let answer = |question: Vec<String>| {
        let answer = installation.json(&question.iter().map(String::as_str).collect::<Vec<_>>());
        (question, answer)
    };
    installation.write(
        "answers.json",
        serde_json::to_vec(
            &questions(&installation)
                .into_iter()
                .map(answer)
                .collect::<Vec<_>>(),
        )
        .unwrap(),
    );

    let to =
        std::env::var_os("CASESTORE_FIXTURE").map_or(installation.path("fixture.zip"), Into::into);
    let mut zip = ZipWriter::new(fs::File::create(to).unwrap());
    let parts = [
        "answers.json",
        "token",
        "versions.csv",
        "backup",
        "casestore-data/store",
        "casestore-data/content",
        "casestore-data/index",
    ];
    for file in parts
        .iter()
        .flat_map(|part| walkdir::WalkDir::new(installation.path(part)))
        .flatten()
    {
        // RocksDB's own log names the machine.
        if file.file_type().is_file() && !file.file_name().to_string_lossy().starts_with("LOG") {
            zip.start_file_from_path(
                file.path()
                    .strip_prefix(installation.folder.path())
                    .unwrap(),
                SimpleFileOptions::default(),
            )
            .unwrap();
            zip.write_all(&fs::read(file.path()).unwrap()).unwrap();
        }
    }
    zip.finish().unwrap();
    check_whole(&installation, installation.folder.path());
}

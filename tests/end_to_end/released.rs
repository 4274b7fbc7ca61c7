//! What each release wrote still opens, whole, and its API is still there. tests/fixtures/README.md says how to add a format.

use std::{fs, io::Write, path::Path};

use serde_json::Value;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{backup, office::*};

const FORMATS: [&str; 2] = ["format-1.zip", "format-2.zip"];
const DESCRIPTIONS: [&str; 1] = ["openapi-1.json"];
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Everything that a user can ask, as commands that change nothing.
fn questions(office: &Office) -> Vec<Vec<String>> {
    let mut questions = vec![
        vec!["ls".to_owned()],
        vec!["token".to_owned(), "list".to_owned()],
    ];
    let mut ask = |words: &[&str]| questions.push(words.iter().map(ToString::to_string).collect());
    for case in field(&office.json(&["ls"]), "case") {
        for command in [
            &["ls"][..],
            &["case", "show"],
            &["audit"],
            &["trash", "list"],
        ] {
            ask(&[command, &[&case]].concat());
        }
        for id in field(&office.json(&["ls", &case]), "id") {
            ask(&["audit", &case, &id]);
            ask(&["version", "list", &case, &id]);
        }
    }
    questions
}

/// Later releases may add fields, and may not lose or change one.
fn holds(now: &Value, then: &Value) -> bool {
    match (then.as_object(), then.as_array().zip(now.as_array())) {
        (Some(fields), _) => fields.iter().all(|(name, then)| holds(&now[name], then)),
        (_, Some((then, now))) => {
            then.len() == now.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

fn check_whole(office: &Office, fixture: &Path) {
    let answers: Vec<(Vec<String>, Value)> =
        serde_json::from_slice(&fs::read(fixture.join("answers.json")).unwrap()).unwrap();
    assert!(answers.len() > 20);
    for (question, then) in answers {
        let now = office
            .json(&question.iter().map(String::as_str).collect::<Vec<_>>())
            .into();
        assert!(
            holds(&now, &then),
            "{question:?} gave {then}, and now gives {now}"
        );
    }
    assert_eq!(office.json(&["check", "--hashes"])[0]["checked"], 6);
    let kept = field(&office.json(&["ls", "A", "--query", "name:kept.txt"]), "id").remove(0);
    assert_eq!(
        office
            .run(&[
                "get",
                "B",
                &field(&office.json(&["ls", "B", "--query", "film"]), "id")[0]
            ])
            .len(),
        5 << 20
    );
    assert_eq!(office.run(&["get", "A", &kept, "--version", "1"]), "first");
    office.fails(&["rm", "A", &kept], 1, "legal hold");
    office.write("m.csv", "case,name,created_at\nOLD,record,2009-03-14\n");
    assert_eq!(office.json(&["import", "m.csv"])[0]["unchanged"], 1);
    if fixture.join("versions.csv").exists() {
        assert_eq!(
            office.json(&["import", fixture.join("versions.csv").to_str().unwrap()])[0]["unchanged"],
            70
        );
    }

    let server = office.serve();
    office.run(&["index", "resume", "estimates"]);
    assert_eq!(
        [office.search("hailstorm"), office.search("unindexed")],
        [["kept.txt"], ["late.txt"]]
    );
    let token = fs::read_to_string(fixture.join("token")).unwrap();
    assert_eq!(
        office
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
    office.run(&["index", "wait"]);
    ["default", "estimates"]
        .iter()
        .for_each(|index| drop(office.run(&["index", "verify", index])));
}

#[test]
fn a_repository_and_a_backup_of_each_release_open_whole() {
    for format in FORMATS {
        let office = Office::new();
        let restored = Office::new();
        let fixture = office.folder.path();
        ZipArchive::new(fs::File::open(Path::new(FIXTURES).join(format)).unwrap())
            .unwrap()
            .extract(fixture)
            .unwrap();
        check_whole(&office, fixture);
        restored.run(&["restore", fixture.join("backup").to_str().unwrap()]);
        check_whole(&restored, fixture);
    }
}

/// Also shows that the test above would pass on what this build writes.
#[tokio::test]
async fn this_build_writes_a_fixture() {
    let office = Office::new();
    backup::fill(&office);
    office.put("B", "film.mp4", vec![b'0'; 5 << 20], &[]);
    // So many versions are what format 2 is for.
    let rows: String = (1..=70)
        .map(|version| format!("OLD,revised,1,{version}\n"))
        .collect();
    office.write(
        "versions.csv",
        format!("case,name,external_id,version\n{rows}"),
    );
    office.run(&["import", "versions.csv"]);
    let mut server = office.serve();
    office.write("token", office.token("reader", &["claims"]));
    expect(
        303,
        server.request("GET", &format!("/sign-in?token={}", server.token)),
    )
    .await;
    office.run(&["index", "verify"]);
    office.run(&["index", "pause", "estimates"]);
    office.run(&["case", "edit", "B", "--group", "claims"]);
    office.run(&["index", "wait", "default"]);
    server.terminate();
    // Its notes are left in the queues.
    office.put("B", "late.txt", "unindexed", &[]);
    office.run(&["backup", "backup"]);
    let answer = |question: Vec<String>| {
        let answer = office.json(&question.iter().map(String::as_str).collect::<Vec<_>>());
        (question, answer)
    };
    office.write(
        "answers.json",
        serde_json::to_vec(
            &questions(&office)
                .into_iter()
                .map(answer)
                .collect::<Vec<_>>(),
        )
        .unwrap(),
    );

    let to = std::env::var_os("CASESTORE_FIXTURE").map_or(office.path("fixture.zip"), Into::into);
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
        .flat_map(|part| walkdir::WalkDir::new(office.path(part)))
        .flatten()
    {
        // RocksDB's own log names the machine.
        if file.file_type().is_file() && !file.file_name().to_string_lossy().starts_with("LOG") {
            zip.start_file_from_path(
                file.path().strip_prefix(office.folder.path()).unwrap(),
                SimpleFileOptions::default(),
            )
            .unwrap();
            zip.write_all(&fs::read(file.path()).unwrap()).unwrap();
        }
    }
    zip.finish().unwrap();
    check_whole(&office, office.folder.path());
}

/// What a client of the old description could miss in the new one, by its path there.
fn losses(now: &Value, then: &Value, path: &str) -> Vec<String> {
    let is_prose = |key: &str, value: &Value| {
        ["description", "summary", "example"].contains(&key) && value.is_string()
    };
    match then {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, value)| !is_prose(key, value));
            kept.flat_map(|(key, then)| losses(&now[key], then, &format!("{path}/{key}")))
                .collect()
        }
        Value::Array(items) => {
            let candidates = now.as_array().map_or(&[][..], Vec::as_slice);
            let is_lost = |then: &&Value| {
                !candidates
                    .iter()
                    .any(|now| losses(now, then, "").is_empty())
            };
            items
                .iter()
                .filter(is_lost)
                .map(|item| format!("{path}: {item}"))
                .collect()
        }
        _ if now == then => Vec::new(),
        _ => vec![format!("{path}: {then}")],
    }
}

/// Every parameter, and every field of a request's body, that a client must send.
fn demands(description: &Value, operation: &Value) -> Vec<String> {
    fn required(description: &Value, part: &Value, found: &mut Vec<String>) {
        if let Some(name) = part["$ref"].as_str() {
            return required(description, description.pointer(&name[1..]).unwrap(), found);
        }
        found.extend((part["required"] == true).then(|| part["name"].to_string()));
        found.extend(
            part["required"]
                .as_array()
                .into_iter()
                .flatten()
                .map(Value::to_string),
        );
        let inner = part
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values());
        inner
            .chain(part.as_array().into_iter().flatten())
            .for_each(|inner| required(description, inner, found));
    }
    let mut found = Vec::new();
    ["parameters", "requestBody"]
        .iter()
        .for_each(|part| required(description, &operation[part], &mut found));
    found.sort();
    found
}

#[tokio::test]
async fn every_released_route_parameter_and_field_is_still_there() {
    let office = Office::new();
    let now = office.serve().get("/openapi.json").await;
    for name in DESCRIPTIONS {
        let then: Value =
            serde_json::from_slice(&fs::read(Path::new(FIXTURES).join(name)).unwrap()).unwrap();
        for part in ["paths", "components"] {
            assert_eq!(losses(&now[part], &then[part], part), [""; 0]);
        }
        for (route, item) in then["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap() {
                let new = demands(&now, &now["paths"][route][method]);
                let old = demands(&then, operation);
                assert!(
                    new.iter().all(|demand| old.contains(demand)),
                    "{method} {route} now needs {new:?}"
                );
            }
        }
        for lost in [
            "/paths/~1v1~1search/get/parameters/0",
            "/components/schemas/Hold/properties/reason",
        ] {
            let mut broken = now.clone();
            broken.pointer_mut(lost).unwrap().take();
            assert!(
                ["paths", "components"]
                    .iter()
                    .any(|part| !losses(&broken[part], &then[part], "").is_empty())
            );
        }
    }
}

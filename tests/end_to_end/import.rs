use std::fs;

use serde_json::{Value, json};

use crate::{installation::*, samples};

fn summary(installation: &Installation, arguments: &[&str]) -> Value {
    let output = installation.output(&[&["--json", "import"], arguments].concat());
    let summary: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let sum = |names: &[&str]| {
        names
            .iter()
            .map(|name| summary[name].as_u64().unwrap())
            .sum::<u64>()
    };
    assert_eq!(
        summary["rows"],
        sum(&[
            "stored",
            "versions",
            "updated",
            "unchanged",
            "gone",
            "skipped",
            "rejected"
        ])
    );
    assert_eq!(
        summary["bytes"],
        sum(&[
            "bytes_stored",
            "bytes_linked",
            "bytes_unchanged",
            "bytes_left_out"
        ])
    );
    assert_eq!(output.status.success(), summary["rejected"] == 0);
    summary
}

/// What an import is meant to keep of a case's documents.
pub fn kept(installation: &Installation, case: &str) -> Vec<String> {
    let fields = [
        "case",
        "name",
        "folder",
        "external_id",
        "attributes",
        "content",
        "created_at",
        "created_by",
        "groups",
    ];
    let mut rows: Vec<_> = installation
        .json(&["ls", case])
        .iter()
        .map(|row| json!(fields.map(|name| &row[name])).to_string())
        .collect();
    rows.sort();
    rows
}

#[test]
fn every_way_of_saving_a_manifest_gives_the_same_documents() {
    let clean = "case,file,created_at,created_by,amount,ref,loss,note\nA,docs/Müller.txt,2009-03-14T16:30:00Z,intake,1250.5,000123,2024-03-25,\"two\nlines\"\nA,,2010-01-02,intake,7,456,2024-03-04,x\n";
    let german = "Claims export\r\n\r\nCASE;File;Created At;Created By;amount;ref;loss;note\r\nA;DOCS\\Müller.txt;14.03.2009 16:30;intake;1.250,5 €;000123;25.03.2024;\"two\r\nlines\"\r\n;;;\r\nA;;02.01.2010;intake;7;456;04.03.2024;x";
    let tabs = "\u{FEFF}case\tfile\tcreated_at\tcreated_by\tamount\tref\tloss\tnote\rA\t./docs/Mu\u{308}ller.txt\t3/14/2009 4:30 PM\tintake\t$1,250.5\t000123\tMarch 25, 2024\t\"two\rlines\"\rA\t\t1/2/2010\tintake\t7\t456\t4-Mar-24\tx\r";
    let load_file = "case|file|created_at|created_by|amount|ref|loss|note\nA|\\docs\\Müller.txt|2009-03-14 16:30|intake|1250.5|000123|03/25/2024|two®lines\nA||20100102|intake|7|456|03/04/2024|x";
    let load_file = format!(
        "þ{}þ\r\n",
        load_file.replace('|', "þ\u{14}þ").replace('\n', "þ\r\nþ")
    );
    let lines = r#"{"case":"A","file":"docs/Müller.txt","created_at":"2009-03-14T16:30:00Z","created_by":"intake","attributes":{"amount":1250.5,"ref":"000123"},"loss":"2024-03-25","note":"two\nlines"}
        {"Case":"A","file":null,"created_at":"2010-01-02","created_by":"intake","amount":7,"ref":"456","loss":"2024-03-04","note":"x"}"#;
    let latin = |text: &str| {
        text.chars()
            .map(|c| if c == '€' { 0x80 } else { c as u8 })
            .collect::<Vec<_>>()
    };
    let workbook = samples::workbook(&[
        &["Claims export"],
        &[
            "case",
            "file",
            "created_at",
            "created_by",
            "amount",
            "ref",
            "loss",
            "note",
        ],
        &[
            "A",
            "docs/Müller.txt",
            "@39886.6875",
            "intake",
            "=1250.5",
            "000123",
            "@45376",
            "two\nlines",
        ],
        &["A", "", "@40180", "intake", "=7", "=456", "@45355", "x"],
    ]);
    let wide = tabs.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for manifest in [
        clean.into(),
        german.into(),
        latin(german),
        tabs.into(),
        wide,
        latin(&load_file),
        load_file.into(),
        lines.into(),
        workbook,
    ] {
        let installation = Installation::new();
        installation.write("docs/Müller.txt", "letter");
        installation.write("m", &manifest);
        assert_eq!(
            summary(&installation, &["m"])["stored"],
            2,
            "{}",
            text(&manifest)
        );
        let rows = installation.json(&["ls", "A"]).into_iter().map(|row| {
            json!([
                row["name"],
                row["created_at"],
                row["created_by"],
                row["content"]["size"],
                row["attributes"]
            ])
        });
        let expected = [
            json!(["Müller.txt", "2009-03-14T16:30:00Z", "intake", 6, {"amount": 1250.5, "ref": "000123", "loss": "2024-03-25", "note": "two\nlines"}]),
            json!(["untitled", "2010-01-02T00:00:00Z", "intake", null, {"amount": 7, "ref": "456", "loss": "2024-03-04", "note": "x"}]),
        ];
        assert_eq!(rows.collect::<Vec<_>>(), expected, "{}", text(&manifest));
    }
}

#[test]
fn an_ambiguous_column_stops_the_run_and_names_its_option() {
    let installation = Installation::new();
    installation.write(
        "m.csv",
        "Claim No,name,due,amount\nA,a,03/04/2024,\"1,234\"\n",
    );
    installation.fails(&["import", "m.csv"], 1, "--column case=");
    let mut arguments = vec!["import", "m.csv", "--column", "case=claim no"];
    for (option, value) in [("--date-order", "dmy"), ("--decimal", "point")] {
        installation.fails(&arguments, 1, option);
        assert!(installation.json(&["ls"]).is_empty());
        arguments.extend([option, value]);
    }
    installation.run(&arguments);
    assert_eq!(
        installation.json(&["ls", "A"])[0]["attributes"],
        json!({"due": "2024-04-03", "amount": 1234})
    );
}

#[test]
fn a_bad_row_is_rejected_alone_and_can_be_corrected() {
    let installation = Installation::new();
    let row = |number| {
        format!(
            "A,same,{},{number:04}\n",
            if number == 500 { "never" } else { "2009-01-01" }
        )
    };
    installation.write(
        "in/m.csv",
        "case,name,created_at,ref\n".to_owned() + &(1..=1000).map(row).collect::<String>(),
    );
    assert_eq!(
        summary(&installation, &["in/m.csv", "--dry-run"])["stored"],
        999
    );
    assert!(
        !installation.path("casestore-data").exists()
            && !installation.path("in/m.rejects.csv").exists()
    );

    assert_eq!(summary(&installation, &["in/m.csv"])["stored"], 999);
    assert_eq!(summary(&installation, &["in/m.csv"])["unchanged"], 999);
    let rejects = fs::read_to_string(installation.path("in/m.rejects.csv")).unwrap();
    assert!(
        rejects.lines().count() == 2
            && rejects.contains(",501,")
            && rejects.contains("is not a date"),
        "{rejects}"
    );
    installation.write(
        "in/m.rejects.csv",
        rejects.replacen("never", "2009-01-01", 1),
    );
    assert_eq!(summary(&installation, &["in/m.rejects.csv"])["stored"], 1);
    installation.write(
        "in/m.csv",
        fs::read_to_string(installation.path("in/m.csv"))
            .unwrap()
            .replace("never", "2009-01-01"),
    );
    assert_eq!(summary(&installation, &["in/m.csv"])["unchanged"], 1000);
}

#[test]
fn rows_that_cannot_be_trusted_are_each_rejected() {
    let installation = Installation::new();
    installation.write("secret.txt", "secret");
    installation.write("in/a.txt", "a");
    std::os::unix::fs::symlink(
        installation.path("secret.txt"),
        installation.path("in/link.txt"),
    )
    .unwrap();
    let bad = [
        ("A,../secret.txt,,".to_owned(), "outside"),
        (
            format!("A,{},,", installation.path("secret.txt").display()),
            "outside",
        ),
        ("A,link.txt,,".to_owned(), "outside"),
        ("A,C:\\old\\a.txt,,".to_owned(), "--strip-prefix"),
        ("A,absent.txt,,".to_owned(), "no file"),
        (format!("A,a.txt,{},", "0".repeat(64)), "SHA-256"),
        ("A,a.txt,,1,extra".to_owned(), "no heading"),
        ("A,a.txt,,\"open".to_owned(), "never closed"),
        (",a.txt,,".to_owned(), "case is empty"),
        ("A,a.txt,,X".to_owned(), "line 2 has the same"),
    ];
    let rows: String = bad.iter().map(|(row, _)| format!("{row}\n")).collect();
    installation.write(
        "in/m.csv",
        format!("case,file,sha256,external_id\nA,a.txt,,X\n{rows}A,\"a.txt\",,Y\n"),
    );
    assert_eq!(summary(&installation, &["in/m.csv"])["stored"], 2);
    let rejects = fs::read_to_string(installation.path("in/m.rejects.csv")).unwrap();
    assert!(
        rejects
            .lines()
            .skip(1)
            .map(Some)
            .chain([None])
            .zip(&bad)
            .all(|(line, (_, why))| line.unwrap().contains(why)),
        "{rejects}"
    );
    assert_eq!(installation.content_files().len(), 2);
}

#[test]
fn versions_become_one_history_and_a_repeat_applies_only_what_changed() {
    let installation = Installation::new();
    let server = installation.serve();
    for name in ["1", "2", "10", "other"] {
        installation.write(name, name);
    }
    let manifest = "case,external_id,version,file,name,created_at,status\nA,X,10,10,x,2011-01-01,final\nA,X,1,1,x,2009-01-01,draft\nA,X,2,2,x,2010-01-01,\nA,,,other,y,2012-01-01,open\nA,Z,,,z,2013-01-01,open\n";
    installation.write("m.csv", manifest);
    let import = || {
        summary(
            &installation,
            &[&["m.csv"], &server.remotely(&[])[..]].concat(),
        )
    };
    let first = import();
    assert_eq!(
        [&first["stored"], &first["versions"], &import()["unchanged"]],
        [3, 2, 5]
    );
    let ids: Vec<_> = installation
        .json(&["ls", "A"])
        .iter()
        .map(|row| row["id"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        field(
            &installation.json(&["version", "list", "A", &ids[0]]),
            "created_at"
        ),
        [
            "2009-01-01T00:00:00Z",
            "2010-01-01T00:00:00Z",
            "2011-01-01T00:00:00Z"
        ]
    );
    assert_eq!(
        [
            installation.run(&["get", "A", &ids[0], "--version", "2"]),
            installation.run(&["get", "A", &ids[0]])
        ],
        ["2", "10"]
    );

    installation.run(&["edit", "A", &ids[1], "--name", "renamed by a person"]);
    installation.run(&["rm", "A", &ids[2]]);
    installation.write("other", "changed");
    installation.write(
        "m.csv",
        manifest
            .replace("final", "")
            .replace("2013-01-01,open", "2013-01-01,closed"),
    );
    let again = import();
    assert_eq!(
        [
            &again["updated"],
            &again["versions"],
            &again["gone"],
            &again["unchanged"]
        ],
        [1, 1, 1, 2]
    );
    let rows = installation.json(&["ls", "A"]);
    assert_eq!(
        json!([
            rows.len(),
            rows[0]["attributes"],
            rows[1]["name"],
            rows[1]["version"]
        ]),
        json!([2, {}, "renamed by a person", 2])
    );
}

#[tokio::test]
async fn only_files_under_a_root_can_be_linked_and_they_are_never_changed() {
    let installation = Installation::configured("[roots.san]\npath = '../san'\n");
    let file = installation.write("san/old/A/letter.txt", "hailstorm");
    std::os::unix::fs::symlink(
        installation.write("secret.txt", "x"),
        installation.path("san/link.txt"),
    )
    .unwrap();
    assert_eq!(
        summary(&installation, &["san/old", "--link", "san/old"])["bytes_linked"],
        9
    );
    assert!(installation.content_files().is_empty());
    let id = field(&installation.json(&["search", "hailstorm"]), "id").remove(0);
    assert_eq!(installation.run(&["get", "A", &id]), "hailstorm");

    let server = installation.serve();
    let item = |root, path| json!({"case": "B", "document": {"name": "x"}, "link": {"root": root, "path": path}});
    let items = [
        item("san", "old/A/letter.txt"),
        item("san", "../secret.txt"),
        item("san", "link.txt"),
        item("san", "/secret.txt"),
        item("san", "old"),
        item("other", "x"),
    ];
    for (token, first) in [
        (server.token.clone(), "created"),
        (installation.token("writer", &[]), "refused"),
    ] {
        let answer = expect(
            200,
            server
                .request_as(&token, "POST", "/v1/batch")
                .json(&json!({"items": items})),
        )
        .await;
        let outcomes: Vec<_> = answer["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result["outcome"].as_str().unwrap())
            .collect();
        assert_eq!(
            outcomes,
            [first, "refused", "refused", "refused", "refused", "refused"]
        );
    }
    installation.run(&["rm", "A", &id]);
    expect(
        204,
        server.request("POST", &format!("/v1/cases/A/documents/{id}/purge")),
    )
    .await;
    assert_eq!(fs::read_to_string(file).unwrap(), "hailstorm");
}

#[tokio::test]
async fn an_export_imports_back_to_the_same_documents() {
    let installation = Installation::new();
    let other = Installation::new();
    let server = installation.serve();
    let attributes = r#"{"name":"=1+1","a":"123","b":-1.50,"c":["x",2],"d":"03/04/2024","e":"","f":" x ","g":"true","h":true,"=i":"'","j":"1,234","k":1e3,"l":"a\r\nb"}"#;
    for name in ["a.txt", "A.TXT", "../../up", "=cmd|' /C calc'!A0", "NUL"] {
        let metadata = format!(
            r#"{{"name":{name:?},"folder":"../x\\y","groups":["legal"],"attributes":{attributes}}}"#
        );
        expect(201, server.upload("2024%2FCV", &metadata, name)).await;
    }
    expect(
        201,
        server
            .request("POST", "/v1/cases/2024%2FCV/documents")
            .json(&json!({"name": "bare", "external_id": "007"})),
    )
    .await;
    let out = installation.path("out");
    installation.run(&["export", "2024/CV", "out"]);
    installation.fails(&["export", "2024/CV", "out"], 1, "not empty");
    let mut manifest = csv::Reader::from_path(out.join("manifest.csv")).unwrap();
    assert!(manifest.records().all(|row| {
        row.unwrap()
            .iter()
            .all(|cell| !cell.starts_with(['=', '+', '@']))
    }));
    other.run(&["import", out.to_str().unwrap()]);
    assert_eq!(kept(&other, "2024/CV"), kept(&installation, "2024/CV"));
    assert_eq!(summary(&installation, &["out"])["unchanged"], 6);

    installation.run(&["index", "wait"]);
    installation.run(&["export", "--query", "h:true", "hits.zip"]);
    zip::ZipArchive::new(fs::File::open(installation.path("hits.zip")).unwrap())
        .unwrap()
        .extract(other.path("hits"))
        .unwrap();
    assert_eq!(summary(&other, &["hits"])["unchanged"], 5);
}

#[test]
fn a_killed_import_ends_with_each_row_once() {
    let installation = Installation::configured("[search]\nkind = 'none'\n");
    installation.write(
        "m.csv",
        "case,name\n".to_owned()
            + &(0..9000)
                .map(|number| format!("A,n{}\n", number % 4000))
                .collect::<String>(),
    );
    let server = installation.serve();
    let mut import = installation.command(&["import", "m.csv"]).spawn().unwrap();
    eventually("it has begun", || !installation.json(&["ls"]).is_empty());
    drop(server);
    import.kill().unwrap();
    import.wait().unwrap();
    installation.run(&["import", "m.csv"]);
    assert_eq!(installation.json(&["ls", "A"]).len(), 9000);
}

//! No second way in, race or typo gets past a hold or a group.

use casestore_test_support::{Proxy, Reply};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::installation::*;

async fn send_item(server: &Server, token: &str, item: Value) -> Value {
    expect(
        200,
        server
            .request_as(token, "POST", "/v1/batch")
            .json(&json!({"items": [item]})),
    )
    .await["results"][0]
        .take()
}

#[tokio::test]
async fn of_merges_that_would_form_a_circle_one_is_refused_and_any_can_be_cancelled() {
    let installation = Installation::new();
    let rows: String = (0..3000)
        .map(|number| format!("C{},n{number}\n", number % 3))
        .collect();
    installation.write("m.csv", format!("case,name\n{rows}"));
    installation.run(&["import", "m.csv"]);
    let server = installation.serve();
    let merge = async |from: usize| {
        let request = server.request("POST", &format!("/v1/cases/C{from}/merge"));
        request
            .json(&json!({"case": format!("C{}", (from + 1) % 3)}))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    let statuses = join_all((0..3).map(merge)).await;
    assert!(
        statuses.contains(&202) && statuses.contains(&409),
        "{statuses:?}"
    );
    for from in (0..3).filter(|from| statuses[*from] == 202) {
        let cancel = || {
            installation
                .json(&["case", "cancel-merge", &format!("C{from}")])
                .remove(0)
        };
        let ended = cancel();
        assert!(ended["finished_at"].is_string() && cancel() == ended);
    }
    assert_eq!(
        ["C0", "C1", "C2"]
            .iter()
            .map(|case| installation.json(&["ls", case]).len())
            .sum::<usize>(),
        3000
    );
}

#[tokio::test]
async fn nothing_changes_until_an_interrupted_restore_is_finished() {
    let source = Installation::new();
    let installation = Installation::new();
    let id = source.put("A", "a.txt", "first", &[]);
    let token = source.token("writer", &[]);
    source.run(&["backup", installation.path("backup").to_str().unwrap()]);
    let server = installation.serve();
    let cut_off = Proxy::new(&server.url, |call| async move {
        if call.method == "DELETE" {
            Reply::new(502, &json!({}))
        } else {
            call.forward().await
        }
    });
    installation.fails(
        &[
            "--url",
            &cut_off.url(),
            "--token",
            &server.token,
            "restore",
            "backup",
        ],
        1,
        "502",
    );

    installation.write("new.txt", "second");
    installation.write("m.csv", "case,name\nA,imported\n");
    let writes: [&[&str]; 10] = [
        &["hold", "place", "A", "--reason", "suit"],
        &["hold", "place", "A", &id, "--reason", "suit"],
        &["version", "add", "A", &id, "new.txt"],
        &["mv", "A", &id, "B"],
        &["rm", "A", &id],
        &["put", "B", "new.txt"],
        &["import", "m.csv"],
        &["case", "edit", "A", "--group", "legal"],
        &["case", "merge", "A", "B"],
        &["token", "revoke", &token],
    ];
    for write in writes {
        installation.fails(write, 1, "a restore into this repository has not finished");
    }
    assert_eq!(installation.run(&["get", "A", &id]), "first");
    for to in ["a.zip", "folder"] {
        installation.fails(&["export", "A", to], 1, "has not finished");
        installation.fails(&["export", "--query", "*", to], 1, "has not finished");
    }
    assert!(
        installation
            .run(&["status"])
            .contains("A restore has not finished")
    );

    installation.run(&["restore", "backup"]);
    installation.run(writes[2]);
    assert_eq!(installation.json(&["check"])[0]["faults"], 0);
    installation.fails(&["restore", "backup"], 1, "not empty");
}

#[tokio::test]
async fn provenance_is_the_importers_to_correct_and_nobodys_once_protected() {
    let installation = Installation::new();
    let server = installation.serve();
    let [importer, other] = ["importer", "other"]
        .map(|name| installation.run(&["token", "create", name, "--role", "writer"]));
    let importer = importer.trim();
    let other = other.trim();
    let item = |key: &str, year: u32| {
        let document = json!({"name": "a", "import_key": key, "created_at": format!("{year}-01-01T00:00:00Z"), "created_by": "desk 14"});
        json!({"case": "A", "document": document})
    };
    let id = send_item(&server, importer, item("key", 2010)).await["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let adopting = |year| {
        let mut item = item("another key", year);
        item["exported_id"] = id.as_str().into();
        item
    };
    assert_eq!(
        send_item(&server, importer, item("key", 2011)).await["outcome"],
        "updated"
    );
    assert_eq!(
        send_item(&server, other, item("key", 1999)).await["outcome"],
        "refused"
    );
    assert_eq!(
        send_item(&server, other, adopting(1999)).await["outcome"],
        "refused"
    );
    // An export imports back as it is, and that gives no right over it afterwards.
    assert_eq!(
        send_item(&server, other, adopting(2011)).await["outcome"],
        "unchanged"
    );
    assert_eq!(
        send_item(&server, other, adopting(1999)).await["outcome"],
        "refused"
    );

    installation.run(&["hold", "place", "A", "--reason", "suit"]);
    for token in [importer, &server.token] {
        let problem = send_item(&server, token, item("key", 1999)).await["problem"].to_string();
        assert!(
            problem.contains("created_at") && problem.contains("legal hold"),
            "{problem}"
        );
    }
    let backdated = item("key", 1999).as_object_mut().map(|item| {
        item.extend([
            ("version".to_owned(), "2".into()),
            ("file".to_owned(), true.into()),
        ]);
        json!({"items": [item]}).to_string()
    });
    let form = reqwest::multipart::Form::new()
        .text("batch", backdated.unwrap())
        .text("file", "new");
    let answer = expect(
        200,
        server
            .request_as(importer, "POST", "/v1/batch")
            .multipart(form),
    )
    .await;
    assert!(
        answer["results"][0]["problem"]
            .as_str()
            .unwrap()
            .contains("legal hold")
    );
    assert_eq!(
        show(&installation, &id)["created_at"],
        "2011-01-01T00:00:00Z"
    );
}

#[tokio::test]
async fn an_import_changes_groups_only_when_its_own_have_changed() {
    let installation = Installation::new();
    let server = installation.serve();
    let import = async |groups: &[&str], amount: u32| {
        let document = json!({"name": "a", "external_id": "1", "groups": groups, "attributes": {"amount": amount}});
        let result = send_item(
            &server,
            &server.token,
            json!({"case": "A", "document": document}),
        )
        .await;
        show(&installation, result["id"].as_str().unwrap())
    };
    let id = import(&["claims"], 1).await["id"]
        .as_str()
        .unwrap()
        .to_owned();
    installation.run(&["edit", "A", &id, "--group", "legal"]);
    for (groups, amount) in [(&["claims"][..], 2), (&[], 3), (&["claims"], 4)] {
        let document = import(groups, amount).await;
        assert_eq!(
            (&document["groups"], &document["attributes"]["amount"]),
            (&json!(["legal"]), &json!(amount))
        );
    }
    assert_eq!(import(&["audit"], 4).await["groups"], json!(["audit"]));

    // An old export of a document that was uploaded, and restricted since.
    let id = installation.put("B", "b.txt", "b", &["--group", "claims"]);
    installation.run(&["export", "B", "out"]);
    installation.run(&["edit", "B", &id, "--group", "legal"]);
    let import = installation.output(&["import", "out/manifest.csv"]);
    assert!(
        import.status.success()
            && text(&import.stderr).contains("line 2: its groups were not applied")
    );
    assert_eq!(show(&installation, &id)["groups"], json!(["legal"]));
}

#[tokio::test]
async fn a_case_that_a_move_starts_is_as_closed_as_its_source() {
    let installation = Installation::new();
    let server = installation.serve();
    let id = installation.put("SECRET-1", "a.txt", "a", &[]);
    let writer = installation.token("writer", &["legal"]);
    installation.run(&["case", "edit", "SECRET-1", "--group", "legal"]);
    installation.run(&[
        "--url",
        &server.url,
        "--token",
        &writer,
        "mv",
        "SECRET-1",
        &id,
        "SECRET2",
    ]);
    assert_eq!(
        installation.json(&["case", "show", "SECRET2"])[0]["groups"],
        json!(["legal"])
    );
    expect(
        404,
        server.request_as(
            &installation.token("reader", &[]),
            "GET",
            &format!("/v1/documents/{id}"),
        ),
    )
    .await;

    installation.run(&["hold", "place", "SECRET2", &id, "--reason", "suit"]);
    installation.fails(&["mv", "SECRET2", &id, "SECRET3"], 1, "legal hold");
    installation.fails(&["case", "show", "SECRET3"], 1, "no such case");
}

#[tokio::test]
async fn a_guess_at_a_hidden_documents_hash_gets_one_answer() {
    let installation = Installation::new();
    let server = installation.serve();
    let id = installation.put(
        "A",
        "a.txt",
        "secret",
        &["--external-id", "1", "--group", "legal"],
    );
    let right = show(&installation, &id)["content"]["sha256"].take();
    let outsider = installation.token("writer", &[]);
    for (key, exported_id) in [("1", None), ("another", Some(&id))] {
        let guess = |sha256: &Value| {
            let document = json!({"name": "a", "external_id": key});
            send_item(
                &server,
                &outsider,
                json!({"case": "A", "sha256": sha256, "exported_id": exported_id, "document": document}),
            )
        };
        assert_eq!(guess(&right).await, guess(&"0".repeat(64).into()).await);
    }
}

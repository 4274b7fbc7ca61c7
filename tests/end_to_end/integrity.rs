//! No second way in, race or typo gets past a hold or a group.

use std::{fs, path::Path};

use casestore_test_support::{Proxy, Reply};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{installation::*, web::*};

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

fn show(installation: &Installation, id: &str) -> Value {
    installation.json(&["show", id]).remove(0)
}

/// The files under a folder that hold these bytes.
fn files_with(folder: &Path, word: &str) -> Vec<String> {
    let has_it = |path: &Path| {
        fs::read(path).is_ok_and(|bytes| bytes.windows(word.len()).any(|it| it == word.as_bytes()))
    };
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter(|file| has_it(file.path()))
        .map(|file| file.path().display().to_string())
        .collect()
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

#[test]
fn what_was_stored_after_its_retention_ended_is_disposed_of_only_when_asked_for() {
    let installation = Installation::new();
    installation.put("A", "old.txt", "a", &[]);
    installation.run(&["case", "edit", "A", "--retain-until", "2020-01-01"]);
    installation.put("A", "new.txt", "a", &[]);
    installation.run(&["case", "edit", "A", "--retain-until", "2020-01-02"]);
    let output = installation.output(&["dispose"]);
    let list = text(&output.stdout);
    let warnings = text(&output.stderr);
    assert!(
        list.contains("old.txt")
            && !list.contains("new.txt")
            && warnings.contains("left out 1 document"),
        "{output:?}"
    );
    assert!(
        list.contains("open") && list.contains("its case was retained until 2020-01-03"),
        "{list}"
    );
    installation.run(&["dispose", "--yes"]);
    assert_eq!(field(&installation.json(&["ls", "A"]), "name"), ["new.txt"]);
    assert_eq!(
        installation.json(&["dispose", "--include-late", "--yes"])[0]["due"]["is_late"],
        true
    );
    assert!(installation.json(&["ls", "A"]).is_empty());
}

#[tokio::test]
async fn a_retention_period_is_never_ambiguous_and_reads_back_in_words() {
    let installation = Installation::new();
    for period in ["6m", "6M", "6 m", "1y 6m"] {
        installation.fails(
            &["case", "edit", "A", "--retain-after-close", period],
            1,
            "months or minutes",
        );
    }
    for (period, words) in [
        ("PT6M", "6 minutes"),
        ("6mo", "6 months"),
        ("P1Y6M", "1 year 6 months"),
        ("7Y", "7 years"),
    ] {
        assert!(
            installation
                .run(&["case", "edit", "A", "--retain-after-close", period])
                .contains(words),
            "{period}"
        );
    }
    assert_eq!(
        installation.json(&["case", "show", "A"])[0]["retain_after_close"],
        "P7Y"
    );
    installation.run(&[
        "token",
        "create",
        "brief",
        "--role",
        "reader",
        "--expires",
        "30m",
    ]);
    let server = installation.serve();
    let page = Browser::signed_in(&server, &server.token)
        .await
        .page("/cases/A/details")
        .await;
    assert!(page.contains("Kept for 7 years"));
}

#[test]
fn gc_leaves_no_trace_of_a_purged_document() {
    // Random letters, which no compression hides.
    const WORDS: [&str; 3] = ["qzjvxkwf", "hxbgyquz", "wkfzpjmv"];
    for is_served in [false, true] {
        let installation = Installation::new();
        let _server = is_served.then(|| installation.serve());
        let data = installation.path("casestore-data");
        for number in 0..9 {
            installation.write(&format!("in/A/{number}.txt"), "kept");
        }
        installation.write(&format!("in/A/{}.txt", WORDS[0]), WORDS[1]);
        installation.run(&["import", "in"]);
        let id = field(&installation.json(&["ls", "A", "--query", WORDS[0]]), "id").remove(0);
        installation.run(&["edit", "A", &id, "--attr", &format!("insured={}", WORDS[2])]);
        assert_eq!(installation.search(WORDS[1]).len(), 1);
        installation.run(&["index", "rebuild"]);
        assert!(WORDS.iter().all(|word| !files_with(&data, word).is_empty()));

        installation.run(&["rm", "A", &id]);
        installation.run(&["trash", "purge", "A", &id]);
        installation.run(&["gc"]);
        assert_eq!(WORDS.map(|word| files_with(&data, word)).concat(), [""; 0]);
        assert_eq!(installation.search("kept").len(), 9);
        installation.run(&["index", "pause"]);
        installation.put("A", "later.txt", "a", &[]);
        installation.fails(
            &["gc"],
            1,
            "may still hold purged documents: the index default is paused",
        );
    }
}

#[test]
fn a_kill_during_extraction_leaves_no_copy() {
    let installation = Installation::configured(
        "[[filters.external]]\nmedia_type = 'application/x-sh'\ncommand = ['sh', '{}']",
    );
    let temporary = installation.path("tmp");
    let started = installation.path("started");
    fs::create_dir(&temporary).unwrap();
    let server = installation.start(
        installation
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .env("TMPDIR", &temporary),
    );
    installation.put(
        "X",
        "slow.sh",
        format!("touch {}; sleep 600 # confidential", started.display()),
        &[],
    );
    eventually("the filter runs", || started.exists());
    assert!(!files_with(&temporary, "confidential").is_empty());
    drop(server);
    eventually("the copy is gone", || {
        fs::read_dir(&temporary).unwrap().next().is_none()
    });

    // As when the workers are killed with their server.
    installation.write("tmp/casestore-worker-1/copy", "confidential");
    assert!(
        installation
            .command(&["ls"])
            .env("TMPDIR", &temporary)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(files_with(&temporary, "confidential"), [""; 0]);
}

#[tokio::test]
async fn a_cached_download_learns_the_new_name_and_is_audited() {
    let installation = Installation::new();
    let server = installation.serve();
    let id = installation.put("A", "old.png", "picture", &[]);
    let route = format!("/v1/cases/A/documents/{id}/content");
    let tag = header(&server.request("GET", &route).send().await.unwrap(), "etag").to_owned();
    installation.run(&["edit", "A", &id, "--name", "new.png"]);
    let browser = Browser::signed_in(&server, &installation.token("reader", &[])).await;
    for request in [
        server.request("GET", &route),
        browser.request("GET", &route[3..]),
    ] {
        let cached = request.header("if-none-match", &tag).send().await.unwrap();
        assert!(
            cached.status() == 304 && header(&cached, "content-disposition").contains("new.png")
        );
    }
    let mut downloads = installation.json(&["audit", "A", &id]);
    downloads.retain(|event| event["action"] == "downloaded");
    assert_eq!(field(&downloads, "by"), ["admin", "admin", "reader"]);

    expect(200, server.request("GET", &route).header("if-match", &tag)).await;
    expect(
        412,
        server
            .request("GET", &route)
            .header("if-match", "\"another\"")
            .header("range", "bytes=2-"),
    )
    .await;
}

#[tokio::test]
async fn a_parameter_that_a_route_does_not_know_is_named() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.put("A", "a.txt", "a", &[]);
    installation.run(&["index", "wait"]);
    let ignored = async |method: &str, path: &str| {
        let response = server
            .request(method, path)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
        response
            .headers()
            .get("casestore-ignored")
            .map(|names| names.to_str().unwrap().to_owned())
    };
    assert_eq!(
        ignored("GET", "/v1/cases?q=x&limit=5&sor%0At=&q=y")
            .await
            .unwrap(),
        "q, sor%0At"
    );
    assert_eq!(
        ignored("POST", "/v1/gc?dryrun=true").await.unwrap(),
        "dryrun"
    );
    assert_eq!(
        ignored(
            "GET",
            "/v1/search?q=a&sort=name&limit=1&facet=case&index=default"
        )
        .await,
        None
    );
    assert_eq!(ignored("PATCH", "/v1/cases/A?lane=bulk").await, None);
    let output = installation.output(&[
        "--url",
        &format!("{}/?colour=red", server.url),
        "--token",
        &server.token,
        "ls",
    ]);
    assert!(
        output.status.success() && text(&output.stderr).contains("ignored colour"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_name_cannot_reverse_what_is_shown() {
    let installation = Installation::new();
    let server = installation.serve();
    let name = "invoice\u{202E}fdp.exe";
    let id = installation.put(
        "A",
        "a.txt",
        "a",
        &["--name", name, "--attr", &format!("{name}={name}")],
    );
    installation.run(&["index", "wait"]);
    let mut browser = Browser::signed_in(&server, &server.token).await;
    let download = server
        .request("GET", &format!("/v1/cases/A/documents/{id}/content"))
        .send()
        .await
        .unwrap();
    assert!(header(&download, "content-disposition").ends_with("invoice%EF%BF%BDfdp%2Eexe"));
    let form = browser.page(&format!("/cases/A/documents/{id}")).await;
    assert!(
        form.contains("value=\"invoice&#8238;fdp.exe\""),
        "an edit must send the name back as it is"
    );
    let commands = [
        &["ls", "A"][..],
        &["show", &id],
        &["--json", "show", &id],
        &["search", "exe"],
    ];
    for shown in commands
        .map(|command| installation.run(command))
        .into_iter()
        .chain([form, browser.page("/cases/A").await])
    {
        assert!(
            shown.contains("fdp.exe") && !shown.contains('\u{202E}'),
            "{shown}"
        );
    }
    assert_eq!(show(&installation, &id)["name"], name);
}

#[tokio::test]
async fn asking_whether_an_export_is_allowed_records_no_download() {
    let installation = Installation::new();
    installation.put("A", "a.txt", "a", &[]);
    let server = installation.serve();
    let asked = server
        .request("HEAD", "/v1/cases/A/export")
        .send()
        .await
        .unwrap();
    assert!(asked.status() == 200 && asked.headers()["content-type"] == "application/zip");
    installation.run(&["export", "A", "folder"]);
    assert_eq!(
        field(&installation.json(&["audit", "A"]), "action")
            .iter()
            .filter(|action| *action == "downloaded")
            .count(),
        1
    );
}

//! What a request is told, and what the audit trail records of it.

use crate::{browser::*, installation::*};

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
        ignored("GET", "/v1/cases?find=x&limit=5&sor%0At=&find=y")
            .await
            .unwrap(),
        "find, sor%0At"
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

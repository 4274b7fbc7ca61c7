use std::{io::Write, net::TcpStream};

use serde_json::{Value, json};

use crate::{
    browser::{Browser, between},
    installation::*,
};

#[tokio::test]
async fn a_document_is_stored_edited_read_in_ranges_and_deleted() {
    let installation = Installation::new();
    let server = installation.serve();
    let metadata = r#"{"external_id":"FN-1","attributes":{"big":9007199254740993001,"amount":10.00,"draft":true}}"#;
    let document = expect(201, server.upload("2024%2FCV%2F17", metadata, "0123456789")).await;
    assert_eq!(
        expect(200, server.upload("2024%2fcv%2f17", metadata, "0123456789")).await,
        document
    );
    expect(409, server.upload("2024%2FCV%2F17", metadata, "other")).await;
    let sha256 = "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882";
    assert_eq!(
        document["content"],
        json!({"size": 10, "media_type": "text/plain", "sha256": sha256})
    );
    let id = document["id"].as_str().unwrap();
    let by_id = server
        .request("GET", &format!("/v1/documents/{id}"))
        .send()
        .await
        .unwrap();
    assert_eq!(by_id.headers()["etag"], "\"1\"");
    assert!(
        by_id
            .text()
            .await
            .unwrap()
            .contains(r#"{"amount":10.00,"big":9007199254740993001,"#)
    );

    let path = format!("/v1/cases/2024%2FCV%2F17/documents/{id}");
    for (range, status, body) in [
        ("bytes=2-4", 206, "234"),
        ("bytes=-3", 206, "789"),
        ("bytes=8-99", 206, "89"),
        ("bytes=0-1,4-5", 200, "0123456789"),
    ] {
        let response = server
            .request("GET", &format!("{path}/content"))
            .header("range", range)
            .send()
            .await
            .unwrap();
        assert_eq!(
            (
                response.status().as_u16(),
                response.text().await.unwrap().as_str()
            ),
            (status, body)
        );
    }
    expect(
        416,
        server
            .request("GET", &format!("{path}/content"))
            .header("range", "bytes=10-"),
    )
    .await;

    let edit = || {
        server
            .request("PATCH", &format!("{path}?wait=true"))
            .header("if-match", "\"1\"")
            .json(&json!({"attributes": {"draft": null, "type": "Estimate"}}))
    };
    assert_eq!(
        edit().send().await.unwrap().headers()["casestore-searchable"],
        "true"
    );
    expect(412, edit()).await;
    let found = server
        .get("/v1/search?q=-draft:*&facet=type&facet=amount")
        .await;
    assert_eq!(
        (&found["hits"][0]["revision"], &found["facets"]["type"]),
        (&json!(2), &json!([{"value": "Estimate", "count": 1}]))
    );

    expect(204, server.request("DELETE", &path)).await;
    expect(404, server.request("GET", &path)).await;
    assert_eq!(server.get("/v1/search").await["hits"], json!([]));
    assert_eq!(
        server.get("/v1/cases/2024%2FCV%2F17/documents").await,
        json!({"documents": [], "next": null})
    );
}

#[tokio::test]
async fn roles_are_kept_and_tokens_stored_only_as_hashes() {
    let installation = Installation::new();
    let server = installation.serve();
    let reader = installation.token("reader", &[]);
    let writer = installation.token("writer", &[]);
    for (token, statuses) in [
        ("wrong", [401, 401, 401]),
        (&reader, [200, 403, 403]),
        (&writer, [200, 201, 403]),
    ] {
        expect(statuses[0], server.request_as(token, "GET", "/v1/cases")).await;
        expect(
            statuses[1],
            server
                .request_as(token, "POST", "/v1/cases/X/documents")
                .json(&json!({"name": "x"})),
        )
        .await;
        expect(statuses[2], server.request_as(token, "GET", "/v1/tokens")).await;
    }
    installation.run(&["token", "revoke", "reader"]);
    expect(401, server.request_as(&reader, "GET", "/v1/cases")).await;
    for path in ["/healthz", "/readyz", "/openapi.json", "/metrics"] {
        expect(200, server.request_as("", "GET", path)).await;
    }
    for file in walkdir::WalkDir::new(installation.path("casestore-data/store"))
        .into_iter()
        .flatten()
    {
        assert!(!text(&std::fs::read(file.path()).unwrap_or_default()).contains(&writer[4..]));
    }
}

#[tokio::test]
async fn bad_input_is_named_and_leaves_nothing() {
    let installation = Installation::new();
    let server = installation.serve();
    let post = |body: &str| {
        server
            .request("POST", "/v1/cases/X/documents")
            .body(body.to_owned())
    };
    let refused = [
        (400, "empty", server.upload("%20", "{}", "x")),
        (400, "empty", server.request("GET", "/v1/cases//documents")),
        (
            400,
            "limit is 256",
            server.upload(&"x".repeat(257), "{}", "x"),
        ),
        (400, "JSON", server.upload("X", "{\"name\":", "x")),
        (400, "nmae", post(r#"{"nmae":"x"}"#)),
        (
            400,
            "attribute must be",
            post(r#"{"name":"x","attributes":{"a":{}}}"#),
        ),
        (
            413,
            "limit",
            post(&json!({"name": "x", "attributes": {"a": "x".repeat(140_000)}}).to_string()),
        ),
        (
            400,
            "cursor",
            server.request("GET", "/v1/cases/X/documents?cursor=abc"),
        ),
        (
            400,
            "cursor",
            server.request("GET", "/v1/search?cursor=abc"),
        ),
        (
            400,
            "1 to 1000",
            server.request("GET", "/v1/cases/X/documents?limit=1001"),
        ),
        (
            400,
            "not a document ID",
            server.request("GET", "/v1/documents/7"),
        ),
        (405, "PUT", server.request("PUT", "/v1/cases")),
    ];
    for (status, cause, request) in refused {
        let problem = expect(status, request).await;
        assert!(
            problem["detail"].as_str().unwrap().contains(cause),
            "{problem}"
        );
    }

    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /v1/cases/X/documents HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n",
        server.token
    );
    let part =
        "--b\r\nContent-Disposition: form-data; name=\"content\"; filename=\"cut.bin\"\r\n\r\n";
    write!(
        socket,
        "{head}Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000000\r\n\r\n{part}{}",
        "x".repeat(2_000_000)
    )
    .unwrap();
    eventually("the upload begins", || {
        !installation.content_files().is_empty()
    });
    drop(socket);
    eventually("the cut-off upload is removed", || {
        installation.content_files().is_empty()
    });
    assert_eq!(server.get("/v1/cases").await["cases"], json!([]));
}

#[tokio::test]
async fn a_malformed_condition_or_item_is_a_bad_request() {
    let installation = Installation::new();
    let server = installation.serve();
    for (status, tag) in [(400, ""), (400, "x"), (412, "\"x\""), (200, "*")] {
        expect(
            status,
            server
                .request("PATCH", "/v1/cases/X")
                .header("if-match", tag),
        )
        .await;
    }
    for item in [
        json!(["X", {"name": "a"}]),
        json!({"case": "X", "document": ["a"]}),
    ] {
        expect(
            400,
            server
                .request("POST", "/v1/batch")
                .json(&json!({"items": [item]})),
        )
        .await;
    }
    installation.run(&["token", "revoke", &server.token]);
    expect(401, server.request("GET", "/v1/cases")).await;
}

#[tokio::test]
async fn the_api_pages_examples_of_a_restore_work_in_turn() {
    let installation = Installation::new();
    let server = installation.serve();
    let mut browser = Browser::signed_in(&server, &server.token).await;
    let page = browser.page("/api").await;
    let page = page.replace("&#34;", "\"").replace("&#39;", "'");
    for path in ["/v1/restore", "/v1/restore/records"] {
        let example = between(&page, "curl -X POST", "</code>")
            .find(|example| example.ends_with(&format!("\"$URL{path}\"")))
            .unwrap();
        let body = between(example, "--json '", "'").next().unwrap();
        let body: Value = serde_json::from_str(body).unwrap();
        expect(204, server.request("POST", path).json(&body)).await;
    }
    expect(204, server.request("DELETE", "/v1/restore")).await;
    let case = server.get("/v1/cases/CLM-2024-0001").await;
    assert_eq!(case["status"], "open");
}

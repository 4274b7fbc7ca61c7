//! What another system's screens need: CORS, frames, download links, and uploads as generated clients send them.

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::{
    browser::{Browser, header},
    installation::*,
    workbench::*,
};

const CLAIMS: &str = "https://claims.example.com";

#[tokio::test]
async fn only_the_configured_origins_may_call_the_api_or_frame_a_page() {
    let allowed_origin = async |server: &Server, origin: &str, path: &str| {
        let preflight = server
            .request_as("", "OPTIONS", path)
            .header("origin", origin)
            .header("access-control-request-method", "POST");
        let response = preflight.send().await.unwrap();
        assert!(
            !response
                .headers()
                .contains_key("access-control-allow-credentials")
        );
        response
            .headers()
            .get("access-control-allow-origin")
            .cloned()
    };
    let policy = async |server: &Server| {
        header(
            &server.request("GET", "/sign-in").send().await.unwrap(),
            "content-security-policy",
        )
        .to_owned()
    };

    let installation = Installation::new();
    let server = installation.serve();
    assert_eq!(allowed_origin(&server, CLAIMS, "/v1/cases").await, None);
    assert!(policy(&server).await.contains("frame-ancestors 'none'"));

    let installation = Installation::configured(&format!(
        "[embedding]\ncors_origins = ['https://CLAIMS.example.com:443/']\nframe_origins = ['{CLAIMS}']"
    ));
    let server = installation.serve();
    assert_eq!(
        allowed_origin(&server, CLAIMS, "/v1/cases").await.unwrap(),
        CLAIMS
    );
    assert_eq!(
        allowed_origin(
            &server,
            "https://claims.example.com.example.net",
            "/v1/cases"
        )
        .await,
        None
    );
    assert_eq!(allowed_origin(&server, CLAIMS, "/cases/X").await, None);
    assert!(
        policy(&server)
            .await
            .contains(&format!("frame-ancestors {CLAIMS}"))
    );
    let refusal = server
        .request_as("", "GET", "/v1/cases")
        .header("origin", CLAIMS)
        .send()
        .await
        .unwrap();
    assert_eq!(header(&refusal, "access-control-allow-origin"), CLAIMS);

    let browser = Browser::signed_in(&server, &server.token).await;
    for (destination, site, status) in [
        ("iframe", CLAIMS, 200),
        ("document", "https://example.net", 200),
        ("iframe", "https://example.net", 303),
        ("object", CLAIMS, 303),
        ("image", CLAIMS, 303),
    ] {
        let request = browser
            .request("GET", "/")
            .header("sec-fetch-site", "cross-site")
            .header("sec-fetch-dest", destination)
            .header("referer", format!("{site}/"));
        assert_eq!(
            request.send().await.unwrap().status(),
            status,
            "{destination} in {site}"
        );
    }

    for origin in [
        "*",
        "claims.example.com",
        "https://claims.example.com/app",
        "https://*.example.com",
    ] {
        Installation::configured(&format!("[embedding]\nframe_origins = ['{origin}']")).fails(
            &["init"],
            1,
            "is not an origin",
        );
    }
}

async fn follow(link: &Value) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client
        .get(link["url"].as_str().unwrap())
        .send()
        .await
        .unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn a_download_link_to_a_folders_content_gives_one_version_while_its_maker_may_see_it() {
    let bench = Workbench::new();
    let route = bench.put("a.txt", "First").await;
    bench.set_groups(&route, &["claims"]).await;
    let reader = bench.installation.token("reader", &["claims"]);
    let link = expect(
        200,
        bench
            .server
            .request_as(&reader, "GET", &format!("{route}/link")),
    )
    .await;
    bench.add_version(&route, "Second").await;
    assert_eq!(follow(&link).await, (200, "First".to_owned()));
    assert_eq!(
        bench.actions(&route).await,
        ["created", "edited", "download", "version_added"]
    );

    let cut_short = link["url"].as_str().unwrap();
    assert_eq!(
        follow(&json!({"url": cut_short[..cut_short.len() - 4]}))
            .await
            .0,
        404
    );
    for (group, status) in [("legal", 404), ("claims", 200)] {
        bench.set_groups(&route, &[group]).await;
        assert_eq!(follow(&link).await.0, status);
    }
    bench.installation.run(&["user", "revoke", "reader"]);
    assert_eq!(follow(&link).await.0, 404);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_download_link_to_s3_needs_no_token() {
    for bench in Workbench::on_each_remote_store() {
        let route = bench.put("a.txt", "First").await;
        let link = bench.server.get(&format!("{route}/link")).await;
        assert_eq!(follow(&link).await, (200, "First".to_owned()));
    }
}

#[tokio::test]
async fn metadata_may_follow_the_content() {
    let bench = Workbench::new();
    let upload = async |status, metadata: Value| {
        let form = Form::new()
            .part("content", Part::text("a,b").file_name("upload.bin"))
            .text("metadata", metadata.to_string());
        expect(
            status,
            bench
                .server
                .request("POST", "/v1/cases/X/documents")
                .multipart(form),
        )
        .await
    };
    upload(400, json!({"nmae": "a typo"})).await;
    upload(400, json!({"name": " "})).await;
    assert!(bench.installation.content_files().is_empty());

    let plain = upload(201, json!({"groups": ["legal"], "external_id": "1"})).await;
    assert_eq!(
        (&plain["name"], &plain["groups"]),
        (&json!("upload.bin"), &json!(["legal"]))
    );
    assert_eq!(
        upload(200, json!({"external_id": "1"})).await["id"],
        plain["id"]
    );
    let old = upload(
        201,
        json!({"name": "rows.csv", "created_at": "2009-03-14T00:00:00Z"}),
    )
    .await;
    assert_eq!(old["content"]["media_type"], "text/csv");
    assert_eq!(
        bench
            .server
            .get("/v1/cases/X/documents?sort=created_at")
            .await["documents"][0]["id"],
        old["id"]
    );
    for document in [plain, old] {
        assert_eq!(
            bench
                .bytes(&format!("{}/content", route_of(&document)))
                .await,
            b"a,b"
        );
    }
    bench.installation.run(&["check", "--hashes"]);
}

#[tokio::test]
async fn a_file_that_holds_its_closing_boundary_is_refused_and_never_cut_short() {
    let bench = Workbench::new();
    let long = "x".repeat(600_000);
    for (status, content, epilogue) in [
        (400, "a\r\n--+++--b".to_owned(), ""),
        (400, format!("{long}\r\n--+++--{long}"), ""),
        (201, long.clone(), "A comment"),
    ] {
        let body = format!(
            "--+++\r\nContent-Disposition: form-data; name=content; filename=a.txt\r\n\r\n{content}\r\n--+++--\r\n{epilogue}"
        );
        let upload = bench
            .server
            .request("POST", "/v1/cases/X/documents")
            .header("content-type", "multipart/form-data; boundary=+++");
        expect(status, upload.body(body)).await;
    }
    assert_eq!(bench.installation.json(&["ls", "X"]).len(), 1);
}

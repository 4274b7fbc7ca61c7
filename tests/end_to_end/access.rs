use serde_json::{Value, json};

use crate::{cluster, installation::*};

/// Routes that anyone signed in may call, and that must show an outsider nothing.
const LISTINGS: [&str; 4] = [
    "/v1/cases",
    "/v1/cases/{case}/documents",
    "/v1/cases/{case}/trash",
    "/v1/search",
];

/// What a reader and a writer may do. Every other route is for admins, so a new one starts out so here.
const FOR_READERS: [&str; 25] = [
    "list_pages",
    "get_page",
    "get_page_words",
    "get_message",
    "get_attachment",
    "list_notes",
    "report",
    "list_events",
    "record_export",
    "get_retention",
    "export_case",
    "export_search",
    "list_cases",
    "get_case",
    "get_case_audit",
    "list_documents",
    "list_trash",
    "get_document",
    "find_document",
    "get_content",
    "get_link",
    "get_text",
    "list_versions",
    "get_document_audit",
    "search",
];
const FOR_WRITERS: [&str; 31] = [
    "arrange_pages",
    "split_document",
    "file_attachment",
    "create_bundle",
    "add_note",
    "remove_note",
    "create_share",
    "list_shares",
    "revoke_share",
    "store_cases",
    "find_external_ids",
    "supply_text",
    "start_job",
    "get_job",
    "get_job_report",
    "store_batch",
    "create_document",
    "edit_document",
    "delete_document",
    "restore_document",
    "move_document",
    "put_content",
    "revert",
    "check_out",
    "cancel_checkout",
    "check_in",
    "retry_text",
    "edit_case",
    "hold_case",
    "hold_document",
    "wait_for_indexes",
];

fn body_for(operation: &str) -> Value {
    match operation {
        "create_document" => json!({"name": "x"}),
        "create_token" => json!({"name": "x", "role": "admin"}),
        "move_document" | "merge_case" => json!({"case": "elsewhere"}),
        "hold_case" | "hold_document" => json!({"reason": "x"}),
        "store_batch" => json!({"items": [{"case": "SECRET-0", "document": {"name": "x"}}]}),
        "create_bundle" => json!({"name": "x", "items": []}),
        "arrange_pages" => json!({"items": []}),
        "split_document" => json!({"parts": [{"name": "x", "items": []}]}),
        "add_note" => json!({"text": "x"}),
        "revert" => json!({"version": 1}),
        _ => json!({}),
    }
}

#[tokio::test]
async fn every_route_is_guarded() {
    let installation = Installation::new();
    let server = installation.serve();
    let [reader, writer, outsider] = [
        ("reader", "legal"),
        ("writer", "legal"),
        ("writer", "claims"),
    ]
    .map(|(role, group)| installation.token(role, &[group]));
    installation.run(&["case", "edit", "elsewhere", "--group", "legal"]);
    let description = server.get("/openapi.json").await;
    let mut walked = 0;
    for (route, item) in description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(route, _)| route.starts_with("/v1/"))
    {
        for (method, operation) in item.as_object().unwrap() {
            let operation = operation["operationId"].as_str().unwrap();
            let case = format!("SECRET-{walked}");
            expect(
                200,
                server
                    .request("PATCH", &format!("/v1/cases/{case}"))
                    .json(&json!({"groups": ["legal"]})),
            )
            .await;
            let id =
                expect(201, server.upload(&case, r#"{"name":"SECRET"}"#, "SECRET")).await["id"]
                    .as_str()
                    .unwrap()
                    .to_owned();
            let call = async |token: &str, case: &str, id: &str| {
                let path = route
                    .replace("{case}", case)
                    .replace("{id}", id)
                    .replace("{name}", "default")
                    .replace("{page}", "1")
                    .replace("{attachment}", "1")
                    .replace(['{', '}'], "");
                let response = server
                    .request_as(token, &method.to_uppercase(), &path)
                    .json(&body_for(operation))
                    .send()
                    .await
                    .unwrap();
                (
                    response.status().as_u16(),
                    response.text().await.unwrap().replace(id, "ID"),
                )
            };
            assert_eq!(call("", &case, &id).await.0, 401, "{operation} as nobody");

            let hidden = call(&outsider, &case, &id).await;
            assert!(!hidden.1.contains("SECRET"), "{operation}: {hidden:?}");
            if route.contains("{case}") || route.contains("{id}") {
                assert!(
                    matches!(hidden.0, 403 | 404) || LISTINGS.contains(&route.as_str()),
                    "{operation} as an outsider: {hidden:?}"
                );
                // These two start a case that does not exist.
                if !["create_document", "edit_case"].contains(&operation) {
                    assert_eq!(
                        hidden,
                        call(&outsider, "absent", "018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21").await,
                        "{operation}"
                    );
                }
            }
            assert_eq!(
                call(&reader, &case, &id).await.0 != 403,
                FOR_READERS.contains(&operation),
                "{operation} as a reader"
            );
            assert_eq!(
                call(&writer, &case, &id).await.0 != 403,
                FOR_READERS.contains(&operation) || FOR_WRITERS.contains(&operation),
                "{operation} as a writer"
            );
            walked += 1;
        }
    }
    assert!(walked > FOR_READERS.len() + FOR_WRITERS.len());
}

async fn groups_narrow_what_is_seen(installation: Installation) {
    let server = installation.serve();
    let clerk = installation.token("writer", &["claims"]);
    let counsel = installation.token("reader", &["claims", "legal"]);
    let open = installation.put("X", "open.txt", "storm", &[]);
    let privileged = installation.put("X", "advice.txt", "storm", &["--group", "legal"]);
    let get =
        async |token: &str, path: &str| expect(200, server.request_as(token, "GET", path)).await;
    let search = async |token: &str| {
        let found = get(token, "/v1/search?q=storm&facet=case").await;
        assert_eq!(
            (
                &found["total"],
                found["facets"]["case"][0]["count"].as_u64().unwrap_or(0)
            ),
            (
                &found["hits"].as_array().unwrap().len().into(),
                found["total"].as_u64().unwrap()
            )
        );
        found["total"].as_u64().unwrap()
    };
    installation.run(&["index", "wait"]);
    assert_eq!([search(&clerk).await, search(&counsel).await], [1, 2]);
    for path in ["/v1/cases/X/documents", "/v1/cases/X/audit"] {
        assert!(
            !get(&clerk, path).await.to_string().contains(&privileged)
                && get(&counsel, path).await.to_string().contains(&privileged)
        );
    }
    expect(
        403,
        server
            .request_as(&clerk, "PATCH", "/v1/cases/X")
            .json(&json!({"groups": ["claims"]})),
    )
    .await;

    installation.run(&["index", "pause"]);
    installation.run(&["case", "edit", "X", "--group", "legal"]);
    assert_eq!([search(&clerk).await, search(&counsel).await], [0, 2]);
    installation.run(&["case", "edit", "Y", "--title", "open to all"]);
    installation.run(&["mv", "X", &open, "Y"]);
    // Until the index has the move, its entry has the fields of X.
    assert_eq!([search(&clerk).await, search(&counsel).await], [0, 2]);
    assert_eq!(
        get(&clerk, &format!("/v1/cases/X/documents/{open}")).await["case"],
        "Y"
    );
    assert!(
        !get(&clerk, &format!("/v1/cases/Y/documents/{open}/audit"))
            .await
            .to_string()
            .contains("\"X\"")
    );
    assert_eq!(
        field(
            get(&clerk, "/v1/cases?limit=1").await["cases"]
                .as_array()
                .unwrap(),
            "case"
        ),
        ["Y"]
    );
}

#[tokio::test]
async fn groups_narrow_what_is_seen_locally() {
    groups_narrow_what_is_seen(Installation::new()).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn groups_narrow_what_is_seen_on_remote_back_ends() {
    groups_narrow_what_is_seen(cluster::initialised(&cluster::direct())).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_revoked_or_expired_token_stops_on_every_node() {
    let installation = cluster::initialised(&cluster::direct());
    let first = installation.serve();
    let second = installation.serve();
    let brief = installation.run(&[
        "token",
        "create",
        "brief",
        "--role",
        "reader",
        "--expires",
        "5s",
    ]);
    let reader = installation.token("reader", &[]);
    expect(200, second.request_as(&reader, "GET", "/v1/cases")).await;
    installation.run(&first.remotely(&["token", "revoke", "reader"]));
    for token in [reader.as_str(), brief.trim()] {
        eventually("it is refused", || {
            !installation
                .output(&["--url", &second.url, "--token", token, "ls"])
                .status
                .success()
        });
        expect(401, second.request_as(token, "GET", "/v1/cases")).await;
    }
}

//! Every route of the web pages, and every action of their forms, as each kind of caller.

use serde_json::json;

use crate::{browser::*, installation::*};

const ROUTER: &str = include_str!("../../server/src/web/routes.rs");

/// The handlers that take a form, whose actions are read from their source.
const FORMS: [(&str, &str); 9] = [
    ("/unfiled", r#""file" => "trash" =>"#),
    ("/operations/people", r#""revoke" =>"#),
    ("/cases/{case}/bundle", r#""bundle" =>"#),
    (
        "/cases/{case}/documents/{id}/arrange",
        r#""arrange" => "split" =>"#,
    ),
    (
        "/jobs",
        include_str!("../../server/src/web/pages/bulk/start.rs"),
    ),
    (
        "/cases/{case}/details",
        include_str!("../../server/src/web/pages/case/details.rs"),
    ),
    (
        "/cases/{case}/documents/{id}",
        include_str!("../../server/src/web/pages/document/actions.rs"),
    ),
    (
        "/operations",
        include_str!("../../server/src/web/pages/admin/operations.rs"),
    ),
    ("/operations/tokens", r#""create" => "revoke" =>"#),
];

const PUBLIC: [&str; 8] = [
    "/download/{token}",
    "/assets/{version}/{name}",
    "/shared/{token}",
    "/sign-in",
    "/sign-in/oidc",
    "/sign-in/callback",
    "/api",
    "/assets/{name}",
];
/// These show a hidden case as an empty one.
const LISTINGS: [&str; 2] = ["/cases/{case}", "/cases/{case}/trash"];
const PAGES_FOR_WRITERS: [&str; 3] = [
    "/unfiled",
    "/cases/{case}/bundle",
    "/cases/{case}/documents/{id}/arrange",
];
/// A reader may get any page but those and an admin's, and post nothing. Every other action is for admins, so a new one starts out so.
const FOR_WRITERS: [&str; 22] = [
    "file",
    "note",
    "remove-note",
    "share",
    "revoke-share",
    "file-attachment",
    "arrange",
    "split",
    "bundle",
    "create",
    "delete",
    "upload",
    "edit",
    "hold",
    "close",
    "reopen",
    "check-out",
    "cancel-checkout",
    "revert",
    "move",
    "trash",
    "restore",
];

/// The path that follows each such call in the router's source.
fn routes_after(call: &str) -> Vec<&'static str> {
    let declarations = ROUTER.split(call).skip(1);
    declarations
        .map(|declaration| declaration.split('"').nth(1).unwrap())
        .collect()
}

/// The one-word strings that a handler's `match` arms name.
fn actions_in(source: &str) -> Vec<&str> {
    let mut actions = Vec::new();
    for before_arrow in source.split("\" =>") {
        if let Some((_, action)) = before_arrow.rsplit_once('"')
            && !action.is_empty()
            && !action.contains(char::is_whitespace)
        {
            actions.push(action);
        }
    }
    actions
}

/// Each route with what is asked of it: `get`, `upload` for the script's posts, or a form's action.
fn calls() -> Vec<(&'static str, &'static str)> {
    let mut calls = Vec::new();
    for route in routes_after(".get(") {
        calls.push((route, "get"));
    }
    for route in routes_after(".post(") {
        match FORMS.iter().find(|(form, _)| *form == route) {
            Some((_, source)) => {
                for action in actions_in(source) {
                    calls.push((route, action));
                }
            }
            None => calls.push((route, "upload")),
        }
    }
    calls.retain(|(route, _)| !PUBLIC.contains(route) && *route != "/sign-out");
    // A job is its starter's, and bulk.rs tests who else may see it.
    calls.retain(|(route, _)| *route != "/jobs/{id}");
    calls
}

#[tokio::test]
async fn every_page_and_form_is_guarded() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.run(&["case", "edit", "elsewhere", "--group", "legal"]);
    let mut browsers = vec![(
        Browser::arriving(&server, "/sign-in").await.0,
        String::new(),
    )];
    for (role, group) in [
        ("writer", "claims"),
        ("reader", "legal"),
        ("writer", "legal"),
    ] {
        let mut browser = Browser::signed_in(&server, &installation.token(role, &[group])).await;
        let csrf = browser.csrf().await;
        browsers.push((browser, csrf));
    }
    let [nobody, outsider, reader, writer] = &browsers[..] else {
        unreachable!()
    };
    let calls = calls();
    assert!(
        calls.len() > 45
            && FOR_WRITERS
                .iter()
                .all(|wanted| calls.iter().any(|(_, action)| action == wanted))
    );

    for (number, (route, action)) in calls.into_iter().enumerate() {
        let case = format!("C{number}");
        let record = json!({"groups": ["legal"], "title": "SECRET"});
        expect(
            200,
            server
                .request("PATCH", &format!("/v1/cases/{case}"))
                .json(&record),
        )
        .await;
        let stored = expect(201, server.upload(&case, r#"{"name":"SECRET"}"#, "SECRET")).await;
        let id = stored["id"].as_str().unwrap();
        let call = async |(browser, csrf): &(Browser<'_>, String), case: &str, id: &str| {
            let path = route
                .replace("{case}", case)
                .replace("{id}", id)
                .replace("{page}", "1")
                .replace("{attachment}", "1");
            let request = match action {
                "get" => browser
                    .request("GET", &path)
                    .query(&[("case", case), ("left", id)]),
                "upload" => browser
                    .request("POST", &path)
                    .header("casestore-csrf", csrf)
                    .body(r#"{"name":"x"}"#),
                _ => browser.request("POST", &path).form(&[
                    ("action", action),
                    ("csrf", csrf),
                    ("groups", "other"),
                    ("reason", "x"),
                    ("version", "1"),
                    ("case", "elsewhere"),
                    ("retain_until", "2999-01-01"),
                    ("name", "x"),
                    ("role", "admin"),
                    ("attachment", "1"),
                    ("text", "x"),
                ]),
            };
            let response = request.send().await.unwrap();
            let goes_to = response
                .headers()
                .get("location")
                .map(|to| to.to_str().unwrap().to_owned());
            let status = response.status().as_u16();
            let mut page = text(&response.bytes().await.unwrap());
            if let Some(ticket) = between(&page.clone(), "name=\"ticket\" value=\"", "\"").next() {
                page = page.replace(ticket, "TICKET");
            }
            (
                status,
                format!("{goes_to:?} {page}")
                    .replace(id, "ID")
                    .replace(case, "CASE"),
            )
        };
        let what = format!("{action} {route}");
        let state = async || server.get(&format!("/v1/cases/{case}/audit")).await;
        let before = state().await;

        let (status, answer) = call(nobody, &case, id).await;
        assert!(
            status == 401 || (status == 303 && answer.contains("/sign-in")),
            "{what} as nobody: {status}"
        );
        let hidden = call(outsider, &case, id).await;
        assert!(!hidden.1.contains("SECRET"), "{what}: {hidden:?}");
        if route.contains('{') {
            assert!(
                matches!(hidden.0, 403 | 404) || LISTINGS.contains(&route),
                "{what} as an outsider: {hidden:?}"
            );
            // These may start a case that does not exist.
            if !matches!(route, "/cases/{case}/documents" | "/cases/{case}/details")
                || action == "get"
            {
                let absent = call(outsider, "ABSENT", "018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21").await;
                assert_eq!(hidden, absent, "{what}");
            }
        }
        assert_eq!(state().await, before, "{what} left a trace");

        let is_for_admins = route.starts_with("/operations");
        let may_read = action == "get" && !is_for_admins;
        assert_eq!(
            call(reader, &case, id).await.0 != 403,
            may_read && !PAGES_FOR_WRITERS.contains(&route),
            "{what} as a reader"
        );
        let may_write = may_read || (FOR_WRITERS.contains(&action) && !is_for_admins);
        assert_eq!(
            call(writer, &case, id).await.0 != 403,
            may_write,
            "{what} as a writer"
        );
    }
}

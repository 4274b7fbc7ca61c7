//! What the web pages must refuse, which a browser test cannot ask for.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use casestore_test_support::{Proxy, Reply};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::json;

use crate::{browser::*, installation::*, oidc};

#[tokio::test]
async fn a_session_is_kept_from_scripts_and_other_sites() {
    let installation = Installation::new();
    let server = installation.serve();
    installation.put("X", "a.txt", "a", &[]);
    let address = format!("/sign-in?token={}&next=//elsewhere.example", server.token);
    let (mut browser, arrival) = Browser::arriving(&server, &address).await;
    assert_eq!(header(&arrival, "location"), "/");
    assert!(header(&arrival, "set-cookie").contains("HttpOnly; SameSite=Lax"));
    assert!(
        header(&browser.visit("/").await, "content-security-policy")
            .starts_with("default-src 'none'")
    );
    assert_eq!(browser.status("/v1/cases").await, 401);

    let csrf = browser.csrf().await;
    let anothers = Browser::signed_in(&server, &server.token)
        .await
        .csrf()
        .await;
    let close = |csrf: &str| {
        browser
            .request("POST", "/cases/X/details")
            .form(&[("action", "close"), ("csrf", csrf)])
    };
    let forgeries = [
        close(""),
        close(&anothers),
        close(&csrf).header("sec-fetch-site", "cross-site"),
        close(&csrf).header("origin", "http://elsewhere.example"),
        browser
            .request("POST", "/cases/X/documents")
            .header("casestore-csrf", &anothers)
            .body("{}"),
    ];
    for forgery in forgeries {
        assert_eq!(forgery.send().await.unwrap().status(), 403);
    }
    assert_eq!(server.get("/v1/cases/X").await["status"], "open");
    close(&csrf).send().await.unwrap();
    assert_eq!(server.get("/v1/cases/X").await["status"], "closed");

    browser
        .request("POST", "/sign-out")
        .form(&[("csrf", &csrf)])
        .send()
        .await
        .unwrap();
    assert_eq!(
        header(&browser.visit("/cases/X").await, "location"),
        "/sign-in?next=%2Fcases%2FX"
    );
}

#[tokio::test]
async fn pages_keep_the_rules_of_access_and_need_no_index() {
    let installation = Installation::configured("[search]\nkind = 'none'\n");
    let server = installation.serve();
    let open = installation.put("OPEN", "a.txt", "a", &[]);
    let closed = installation.put("SHUT", "secret.txt", "a", &[]);
    installation.run(&[
        "case", "edit", "SHUT", "--group", "legal", "--title", "secret",
    ]);
    let mut reader = Browser::signed_in(&server, &installation.token("reader", &[])).await;
    assert_eq!(
        header(&reader.visit("/?q=open").await, "location"),
        "/cases/OPEN"
    );
    assert!(reader.page("/cases/OPEN").await.contains("a.txt"));
    for path in [
        "/",
        "/?q=SHUT",
        "/suggestions?q=S",
        "/cases/SHUT",
        "/cases/SHUT/trash",
    ] {
        assert!(!reader.page(path).await.contains("secret"), "{path}");
    }
    let of_document =
        ["", "/history", "/preview", "/content"].map(|end| format!("documents/{closed}{end}"));
    for page in of_document
        .iter()
        .map(String::as_str)
        .chain(["details", "history", "export"])
    {
        assert_eq!(
            reader.status(&format!("/cases/SHUT/{page}")).await,
            404,
            "{page}"
        );
    }
    assert_eq!(
        [
            reader.status("/operations").await,
            reader.status("/operations/tokens").await
        ],
        [403, 403]
    );
    let trash = [("action", "trash"), ("csrf", &reader.csrf().await)];
    let refused = reader
        .request("POST", &format!("/cases/OPEN/documents/{open}"))
        .form(&trash);
    assert_eq!(refused.send().await.unwrap().status(), 403);

    installation.run(&["token", "revoke", "reader"]);
    assert_eq!(reader.status("/cases/OPEN").await, 303);
}

#[tokio::test]
async fn a_case_pages_both_ways_in_any_order() {
    let installation = Installation::new();
    let row = |number: u32| format!("X,n{:03},{}-01-01\n", number * 7 % 120, 1980 + number);
    installation.write(
        "m.csv",
        format!(
            "case,name,created_at\n{}",
            (0..120).map(row).collect::<String>()
        ),
    );
    installation.run(&["import", "m.csv"]);
    let server = installation.serve();
    let mut browser = Browser::signed_in(&server, &server.token).await;
    for (sort, listed_as) in [
        ("", "-created_at"),
        ("created_at", "created_at"),
        ("-name", "-name"),
    ] {
        let listed = installation.json(&["ls", "X", "--sort", listed_as]);
        let pages: Vec<Vec<_>> = listed
            .chunks(50)
            .map(|page| {
                page.iter()
                    .map(|row| row["name"].as_str().unwrap())
                    .collect()
            })
            .collect();
        let mut address = format!("/cases/X?sort={sort}");
        for (number, way) in [
            (0, "next"),
            (1, "next"),
            (2, "prev"),
            (1, "prev"),
            (0, "next"),
        ] {
            let page = browser.page(&address).await;
            let names: Vec<_> = between(&page, "\">n", "<")
                .map(|digits| format!("n{digits}"))
                .collect();
            assert_eq!(names, pages[number], "{address}");
            assert_eq!(
                [page.contains("rel=\"prev\""), page.contains("rel=\"next\"")],
                [number > 0, number < 2]
            );
            address = between(&page, &format!("rel=\"{way}\" href=\""), "\"")
                .next()
                .unwrap()
                .replace("&#38;", "&");
        }
    }
}

#[tokio::test]
async fn a_browser_signs_in_through_an_issuer() {
    let keys = oidc::Issuer::start();
    let asked = Arc::new(Mutex::new(HashMap::<String, String>::new()));
    let keys_url = keys.server.url();
    let seen = asked.clone();
    let issuer = Proxy::new("", move |call| {
        let url = format!("http://{}", call.header("host"));
        let asked = seen.lock();
        let form = Url::parse(&format!("{url}?{}", text(&call.body))).unwrap();
        let answer = match form.query_pairs().find(|(name, _)| name == "code_verifier") {
            Some((_, verifier)) => {
                let hash =
                    aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, verifier.as_bytes());
                assert_eq!(URL_SAFE_NO_PAD.encode(hash), asked["code_challenge"]);
                json!({"id_token": oidc::token(&url, (1, 1), &json!({"aud": "site", "nonce": asked["nonce"]}))})
            }
            None => json!({"issuer": url, "jwks_uri": format!("{keys_url}/keys"),
                "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
                "end_session_endpoint": format!("{url}/leave")}),
        };
        async move { Reply::new(200, &answer) }
    });
    let installation = Installation::configured(
        &(keys.config().replace(&keys.server.url(), &issuer.url())
            + "client_id = 'site'\nsign_out = true"),
    );
    let server = installation.serve();
    let (mut browser, departure) = Browser::arriving(&server, "/sign-in/oidc?next=/cases/X").await;
    *asked.lock() = Url::parse(header(&departure, "location"))
        .unwrap()
        .query_pairs()
        .into_owned()
        .collect();
    let callback = format!("/sign-in/callback?code=c&state={}", asked.lock()["state"]);

    assert_eq!(Browser::arriving(&server, &callback).await.1.status(), 401);
    assert_eq!(
        browser
            .status("/sign-in/callback?code=c&state=another")
            .await,
        401
    );
    let nonce = asked
        .lock()
        .insert("nonce".into(), "another".into())
        .unwrap();
    let refused = browser.request("GET", &callback).send().await.unwrap();
    assert!(refused.status() == 401 && header(&refused, "set-cookie").contains("Max-Age=0"));
    asked.lock().insert("nonce".into(), nonce);
    assert_eq!(
        header(&browser.visit(&callback).await, "location"),
        "/cases/X"
    );
    assert!(browser.page("/").await.contains("adjuster"));

    // The issuer's session outlasts the one here.
    let form = [("csrf", browser.csrf().await)];
    installation.run(&["user", "revoke", "adjuster"]);
    let signed_out = browser
        .request("POST", "/sign-out")
        .form(&form)
        .send()
        .await
        .unwrap();
    assert!(
        header(&signed_out, "refresh").contains("/leave?")
            && header(&signed_out, "refresh").contains("id_token_hint=")
    );
}

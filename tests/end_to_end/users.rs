//! How long sessions last, who is signed in, and revoking a person.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{browser::Browser, cluster, hbase, installation::*, oidc, workbench::route_of};

async fn is_signed_in(browser: &Browser<'_>) -> bool {
    browser.request("GET", "/").send().await.unwrap().status() == 200
}

fn path_of(link: &Value, server: &Server) -> String {
    link["url"]
        .as_str()
        .unwrap()
        .strip_prefix(&server.url)
        .unwrap()
        .to_owned()
}

/// `user revoke` goes to the installation's own server, and everything is tried on `other`.
async fn everything_of_a_leaver_ends(
    installation: &Installation,
    other: &Server,
    issuer: &oidc::Issuer,
) {
    let from_issuer = |times: Value| {
        let mut claims = json!({"sub": "Leaver"});
        claims
            .as_object_mut()
            .unwrap()
            .extend(times.as_object().unwrap().clone());
        oidc::token(&issuer.server.url(), (1, 1), &claims)
    };
    let signed_in_at = Timestamp::now().as_second();
    let own = installation.run(&["token", "create", "leaver", "--role", "writer"]);
    let tokens = [
        own.trim().to_owned(),
        from_issuer(json!({"iat": signed_in_at})),
    ];
    let colleague = installation.token("writer", &[]);
    let route = route_of(&expect(201, other.upload("X", "{}", "content")).await);
    let share = async |token| {
        path_of(
            &expect(
                201,
                other
                    .request_as(token, "POST", &format!("{route}/shares"))
                    .json(&json!({})),
            )
            .await,
            other,
        )
    };
    let links = [share(&tokens[0]).await, share(&tokens[1]).await];
    let colleagues_link = share(&colleague).await;
    let browsers = [
        Browser::signed_in(other, &tokens[0]).await,
        Browser::signed_in(other, &colleague).await,
    ];
    assert_eq!(
        field(&installation.json(&["user", "list"]), "name"),
        ["leaver", "writer"]
    );
    for link in &links {
        expect(200, other.request_as("", "GET", link)).await;
    }

    let revoked = installation.json(&["user", "revoke", "LEAVER"]).remove(0);
    assert_eq!(
        (&revoked["sessions"], &revoked["tokens"][0]["name"]),
        (&json!(1), &json!("leaver"))
    );
    // The longest that another node remembers a token.
    sleep(Duration::from_millis(2100)).await;
    let now = Timestamp::now().as_second();
    let refreshed = from_issuer(json!({"iat": now, "auth_time": signed_in_at}));
    for token in tokens.iter().chain([&refreshed]) {
        expect(401, other.request_as(token, "GET", "/v1/cases")).await;
    }
    for link in &links {
        expect(404, other.request_as("", "GET", link)).await;
    }
    assert!(!is_signed_in(&browsers[0]).await && is_signed_in(&browsers[1]).await);
    assert_eq!(
        field(&installation.json(&["user", "list"]), "name"),
        ["writer"]
    );
    expect(200, other.request_as("", "GET", &colleagues_link)).await;
    expect(
        200,
        other.request_as(&from_issuer(json!({"iat": now})), "GET", "/v1/cases"),
    )
    .await;
    eventually("it is audited", || {
        field(&installation.json(&["events"]), "action").contains(&"user_revoked".to_owned())
    });
}

#[tokio::test]
async fn a_revoked_person_stays_so_in_a_restored_backup() {
    let issuer = oidc::Issuer::start();
    let installation = Installation::configured(&issuer.config());
    let old = json!({"sub": "leaver", "iat": Timestamp::now().as_second()});
    everything_of_a_leaver_ends(&installation, &installation.serve(), &issuer).await;
    let typo = installation.output(&["user", "revoke", "laever"]);
    assert!(text(&typo.stderr).contains("check its spelling"));

    installation.run(&["backup", "backup"]);
    let restored = Installation::configured(&issuer.config());
    restored.run(&["restore", installation.path("backup").to_str().unwrap()]);
    let token = oidc::token(&issuer.server.url(), (1, 1), &old);
    expect(401, restored.serve().request_as(&token, "GET", "/v1/cases")).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_revocation_reaches_every_node() {
    let issuer = oidc::Issuer::start();
    for stores in [
        cluster::direct(),
        hbase::on_hbase(&[casestore_test_support::hbase()]),
    ] {
        let config = stores + &issuer.config();
        let installation = cluster::initialised(&config);
        let _own = installation.serve();
        let other = Installation::configured(&config);
        everything_of_a_leaver_ends(&installation, &other.serve(), &issuer).await;
    }
}

#[tokio::test]
async fn a_session_ends_when_it_is_idle_and_at_its_length_however_it_is_used() {
    Installation::configured("[sessions]\nidle_limit = 30").fails(&["init"], 1, r#"like "30m""#);
    let installation = Installation::configured("[sessions]\nlength = '14s'\nidle_limit = '6s'");
    let server = installation.serve();
    let idle = Browser::signed_in(&server, &server.token).await;
    let busy = Browser::signed_in(&server, &server.token).await;
    for _ in 0..7 {
        sleep(Duration::from_secs(1)).await;
        assert!(is_signed_in(&busy).await);
    }
    assert!(!is_signed_in(&idle).await);
    for _ in 0..7 {
        is_signed_in(&busy).await;
        sleep(Duration::from_secs(1)).await;
    }
    assert!(!is_signed_in(&busy).await);
    assert!(installation.json(&["user", "list"]).is_empty());
}

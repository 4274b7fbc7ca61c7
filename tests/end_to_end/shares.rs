//! Share links.

use serde_json::{Value, json};

use crate::{installation::*, workbench::*};

/// What someone with no token gets.
async fn follow(bench: &Workbench, share: &Value) -> Option<String> {
    let path = share["url"]
        .as_str()
        .unwrap()
        .strip_prefix(&bench.server.url)
        .unwrap();
    let response = bench
        .server
        .request_as("", "GET", path)
        .send()
        .await
        .unwrap();
    assert_eq!(response.headers()["cache-control"], "no-store");
    match response.status().as_u16() {
        200 => Some(response.text().await.unwrap()),
        404 => None,
        status => panic!("{status}"),
    }
}

async fn links_from_first_to_last(bench: &Workbench) {
    let route = bench.put("a.txt", "First").await;
    let shares = format!("{route}/shares");
    let writer = bench.installation.token("writer", &["claims"]);
    let share = async || {
        expect(
            201,
            bench
                .server
                .request_as(&writer, "POST", &shares)
                .json(&json!({"expires": "7d"})),
        )
        .await
    };
    let link = share().await;
    bench.add_version(&route, "Second").await;
    assert_eq!(follow(bench, &link).await.unwrap(), "First");
    let guess = json!({"url": format!("{}0", link["url"].as_str().unwrap())});
    assert_eq!(follow(bench, &guess).await, None);

    for (scope, groups, works) in [
        (route.as_str(), "legal", false),
        (&route, "claims", true),
        ("/v1/cases/X", "legal", false),
        ("/v1/cases/X", "claims", true),
    ] {
        bench.set_groups(scope, &[groups]).await;
        assert_eq!(
            follow(bench, &link).await.is_some(),
            works,
            "{scope} for {groups}"
        );
    }
    let listed = bench.server.get(&shares).await;
    assert!(listed["shares"][0]["id"] == link["id"] && !listed.to_string().contains("shared/"));
    bench
        .send(
            204,
            "DELETE",
            &format!("{shares}/{}", link["id"].as_str().unwrap()),
            json!({}),
        )
        .await;
    assert_eq!(follow(bench, &link).await, None);
    let expected = [
        "created",
        "shared",
        "version_added",
        "download",
        "edited",
        "edited",
        "download",
        "download",
        "share_revoked",
    ];
    assert_eq!(bench.actions(&route).await, expected);
    let events = bench
        .server
        .get(&format!("{route}/audit"))
        .await
        .to_string();
    assert!(events.contains(&format!("link {} of writer", link["id"].as_str().unwrap())));

    let link = share().await;
    bench.installation.run(&["rm", "X", id_in(&route)]);
    assert_eq!(follow(bench, &link).await, None);
    bench
        .installation
        .run(&["trash", "restore", "X", id_in(&route)]);
    assert_eq!(follow(bench, &link).await, None);
    assert_eq!(bench.server.get(&shares).await["shares"], json!([]));

    bench
        .send(201, "POST", &shares, json!({"comment": "Outside counsel"}))
        .await;
    bench.purge(&route).await;
    assert!(!text(&bench.bytes("/v1/backup/records").await).contains("Outside counsel"));
    bench.installation.run(&["events", "verify"]);
}

#[tokio::test]
async fn a_link_gives_one_version_until_it_is_revoked_or_its_document_is_closed_or_deleted() {
    links_from_first_to_last(&Workbench::new()).await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn links_behave_alike_on_the_remote_stores() {
    for bench in Workbench::on_each_remote_store() {
        links_from_first_to_last(&bench).await;
    }
}

#[tokio::test]
async fn a_link_expires_and_one_from_an_admin_stops_at_a_new_restriction() {
    let bench = Workbench::new();
    let route = bench.put("a.txt", "First").await;
    let shares = format!("{route}/shares");
    for expires in ["soon", "-1d", "0s", "2y", "2020-01-01"] {
        bench
            .refusal(400, "POST", &shares, json!({"expires": expires}))
            .await;
    }
    let reader = bench.installation.token("reader", &[]);
    expect(403, bench.server.request_as(&reader, "POST", &shares)).await;
    let brief = bench
        .send(201, "POST", &shares, json!({"expires": "1s"}))
        .await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(follow(&bench, &brief).await, None);

    bench.set_groups(&route, &["claims"]).await;
    let link = bench
        .installation
        .json(&["share", "X", id_in(&route)])
        .remove(0);
    assert!(follow(&bench, &link).await.is_some());
    bench.set_groups(&route, &["legal"]).await;
    assert_eq!(follow(&bench, &link).await, None);

    assert_eq!(
        bench
            .installation
            .json(&["share", "X", id_in(&route), "--list"])
            .len(),
        1
    );
    bench.installation.run(&[
        "share",
        "X",
        id_in(&route),
        "--revoke",
        link["id"].as_str().unwrap(),
    ]);
    assert_eq!(bench.server.get(&shares).await["shares"], json!([]));
}

#[tokio::test]
async fn a_setting_names_the_address_of_links_and_another_turns_them_off() {
    let installation = Installation::configured("[sharing]\nurl = 'https://files.example.com'");
    let id = installation.put("X", "a.txt", "First", &[]);
    let url = installation.run(&["share", "X", &id]);
    let path = url
        .trim()
        .strip_prefix("https://files.example.com")
        .unwrap();
    assert_eq!(
        expect(200, installation.serve().request_as("", "GET", path)).await,
        "First"
    );

    installation.write("config.toml", "[sharing]\nenabled = false");
    expect(404, installation.serve().request_as("", "GET", path)).await;
    installation.fails(&["share", "X", &id], 1, "sharing is turned off");
}

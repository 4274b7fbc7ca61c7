//! Several nodes on DynamoDB, S3 and OpenSearch.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use base64::prelude::*;
use casestore_test_support::{self as support, Call, Proxy, Reply};
use parking_lot::Mutex;
use serde_json::json;

use crate::installation::*;

/// A configuration with these three endpoints, and names that no other test has.
pub fn remote(store: &str, content: &str, search: &str) -> String {
    let name = support::unique_name();
    format!(
        "[store]\nkind = 'dynamodb'\nregion = 'us-east-1'\nendpoint = '{store}'\ntable_prefix = '{name}'\n\
         [content]\nkind = 's3'\nregion = 'us-east-1'\nendpoint = '{content}'\nbucket = '{name}'\n\
         [crawler]\ngroup_size = 20\nthrottle.max_delay_ms = 20\n\
         [search]\nkind = 'elasticsearch'\nurl = '{search}'\nindex_prefix = '{name}'\n"
    )
}

/// A local repository with a search server.
pub fn search_only(kind: &str, url: &str) -> String {
    format!(
        "[search]\nkind = '{kind}'\nurl = '{url}'\nindex_prefix = '{}'\n",
        support::unique_name()
    )
}

pub fn direct() -> String {
    remote(&support::dynamodb(), &support::s3(), &support::opensearch())
}

pub fn initialised(config: &str) -> Installation {
    let installation = Installation::configured(config);
    installation.run(&["init"]);
    installation
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_node_killed_during_a_rebuild_is_taken_over() {
    let stalls = Arc::new(AtomicBool::new(false));
    let stalled = Arc::new(AtomicBool::new(false));
    let proxy_stalls = stalls.clone();
    let proxy_stalled = stalled.clone();
    let proxy = Proxy::new(&support::opensearch(), move |call| {
        let stalls = proxy_stalls.clone();
        let stalled = proxy_stalled.clone();
        async move {
            if stalls.load(Ordering::SeqCst) && call.uri.path().ends_with("_bulk") {
                stalled.store(true, Ordering::SeqCst);
                std::future::pending::<()>().await;
            }
            call.forward().await
        }
    });
    let config = remote(&support::dynamodb(), &support::s3(), &proxy.url());
    let one = initialised(&config);
    let two = Installation::configured(&config.replace(&proxy.url(), &support::opensearch()));
    let first = one.serve();
    for number in 0..200 {
        one.write(&format!("in/C{}/{number}.txt", number % 25), "x");
    }
    one.run(&first.remotely(&["import", "in"]));
    one.run(&first.remotely(&["index", "wait"]));

    stalls.store(true, Ordering::SeqCst);
    let crawl = expect(202, first.request("POST", "/v1/indexes/default/rebuild")).await;
    eventually("the first node has a group in hand", || {
        stalled.load(Ordering::SeqCst)
    });
    // Started any earlier, it could take every group before the first node had one.
    let second = two.serve();
    drop(first);
    let status = || two.json(&second.remotely(&["status"])).remove(0);
    eventually("the second node finishes", || {
        status()["crawls"][0]["state"] == "done"
    });
    assert_eq!(
        (
            &status()["indexes"][0]["generation"],
            &status()["crawls"][0]["documents"]
        ),
        (&crawl["generation"], &json!(200))
    );

    expect(201, second.upload("C0", "{}", "x")).await;
    two.run(&second.remotely(&["index", "wait"]));
    let cases = field(&two.json(&second.remotely(&["ls"])), "case");
    let listed: Vec<_> = cases
        .iter()
        .flat_map(|case| two.json(&second.remotely(&["ls", case])))
        .collect();
    assert_eq!(
        (listed.len(), field(&listed, "id")),
        (
            201,
            field(
                &two.json(&second.remotely(&["search", "", "--limit", "999"])),
                "id"
            )
        )
    );
    two.run(&second.remotely(&["index", "verify"]));
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn each_service_can_be_cut_off_and_brought_back() {
    let [mut store, mut content, mut search] =
        [support::dynamodb(), support::s3(), support::opensearch()].map(|url| Proxy::plain(&url));
    let installation = initialised(&remote(&store.url(), &content.url(), &search.url()));
    let server = installation.serve_with(&["--role", "api"]);
    let _worker = installation.serve_with(&["--role", "worker"]);
    installation.run(&server.remotely(&["index", "wait"]));

    search.cut();
    expect(201, server.upload("X", r#"{"name":"unseen"}"#, "x")).await;
    assert_eq!(
        server.get("/v1/cases/X/documents").await["documents"][0]["name"],
        "unseen"
    );
    server.get("/readyz").await;
    expect(503, server.request("GET", "/v1/search")).await;
    search.restore();
    eventually("the index catches up by itself", || {
        installation
            .json(&server.remotely(&["search", "unseen"]))
            .len()
            == 1
    });

    for (service, readiness) in [(&mut content, 200), (&mut store, 503)] {
        service.cut();
        let refused = server.upload("X", "{}", "x").send().await.unwrap();
        assert!(
            refused.status() == 503 && refused.headers().contains_key("retry-after"),
            "{refused:?}"
        );
        expect(readiness, server.request("GET", "/readyz")).await;
        service.restore();
        expect(201, server.upload("X", "{}", "x")).await;
    }
    assert_eq!(
        installation.search("case:x"),
        ["file.txt", "file.txt", "unseen"]
    );
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_document_is_indexed_though_its_plain_writes_to_the_queues_fail() {
    // The first attempt at each: the entry for extraction, and that for the indexes which follows the text.
    let puts = Arc::new(Mutex::new(0));
    let counted = puts.clone();
    let proxy = Proxy::new(&support::dynamodb(), move |call| {
        let is_entry = call.header("x-amz-target").ends_with(".PutItem")
            && call.json()["TableName"].to_string().contains("-queues");
        *counted.lock() += u32::from(is_entry);
        let is_lost = is_entry && matches!(*counted.lock(), 1 | 3);
        async move {
            if is_lost {
                return Reply::new(400, &json!({"__type": "ValidationException"}));
            }
            call.forward().await
        }
    });
    let config = remote(&proxy.url(), &support::s3(), &support::opensearch());
    let installation = initialised(&config);
    let server = installation.serve();
    installation.run(&server.remotely(&["index", "wait"]));

    expect(201, server.upload("X", "{}", "hailstones")).await;
    installation.run(&server.remotely(&["index", "wait"]));
    let hits = installation.json(&server.remotely(&["search", "hailstones"]));
    assert_eq!((hits.len(), *puts.lock()), (1, 4));
}

#[test]
#[ignore = "needs infra/servers"]
fn what_is_wrong_is_named_at_start() {
    let config = direct();
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    let installation = Installation::configured(&config);
    installation.fails(&serve, 1, "run `casestore init`");
    assert!(text(&installation.output(&["init"]).stderr).contains("created the bucket"));
    assert_eq!(
        text(&installation.output(&["init"]).stderr),
        "the repository is ready\n"
    );

    let mut nobody = Proxy::plain(&support::dynamodb());
    nobody.cut();
    let refuser = Proxy::new(&support::dynamodb(), |_| async {
        Reply::new(400, &json!({"__type": "UnrecognizedClientException"}))
    });
    let mistakes = [
        (support::dynamodb(), nobody.url(), "check store.endpoint"),
        (
            support::dynamodb(),
            refuser.url(),
            "refused the AWS credentials",
        ),
        (support::s3(), nobody.url(), "check content.endpoint"),
        (
            "bucket = '".to_owned(),
            "bucket = 'no-".to_owned(),
            "has no bucket no-",
        ),
    ];
    for (right, wrong, message) in mistakes {
        Installation::configured(&config.replace(&right, &wrong)).fails(&serve, 1, message);
    }
    Installation::configured(&config.replace(&support::opensearch(), &nobody.url())).fails(
        &["init"],
        1,
        "check search.url",
    );
    Installation::configured(&config.replace("table_prefix", "table_prefx")).fails(
        &serve,
        1,
        "table_prefx",
    );
}

#[test]
#[ignore = "needs infra/servers"]
fn a_local_index_refuses_a_second_node() {
    let config = direct().split("[search]").next().unwrap().to_owned();
    let installation = initialised(&config);
    let mut first = installation.serve();
    installation.put("X", "a.txt", "a", &[]);
    assert_eq!(installation.search("case:x"), ["a.txt"]);
    let other = Installation::configured(&config);
    for role in ["all", "api"] {
        other.fails(
            &["serve", "--listen", "127.0.0.1:0", "--role", role],
            1,
            "only one node",
        );
    }
    assert!(first.terminate().success());
    assert_eq!(other.search("case:x"), ["a.txt"]);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_stopped_node_is_gone_however_late_its_last_heartbeat_lands() {
    for lands_before_removal in [true, false] {
        let delays = Arc::new(AtomicBool::new(false));
        let delayed = Arc::new(Mutex::new(None::<Call>));
        let proxy_delays = delays.clone();
        let proxy_delayed = delayed.clone();
        let proxy = Proxy::new(&support::dynamodb(), move |call| {
            let delays = proxy_delays.clone();
            let delayed = proxy_delayed.clone();
            async move {
                let write = call.json()["TransactItems"][0].clone();
                let nodes = BASE64_STANDARD.encode("nodes");
                if delays.load(Ordering::SeqCst) && write["Put"]["Item"]["p"]["B"] == nodes {
                    *delayed.lock() = Some(call.clone());
                    std::future::pending::<()>().await;
                }
                let is_removal = write["Delete"]["Key"]["p"]["B"] == nodes;
                if is_removal && lands_before_removal {
                    let heartbeat = delayed.lock().take();
                    if let Some(heartbeat) = heartbeat {
                        assert_eq!(heartbeat.forward().await.status, 200);
                    }
                }
                call.forward().await
            }
        });
        let config = remote(&proxy.url(), &support::s3(), &support::opensearch());
        let installation = initialised(&config);
        let mut server = installation.serve();
        assert_eq!(
            server.get("/v1/status").await["nodes"]
                .as_array()
                .unwrap()
                .len(),
            1
        );

        delays.store(true, Ordering::SeqCst);
        eventually("a heartbeat is on its way", || delayed.lock().is_some());
        assert!(server.terminate().success());
        let heartbeat = delayed.lock().take();
        assert_eq!(heartbeat.is_none(), lands_before_removal);
        if let Some(heartbeat) = heartbeat {
            heartbeat.forward().await;
        }
        assert_eq!(installation.json(&["status"])[0]["nodes"], json!([]));
    }
}

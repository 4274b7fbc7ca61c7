//! HBase on the local server: what it costs, and what happens when its gateways misbehave.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use bytes::Bytes;
use casestore_core::{
    Actor, Environment, ErrorKind, ListRequest, NewDocument, Options, Repository, Role,
    kv::{self, Key, Keyspace, KvStore, Scan, Write},
};
use casestore_storage::{
    HBase, MemoryContent,
    rows::{RowStore, Table, Transactional},
};
use casestore_test_support::{self as support, Call, OwnServers, Proxy, Reply};
use futures::future::join_all;
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, from_value, json};

fn rows(settings: &Value) -> HBase {
    HBase::new(&from_value(settings.clone()).unwrap()).unwrap()
}

fn store(settings: &Value) -> Transactional {
    Transactional::new(Arc::new(rows(settings)), Environment::system())
}

/// Settings for new tables, which are reached through `url`.
async fn new_tables(url: impl Into<Value>) -> Value {
    let mut settings = support::hbase_settings(&support::hbase());
    rows(&settings).create_tables().await.unwrap();
    settings["url"] = url.into();
    settings
}

pub async fn open(url: &str) -> Transactional {
    store(&new_tables(url).await)
}

/// Fails some calls, loses the replies of others, and carries yet others out twice.
pub static UNRELIABLE: LazyLock<Proxy> = LazyLock::new(|| {
    let random = Mutex::new(StdRng::seed_from_u64(1));
    Proxy::new(&support::hbase(), move |call| {
        let roll = random.lock().random_range(0..40);
        async move {
            if roll == 1 || roll == 2 {
                call.forward().await;
            }
            match roll {
                0 | 1 => Reply::new(503, &json!({})),
                _ => call.forward().await,
            }
        }
    })
});

fn method(call: &Call) -> String {
    let length = usize::from(call.body[7]);
    String::from_utf8(call.body[8..8 + length].to_vec()).unwrap()
}

/// Calls a method that takes only the name of a table in the default namespace.
async fn administer(method: &str, table: &str) {
    let text = |text: &str| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let call = [
        &b"\x80\x01\0\x01"[..],
        &text(method),
        b"\0\0\0\0\x0c\0\x01\x0b\0\x02",
        &text(table),
        b"\0\0",
    ];
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let sent = client.post(support::hbase()).body(call.concat()).send();
    sent.await.unwrap().error_for_status().unwrap();
}

fn key(sort: &str) -> Key {
    Key::new(Keyspace::Documents, "a", sort)
}

async fn put(store: &Transactional, sort: &str) {
    let outcome = store.commit(vec![Write::put(key(sort), "x")]).await;
    assert!(outcome.unwrap().is_committed());
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_listing_is_one_scan_and_the_cases_record() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let proxy = Proxy::new(&support::hbase(), move |call| {
        // The janitor's calls come at any time.
        if !String::from_utf8_lossy(&call.body).contains("-decisions") {
            seen.lock().push(method(&call));
        }
        async move { call.forward().await }
    });
    let store = Arc::new(open(&proxy.url()).await);
    let content = Arc::new(MemoryContent::default());
    let repository = Repository::open(store, content, Options::default());
    let repository = repository.await.unwrap();
    let admin = Actor::admin("admin");
    let case = "CLM-1".parse().unwrap();
    for _ in 0..25 {
        calls.lock().clear();
        let stored = repository.store(&admin, &case, NewDocument::named("a"), None);
        stored.await.unwrap();
    }
    // The record, its history, an outbox entry, and its event in the trail and in the queue, are each locked and then written.
    let count = |name| calls.lock().iter().filter(|call| *call == name).count();
    assert_eq!(count("checkAndPut"), 10);

    calls.lock().clear();
    let reader = Actor::new("reader", Role::Reader, Vec::new());
    let listing = repository
        .list(&reader, &case, &ListRequest::default())
        .await;
    assert_eq!(listing.unwrap().documents().unwrap().len(), 25);
    calls.lock().sort();
    assert_eq!(*calls.lock(), ["get", "getScannerResults"]);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_gateway_that_is_down_or_silent_is_passed_over_and_named() {
    let mut down = Proxy::plain(&support::hbase());
    down.cut();
    let silent = Proxy::new(&support::hbase(), |_| std::future::pending());
    let mut settings = new_tables(json!([down.url(), silent.url(), support::hbase()])).await;
    let store = store(&settings);
    // Some locks wait out the silent gateway, and meanwhile another node takes the commit for dead.
    settings["url"] = json!(support::hbase());
    let other_node = self::store(&settings);
    let scan = Scan::new(Keyspace::Documents, "a", 20);
    let watching = async {
        while other_node.scan(&scan).await.unwrap().items.len() < 9 {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let writes = (0..9).map(|number| Write::put(key(&number.to_string()), "x"));
    let writing = async { assert!(store.commit(writes.collect()).await.unwrap().is_committed()) };
    tokio::join!(writing, watching);

    let problems = store.problems().await;
    assert_eq!(problems.len(), 2, "{problems:?}");
    assert!(problems[0].contains(&format!("cannot reach the HBase gateway {}", down.url())));
    assert!(problems[1].contains(&format!("{}/ gave no answer", silent.url())));
    down.restore();
    assert_eq!(store.problems().await.len(), 1);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn what_is_wrong_with_the_tables_is_named() {
    let mut settings = support::hbase_settings(&support::hbase());
    let table = format!("{}-documents", settings["table_prefix"].as_str().unwrap());
    let store = store(&settings);
    for missing in [
        rows(&settings).check().await.unwrap_err(),
        store.get(&key("1")).await.unwrap_err(),
        store
            .commit(vec![Write::put(key("1"), "x")])
            .await
            .unwrap_err(),
    ] {
        let expected = format!("has no table default:{table}; run `casestore init`");
        assert!(missing.to_string().contains(&expected), "{missing}");
    }

    // As when two people run `init` at once.
    let (one, other) = (rows(&settings), rows(&settings));
    let created = tokio::try_join!(one.create_tables(), other.create_tables()).unwrap();
    assert_eq!(created.0.len() + created.1.len(), 6);
    assert_eq!(store.problems().await, [""; 0]);

    administer("disableTable", &table).await;
    let expected = format!("the HBase table default:{table} is disabled");
    let problems = store.problems().await;
    assert!(
        problems.len() == 1 && problems[0].contains(&expected),
        "{problems:?}"
    );
    let refused = store.get(&key("1")).await.unwrap_err();
    assert!(refused.to_string().contains(&expected), "{refused}");
    administer("enableTable", &table).await;
    put(&store, "1").await;

    settings["namespace"] = json!(support::unique_name());
    let missing = rows(&settings).check().await.unwrap_err();
    assert!(missing.to_string().contains("casestore init"), "{missing}");
    assert_eq!(rows(&settings).create_tables().await.unwrap().len(), 6);
    rows(&settings).check().await.unwrap();
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_server_that_is_no_gateway_or_wants_a_sign_in_is_named() {
    let proxy = Proxy::new(&support::hbase(), |call| async move {
        let mut reply = Reply::new(401, &json!({}));
        match (call.uri.path(), call.header("authorization")) {
            ("/page", _) => reply.status = 200,
            ("/kerberos", _) => {
                let challenge = "Negotiate".parse().unwrap();
                reply.headers.insert("www-authenticate", challenge);
            }
            (_, "Basic dXNlcjpzZWNyZXQ=") => return call.forward().await,
            _ => {}
        }
        reply
    });
    for (path, message) in [
        ("/page", "is not the Thrift2 gateway"),
        ("/kerberos", "asks for a Kerberos ticket"),
        ("/", "check store.username and store.password"),
    ] {
        let settings = support::hbase_settings(&format!("{}{path}", proxy.url()));
        let error = rows(&settings).check().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Misconfigured);
        assert!(error.to_string().contains(message), "{error}");
    }
    let mut settings = new_tables(proxy.url()).await;
    settings["username"] = json!("user");
    settings["password"] = json!("secret");
    rows(&settings).check().await.unwrap();
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_gateway_with_tls_is_used_only_if_its_certificate_is_trusted() {
    let gateway = OwnServers::start(&["hbase_tls"]);
    let mut settings = new_tables(support::hbase_tls()).await;
    let untrusted = rows(&settings).check().await.unwrap_err().to_string();
    assert!(untrusted.contains("certificate") && untrusted.contains("store.ca_file"));
    settings["ca_file"] = json!(gateway.file("hbase_tls", "ca.pem"));
    put(&store(&settings), "1").await;
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_kerberised_cluster_is_reached_through_a_gateway_that_signs_in() {
    let servers = OwnServers::start(&["kdc", "hbase_kerberos_server", "hbase_kerberos"]);
    let mut settings = support::hbase_settings(&support::hbase_kerberos());
    settings["timeout_seconds"] = json!(60);
    rows(&settings).create_tables().await.unwrap();
    let store = store(&settings);
    let sorts: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    join_all(sorts.iter().map(|sort| put(&store, sort))).await;

    // The swap that replaces it is the longest request.
    for byte in [1, 2] {
        let largest = Write::put(key("0"), vec![byte; kv::VALUE_BYTES]);
        assert!(store.commit(vec![largest]).await.unwrap().is_committed());
    }

    servers.kill("hbase_kerberos");
    servers.restart("hbase_kerberos");
    let page = store.scan(&Scan::new(Keyspace::Documents, "a", 200)).await;
    let items = page.unwrap().items;
    assert_eq!((items.len(), items[0].value[0]), (100, 2));

    settings["url"] = json!(support::hbase_kerberos().replace("thrift:", "http:"));
    let error = rows(&settings).check().await.unwrap_err().to_string();
    assert!(error.contains("thrift.http set to true"), "{error}");
    settings["url"] = json!(support::hbase().replace("http:", "thrift:"));
    let error = rows(&settings).check().await.unwrap_err().to_string();
    assert!(error.contains("not framed"), "{error}");
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn removing_an_old_row_hides_no_later_write_and_uncovers_no_earlier_one() {
    let rows = rows(&new_tables(support::hbase()).await);
    let table = Table::Of(Keyspace::Control);
    let read = async || {
        rows.get_many(table, &[b"k".to_vec()])
            .await
            .unwrap()
            .remove(0)
    };
    let [first, second] = ["first", "second"].map(Bytes::from);
    for _ in 0..20 {
        assert!(rows.swap(table, b"k", None, &first).await.unwrap());
        assert!(rows.swap(table, b"k", Some(&first), &second).await.unwrap());
        tokio::time::sleep(Duration::from_millis(2)).await;
        rows.remove_old(table, b"k", &first).await.unwrap();
        assert_eq!(read().await.unwrap(), second);
        rows.remove_old(table, b"k", &second).await.unwrap();
        assert_eq!(read().await, None);
    }
}

#[test]
fn a_mistaken_setting_is_named() {
    for (settings, message) in [
        (json!({"url": "gateway:9090"}), "give an address such as"),
        (json!({"url": "http://a:1,http://b:1"}), "square brackets"),
        (json!({"url": "thrift://a"}), "give an address such as"),
        (json!({"url": "thrift://a:1", "username": "me"}), "no TLS"),
        (json!({"url": []}), "give store.url"),
        (json!({"url": "http://me:secret@a"}), "store.username"),
        (json!({"table_prefix": "claims:a"}), "store.namespace"),
        (json!({"namespace": "a-b"}), "store.namespace must be"),
        (json!({"ca_file": "no-such.pem"}), "store.ca_file"),
    ] {
        let error = HBase::new(&from_value(settings).unwrap()).err().unwrap();
        let error = error.to_string();
        assert!(
            error.contains(message) && !error.contains("secret"),
            "{error}"
        );
    }
}

//! What only an Elasticsearch cluster does.

use std::sync::Arc;

use casestore_core::ErrorKind;
use casestore_search::{ElasticsearchEngine, engine::SearchEngine};
use casestore_test_support::{self as support, Proxy, Reply};
use serde_json::{Value, json};

use crate::{Subject, corpus::*};

pub async fn engine(settings: Value) -> ElasticsearchEngine {
    ElasticsearchEngine::new(&serde_json::from_value(settings).unwrap())
        .await
        .unwrap()
}

/// A generation, and a way to change its index's settings behind its back.
async fn subject_at(url: &str) -> (Subject, impl AsyncFn(Value) + use<>) {
    let settings = support::search_settings(url);
    let subject = Subject::new(Arc::new(engine(settings.clone()).await)).await;
    let address = format!(
        "{}/{}-{}/_settings",
        support::opensearch(),
        settings["index_prefix"].as_str().unwrap(),
        subject.generation
    );
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    (subject, async move |change: Value| {
        let response = client.put(&address).json(&change).send().await.unwrap();
        response.error_for_status().unwrap();
    })
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn one_refused_item_does_not_fail_its_batch() {
    let (subject, _) = subject_at(&support::opensearch()).await;
    let mut immense = entry(2, 1, "x", "{}");
    immense.body.as_mut().unwrap().add_term(&"x".repeat(40_000));
    let refusals = subject
        .index
        .write(vec![
            entry(1, 1, "x", "{}"),
            immense,
            entry(3, 1, "x", "{}"),
        ])
        .await
        .unwrap();
    subject.index.commit().await.unwrap();
    assert!(
        refusals.len() == 1 && refusals[0].id == id(2) && refusals[0].reason.contains("immense"),
        "{refusals:?}"
    );
    assert_eq!(find(&*subject.index, "x").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_temporary_rejection_is_an_outage_and_not_a_refusal() {
    let (subject, change) = subject_at(&support::opensearch()).await;
    change(json!({"index.blocks.write": true})).await;
    assert_eq!(
        subject
            .index
            .write(vec![entry(1, 1, "x", "{}")])
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Unavailable
    );
    change(json!({"index.blocks.write": null})).await;
    subject.put(vec![entry(1, 1, "x", "{}")]).await;
    assert_eq!(find(&*subject.index, "x").await, [id(1)]);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_deleted_document_stays_deleted_when_the_engine_forgets_deletes() {
    let (subject, change) = subject_at(&support::opensearch()).await;
    change(json!({"index.gc_deletes": "0s"})).await;
    for entry in [
        entry(1, 1, "x", "{}"),
        tombstone(1, 2),
        entry(1, 1, "x", "{}"),
    ] {
        subject.put(vec![entry]).await;
    }
    assert_eq!(find(&*subject.index, "").await, []);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_batch_is_split_when_too_large_and_repeated_when_the_engine_is_busy() {
    let calls = std::sync::atomic::AtomicU32::new(0);
    let proxy = Proxy::new(&support::opensearch(), move |call| {
        let is_bulk = call.uri.path().ends_with("_bulk");
        let number = calls.fetch_add(is_bulk.into(), std::sync::atomic::Ordering::Relaxed);
        async move {
            match number {
                _ if is_bulk && call.body.len() > 20_000 => Reply::new(413, &json!({})),
                5 if is_bulk => Reply::new(429, &json!({})),
                7 if is_bulk => Reply::new(
                    200,
                    &json!({"items": vec![json!({"index": {"status": 429}}); call.body.split(|byte| *byte == b'\n').count() / 2]}),
                ),
                _ => call.forward().await,
            }
        }
    });
    let (subject, _) = subject_at(&proxy.url()).await;
    let huge = entry(999, 1, &"word ".repeat(5000), "{}");
    let refusals = subject
        .index
        .write(
            (0..100)
                .map(|number| entry(number, 1, "x", "{}"))
                .chain([huge])
                .collect(),
        )
        .await
        .unwrap();
    subject.index.commit().await.unwrap();
    assert_eq!(
        (
            refusals.iter().map(|refusal| refusal.id).collect(),
            find(&*subject.index, "").await.len()
        ),
        (vec![id(999)], 100)
    );
}

#[tokio::test]
#[ignore = "needs the AWS variables that infra/test sets"]
async fn each_kind_of_sign_in_is_sent_and_a_refusal_is_named() {
    let proxy = Proxy::new(&support::opensearch(), |call| async move {
        Reply::new(
            401,
            &json!({"error": {"reason": call.header("authorization")}}),
        )
    });
    let kinds = [
        (
            json!({"username": "user", "password": "secret"}),
            "Basic dXNlcjpzZWNyZXQ=",
        ),
        (json!({"api_key": "a2V5"}), "ApiKey a2V5"),
        (
            json!({"sigv4_region": "eu-west-1"}),
            "/eu-west-1/es/aws4_request, SignedHeaders=host;x-amz-date",
        ),
    ];
    for (mut settings, header) in kinds {
        settings["url"] = proxy.url().into();
        let message = engine(settings)
            .await
            .prepare()
            .await
            .unwrap_err()
            .to_string();
        assert!(
            message.contains("refused the sign-in") && message.contains(header),
            "{message}"
        );
    }
}

fn refusal(reason: &str) -> Reply {
    Reply::new(
        400,
        &json!({"error": {"type": "illegal_argument_exception", "reason": reason}}),
    )
}

#[tokio::test]
async fn a_domain_in_three_zones_gets_a_copy_in_each_or_the_setting_is_named() {
    let domain = Proxy::new("", |call| {
        let settings = call.json()["settings"].take();
        let has_three_copies =
            settings["auto_expand_replicas"] == "0-2" || settings["number_of_replicas"] == 2;
        std::future::ready(if has_three_copies {
            Reply::new(200, &json!({"acknowledged": true}))
        } else {
            refusal(
                "Validation Failed: 1: expected total copies needs to be a multiple of total awareness attributes [3];",
            )
        })
    });
    engine(json!({"url": domain.url()}))
        .await
        .create("g")
        .await
        .unwrap();
    let error = engine(json!({"url": domain.url(), "replicas": 1}))
        .await
        .create("g")
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("set search.replicas to 2"),
        "{error}"
    );
}

#[tokio::test]
async fn a_serverless_engine_is_told_which_settings_it_refuses() {
    let server = Proxy::new("", |_| {
        std::future::ready(refusal(
            "Settings [index.number_of_shards] are not available",
        ))
    });
    let error = engine(json!({"url": server.url()}))
        .await
        .create("g")
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("search.shards") && error.to_string().contains("serverless"),
        "{error}"
    );
    // Making an engine sends no request.
    let settings =
        serde_json::from_value(json!({"url": "https://x.eu-west-1.aoss.invalid"})).unwrap();
    assert!(
        ElasticsearchEngine::new(&settings)
            .await
            .is_err_and(|error| error.to_string().contains("Serverless"))
    );
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn only_primaries_answer_when_replicas_copy_segments() {
    for kind in ["SEGMENT", "DOCUMENT"] {
        let proxy = Proxy::new(&support::opensearch(), move |call| async move {
            if call.method == "PUT" {
                let mut definition = call.json();
                definition["settings"]["replication.type"] = kind.into();
                return call.forward_with(definition.to_string()).await;
            }
            // Elasticsearch, which has no segment replication, refuses this preference.
            let asks_primary = call
                .uri
                .query()
                .is_some_and(|query| query.contains("preference=_primary"));
            if call.uri.path().ends_with("_search") && asks_primary != (kind == "SEGMENT") {
                return refusal("the wrong copy was asked");
            }
            call.forward().await
        });
        let (subject, _) = subject_at(&proxy.url()).await;
        subject.put(vec![entry(1, 1, "x", "{}")]).await;
        assert_eq!(find(&*subject.index, "x").await, [id(1)]);
    }
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_refresh_that_skipped_a_shard_counts_only_if_the_changes_show() {
    for is_refreshed in [true, false] {
        let proxy = Proxy::new(&support::opensearch(), move |call| async move {
            if !call.uri.path().ends_with("_refresh") {
                return call.forward().await;
            }
            if is_refreshed {
                call.forward().await;
            }
            Reply::new(
                200,
                &json!({"_shards": {"total": 2, "successful": 1, "failed": 0}}),
            )
        });
        let (subject, _) = subject_at(&proxy.url()).await;
        subject
            .index
            .write(vec![entry(1, 1, "x", "{}")])
            .await
            .unwrap();
        assert_eq!(subject.index.commit().await.is_ok(), is_refreshed);
    }
}

//! What only Solr does.

use std::sync::Arc;

use casestore_core::ErrorKind;
use casestore_search::{SolrEngine, engine::SearchEngine};
use casestore_test_support::{self as support, Proxy, Reply};
use serde_json::{Value, json};

use crate::{Subject, corpus::*};

pub fn engine(settings: Value) -> SolrEngine {
    SolrEngine::new(&serde_json::from_value(settings).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_refused_document_leaves_the_rest_of_its_batch() {
    for url in [support::solr(), support::solr_cloud()] {
        let subject = Subject::new(Arc::new(engine(support::solr_settings(&url)))).await;
        let mut entries: Vec<_> = (0..9).map(|number| entry(number, 1, "x", "{}")).collect();
        entries[4].body.as_mut().unwrap().add_term(&"x".repeat(40_000));
        let refusals = subject.index.write(entries).await.unwrap();
        subject.index.commit().await.unwrap();
        assert_eq!(refusals.iter().map(|refusal| refusal.id).collect::<Vec<_>>(), [id(4)]);
        assert_eq!(find(&*subject.index, "x").await.len(), 8);
        subject.put(vec![tombstone(4, 1)]).await;
        assert!(subject.index.held(&[id(4)]).await.unwrap()[0].as_ref().unwrap().is_tombstone);
        subject.engine.remove(&subject.generation).await.unwrap();
    }
}

#[tokio::test]
async fn a_shards_outage_is_not_taken_for_a_refusal() {
    let errors =
        json!([{"type": "ADD", "id": id(1), "message": "No registered leader was found after waiting for 4000ms"}]);
    let server =
        Proxy::new("", move |_| std::future::ready(Reply::new(200, &json!({"responseHeader": {"errors": errors}}))));
    let index = engine(support::solr_settings(&server.url())).open("g").await.unwrap();
    assert_eq!(index.write(vec![entry(1, 1, "x", "{}")]).await.unwrap_err().kind(), ErrorKind::Unavailable);
}

#[tokio::test]
#[ignore = "needs infra/servers"]
async fn a_wrong_password_is_named() {
    for url in [support::solr(), support::solr_cloud()] {
        let mut settings = support::solr_settings(&url);
        settings["password"] = "wrong".into();
        let error = engine(settings).is_usable("g").await.unwrap_err().to_string();
        assert!(error.contains("refused the sign-in") && !error.contains("wrong"), "{error}");
    }
}

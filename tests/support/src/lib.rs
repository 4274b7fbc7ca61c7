//! The local servers' addresses, and a proxy that misbehaves in front of them.

mod proxy;

pub use proxy::{Call, Proxy, Reply};
use serde_json::{Value, json};

/// Where `infra/servers` runs each stand-in.
fn server(port: u16) -> String {
    assert_eq!(
        std::env::var("AWS_EC2_METADATA_DISABLED").as_deref(),
        Ok("true"),
        "run this test with infra/test"
    );
    format!("http://127.0.0.1:{port}")
}

/// The address of the local DynamoDB.
pub fn dynamodb() -> String {
    server(17800)
}

/// The address of the local S3.
pub fn s3() -> String {
    server(17900)
}

/// The address of the local OpenSearch.
pub fn opensearch() -> String {
    server(17920)
}

/// The address of the standalone Solr.
pub fn solr() -> String {
    server(17983)
}

/// The address of the one-node SolrCloud.
pub fn solr_cloud() -> String {
    server(17984)
}

/// The first of two nodes, which the test that needs them starts.
pub fn solr_pair() -> String {
    server(17985)
}

/// Keeps tests that share a server out of each other's tables, buckets and indexes.
pub fn unique_name() -> String {
    format!("test{:012x}", rand::random::<u64>() >> 16)
}

/// Settings for tables that no other test uses.
pub fn dynamodb_settings(endpoint: &str) -> Value {
    json!({"endpoint": endpoint, "region": "us-east-1", "table_prefix": unique_name()})
}

/// Settings for a bucket that no other test uses.
pub fn s3_settings(endpoint: &str) -> Value {
    json!({"endpoint": endpoint, "region": "us-east-1", "bucket": unique_name()})
}

/// Settings for indexes that no other test uses.
pub fn search_settings(url: &str) -> Value {
    json!({"url": url, "index_prefix": unique_name()})
}

/// Two shards, which only SolrCloud makes.
pub fn solr_settings(url: &str) -> Value {
    json!({"url": url, "index_prefix": unique_name(), "username": "testtest", "password": "testtest", "shards": 2})
}

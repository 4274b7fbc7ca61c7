//! The settings for Elasticsearch and OpenSearch.

use std::path::PathBuf;

use serde::Deserialize;

/// How to reach an Elasticsearch or OpenSearch cluster. Set at most one of `username`, `api_key`
/// and `sigv4_region`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ElasticsearchSettings {
    /// The cluster's address, without credentials. The default is `http://127.0.0.1:9200`.
    pub url: String,
    /// Begins the name of each index. The default is `casestore`.
    pub index_prefix: String,
    /// The user for HTTP basic authentication.
    pub username: Option<String>,
    /// The password of `username`.
    pub password: Option<String>,
    /// An API key, in its encoded form.
    pub api_key: Option<String>,
    /// Signs requests with the AWS credentials, for this region.
    pub sigv4_region: Option<String>,
    /// A PEM file of certificate authorities to trust as well.
    pub ca_file: Option<PathBuf>,
    /// The number of primary shards of each new generation.
    pub shards: u32,
    /// The number of replicas of each new generation. Without it, they follow the cluster's size.
    pub replicas: Option<u32>,
}

impl Default for ElasticsearchSettings {
    fn default() -> Self {
        Self {
            url: "http://127.0.0.1:9200".to_owned(),
            index_prefix: "casestore".to_owned(),
            username: None,
            password: None,
            api_key: None,
            sigv4_region: None,
            ca_file: None,
            shards: 1,
            replicas: None,
        }
    }
}

//! The settings for Solr.

use std::path::PathBuf;

use serde::Deserialize;

/// How to reach a Solr server or a SolrCloud cluster.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SolrSettings {
    /// The server's address, without credentials. The default is `http://127.0.0.1:8983`.
    pub url: String,
    /// Begins the name of each core, collection and configset. The default is `casestore`.
    pub index_prefix: String,
    /// The user for HTTP basic authentication.
    pub username: Option<String>,
    /// The password of `username`.
    pub password: Option<String>,
    /// A PEM file of certificate authorities to trust as well.
    pub ca_file: Option<PathBuf>,
    /// In SolrCloud, the number of shards of each new generation.
    pub shards: u32,
    /// In SolrCloud, the number of copies beside the leader for each shard of a new generation.
    pub replicas: u32,
}

impl Default for SolrSettings {
    fn default() -> Self {
        Self {
            url: "http://127.0.0.1:8983".to_owned(),
            index_prefix: "casestore".to_owned(),
            username: None,
            password: None,
            ca_file: None,
            shards: 1,
            replicas: 0,
        }
    }
}

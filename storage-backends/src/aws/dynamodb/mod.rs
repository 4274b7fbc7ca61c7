//! DynamoDB: a table for each keyspace, with the partition as hash key and the sort key as range key.

mod items;
mod reads;
mod retry;
mod single_put;
mod tables;
mod writes;

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use aws_sdk_dynamodb::{
    Client,
    config::{Builder, retry::RetryConfig},
};
use bytes::Bytes;
use casestore_core::{
    Result,
    kv::{Abilities, Key, Keyspace, KvStore, Outcome, Page, Scan, Split, Write},
};
use serde::Deserialize;

use super::{Service, timeouts};
use crate::key_locks::KeyLocks;

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

/// Where the DynamoDB tables are. Credentials come from the AWS SDK's default chain.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DynamoSettings {
    /// Tables are named `<prefix>-<keyspace>`. The default is `casestore`.
    pub table_prefix: String,
    /// The AWS region. Without it, the SDK's default applies, such as `AWS_REGION`.
    pub region: Option<String>,
    /// A URL to use in place of AWS's, such as that of DynamoDB Local.
    pub endpoint: Option<String>,
    /// A PEM file of certificate authorities to trust, beside the system's.
    pub ca_file: Option<PathBuf>,
}

impl Default for DynamoSettings {
    fn default() -> Self {
        Self {
            table_prefix: "casestore".to_owned(),
            region: None,
            endpoint: None,
            ca_file: None,
        }
    }
}

/// A [`KvStore`] on DynamoDB, which several nodes can share.
pub struct DynamoStore {
    client: Client,
    service: Service,
    prefix: String,
    locks: KeyLocks,
}

impl DynamoStore {
    /// Sends no request. [`Self::check`] shows that the tables can be used.
    pub async fn new(settings: &DynamoSettings) -> Result<Self> {
        let (service, config) = Service::load(
            "DynamoDB",
            "store",
            settings.region.as_deref(),
            settings.endpoint.as_deref(),
            settings.ca_file.as_deref(),
        )
        .await?;
        // The SDK's own retries would hide that an attempt may have been applied.
        let config = Builder::from(&config)
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts(ATTEMPT_TIMEOUT));
        Ok(Self {
            client: Client::from_conf(config.build()),
            service,
            prefix: settings.table_prefix.clone(),
            locks: Default::default(),
        })
    }

    fn table(&self, keyspace: Keyspace) -> String {
        format!("{}-{}", self.prefix, keyspace.name())
    }
}

#[async_trait]
impl KvStore for DynamoStore {
    async fn get(&self, key: &Key) -> Result<Option<Bytes>> {
        match self.get_item(key).await? {
            Some(mut item) => items::value(&mut item).map(Some),
            None => Ok(None),
        }
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Bytes>>> {
        self.get_items(keys).await
    }

    async fn scan(&self, scan: &Scan) -> Result<Page> {
        self.query(scan).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Outcome> {
        self.put_or_transact(&writes).await
    }

    async fn delete_many(&self, keys: Vec<Key>) -> Result<()> {
        self.delete_items(keys).await
    }

    async fn split(&self, keyspace: Keyspace, items_each: u64) -> Result<Split> {
        self.segments(keyspace, items_each).await
    }

    async fn scan_group(
        &self,
        keyspace: Keyspace,
        group: &[u8],
        cursor: Option<&[u8]>,
        limit: usize,
    ) -> Result<Page> {
        self.scan_segment(keyspace, group, cursor, limit).await
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::NONE;
        abilities.skips_deleted_entries = true;
        abilities.discounts_single_puts = true;
        abilities
    }
}

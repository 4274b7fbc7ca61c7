//! Elasticsearch 8 and 9, and OpenSearch 2 and 3, through only what they all share.

mod bulk;
mod connection;
mod query;
mod reads;
mod report;
mod scriptless;
mod settings;
mod signer;

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use casestore_core::{
    DocumentId, Error, ErrorKind, Result,
    query::{COLUMNS, Filter},
};
use elasticsearch::http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::connection::Connection;
pub use self::settings::ElasticsearchSettings;
use super::remote::Uncommitted;
use crate::engine::{
    Entry, Found, Held, LINE_GAP, Refusal, Request, SearchEngine, SearchIndex, Totals, column_name,
};

/// A [`SearchEngine`] on Elasticsearch or OpenSearch, with an index for each generation.
pub struct ElasticsearchEngine {
    connection: Arc<Connection>,
    settings: ElasticsearchSettings,
    segment_replication: SegmentReplication,
}

/// For each alias, whether its index uses segment replication, which is fixed when it is made.
type SegmentReplication = Arc<Mutex<HashMap<String, bool>>>;

struct Index {
    connection: Arc<Connection>,
    alias: String,
    segment_replication: SegmentReplication,
    uncommitted: Uncommitted,
}

/// How many zones a refusal says that the copies of a shard must be spread over.
fn zones_in(refusal: &Error) -> Option<u32> {
    let message = refusal.to_string();
    let (_, rest) = message.split_once("awareness attributes [")?;
    let (zones, _) = rest.split_once(']')?;
    let zones: u32 = zones.parse().ok()?;
    (zones > 1).then_some(zones)
}

impl ElasticsearchEngine {
    /// Checks the settings. Sends no request to the cluster.
    pub async fn new(settings: &ElasticsearchSettings) -> Result<Self> {
        super::remote::check_prefix(&settings.index_prefix)?;
        if super::remote::server_url(&settings.url)?
            .host_str()
            .is_some_and(|host| host.contains(".aoss."))
        {
            return Err(Error::misconfigured(
                "search.url names OpenSearch Serverless, which cannot be told to show a change; use an OpenSearch Service domain",
            ));
        }
        let connection = Arc::new(Connection::new(settings).await?);
        Ok(Self {
            connection,
            settings: settings.clone(),
            segment_replication: Arc::default(),
        })
    }

    /// Writes go through an alias, so that a late one cannot bring a removed index back unmapped.
    fn alias(&self, generation: &str) -> String {
        format!("{}-{generation}", self.settings.index_prefix)
    }

    async fn create_index(&self, alias: &str, max_copies: u32) -> Result<()> {
        let definition = self.definition(alias, max_copies);
        let answer = self
            .connection
            .send(Method::Put, &format!("{alias}.entries"), Some(&definition))
            .await?;
        if answer.error_type() == "resource_already_exists_exception" {
            Ok(())
        } else {
            answer.parse::<Value>().map(drop)
        }
    }

    fn definition(&self, alias: &str, max_copies: u32) -> Value {
        let words =
            json!({"type": "text", "analyzer": "whitespace", "position_increment_gap": LINE_GAP});
        let mut fields = json!({
            "id": {"type": "keyword"},
            "case": {"type": "keyword", "index": false},
            "live": {"type": "boolean"},
            "terms": {"type": "keyword", "doc_values": false},
            "words": words,
            "text": words,
        });
        for number in 0..COLUMNS {
            fields[column_name(number)] = json!({"type": "keyword", "index": false});
        }

        // Each commit refreshes, so nothing need be refreshed in between.
        let mut settings = json!({"number_of_shards": self.settings.shards, "refresh_interval": "-1", "translog.durability": "request"});
        match self.settings.replicas {
            Some(replicas) => settings["number_of_replicas"] = replicas.into(),
            None => settings["auto_expand_replicas"] = format!("0-{}", max_copies - 1).into(),
        }
        json!({
            "settings": settings,
            "aliases": {alias: {}},
            "mappings": {"dynamic": "strict", "_source": {"enabled": false}, "properties": fields},
        })
    }
}

#[async_trait]
impl SearchEngine for ElasticsearchEngine {
    async fn create(&self, generation: &str) -> Result<()> {
        let alias = self.alias(generation);
        let mut created = self.create_index(&alias, 2).await;
        if let Some(zones) = created.as_ref().err().and_then(zones_in) {
            if self.settings.replicas.is_some() {
                return Err(Error::misconfigured(format!(
                    "the search engine wants a copy of each shard in each of its {zones} zones; set search.replicas to {}, or leave it out",
                    zones - 1
                )));
            }
            created = self.create_index(&alias, zones).await;
        }
        created.map_err(|error| match error.kind() {
            ErrorKind::Invalid => Error::misconfigured(format!(
                "{error}; check search.shards and search.replicas, which a serverless engine refuses whatever they are"
            )),
            _ => error,
        })
    }

    async fn is_usable(&self, generation: &str) -> Result<bool> {
        let answer = self
            .connection
            .send(
                Method::Get,
                &format!("{}/_settings/index.uuid", self.alias(generation)),
                None,
            )
            .await?;
        if answer.is_missing_index() {
            Ok(false)
        } else {
            answer.parse::<Value>().map(|_| true)
        }
    }

    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>> {
        Ok(Arc::new(Index {
            connection: self.connection.clone(),
            alias: self.alias(generation),
            segment_replication: self.segment_replication.clone(),
            uncommitted: Uncommitted::default(),
        }))
    }

    async fn remove(&self, generation: &str) -> Result<()> {
        self.segment_replication
            .lock()
            .remove(&self.alias(generation));
        let answer = self
            .connection
            .send(
                Method::Delete,
                &format!("{}.entries", self.alias(generation)),
                None,
            )
            .await?;
        if answer.is_missing_index() {
            Ok(())
        } else {
            answer.parse::<Value>().map(drop)
        }
    }

    async fn prepare(&self) -> Result<()> {
        self.is_usable("probe").await.map(drop)
    }
}

#[async_trait]
impl SearchIndex for Index {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        self.uncommitted
            .track(entries, |entries| self.bulk(entries))
            .await
    }

    /// Each bulk request is durable when it is answered, so only visibility is left.
    async fn commit(&self) -> Result<()> {
        let written = self.uncommitted.take();
        let answer: Value = self
            .connection
            .send(Method::Post, &format!("{}/_refresh", self.alias), None)
            .await?
            .parse()?;
        let shards = &answer["_shards"];
        if shards["failed"] != 0 {
            return Err(Error::unavailable(
                "some of the index's shards did not refresh; check the cluster's health",
            ));
        }
        // A shard that is down counts as neither failed nor successful. It may be only a missing replica.
        if shards["successful"] == shards["total"] {
            Ok(())
        } else {
            written.confirm(self).await
        }
    }

    async fn search(&self, request: &Request) -> Result<Found> {
        self.find(request).await
    }

    async fn add_up(&self, filter: &Filter, totals: Totals) -> Result<Totals> {
        self.read_into(filter, totals).await
    }

    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        let held = self
            .entries(json!({"ids": {"values": ids}}), ids.len())
            .await?;
        Ok(super::remote::in_order_of(ids, held))
    }

    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        let after = after.map(|id| id.to_string()).unwrap_or_default();
        let filters = json!([{"term": {"live": true}}, {"range": {"id": {"gt": after}}}]);
        self.entries(json!({"bool": {"filter": filters}}), limit)
            .await
    }
}

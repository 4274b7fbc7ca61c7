//! Solr 10, as a single server or SolrCloud. A generation is a core or a collection.

mod connection;
mod index;
mod query;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::{Error, Result};
use reqwest::Method;
use serde_json::Value;
use tokio::sync::OnceCell;

pub use self::settings::SolrSettings;
use self::{connection::Connection, index::Index};
use crate::engine::{LINE_GAP, SearchEngine, SearchIndex};

/// Ends the configset's name. Generations keep the one that they were made with, so raise it with any change.
const CONFIGSET_VERSION: u32 = 1;

/// A [`SearchEngine`] on Solr 10, with a core or a collection for each generation.
pub struct SolrEngine {
    connection: Arc<Connection>,
    settings: SolrSettings,
    is_cloud: OnceCell<bool>,
}

#[derive(PartialEq, Eq)]
enum Presence {
    Absent,
    Broken,
    Present,
}

fn list_contains(list: &Value, name: &str) -> Result<bool> {
    let names = list.as_array().ok_or_else(unexpected_answer)?;
    Ok(names.iter().any(|listed| listed == name))
}

fn unexpected_answer() -> Error {
    Error::unavailable("the search server does not answer as Solr 10 does; check search.url")
}

impl SolrEngine {
    /// Checks the settings. Sends no request.
    pub fn new(settings: &SolrSettings) -> Result<Self> {
        super::remote::check_prefix(&settings.index_prefix)?;
        Ok(Self {
            connection: Arc::new(Connection::new(settings)?),
            settings: settings.clone(),
            is_cloud: OnceCell::new(),
        })
    }

    fn name(&self, generation: &str) -> String {
        format!("{}-{generation}", self.settings.index_prefix)
    }

    fn configset_name(&self) -> String {
        format!("{}-schema-{CONFIGSET_VERSION}", self.settings.index_prefix)
    }

    async fn is_cloud(&self) -> Result<bool> {
        let ask = || async {
            let system = self.connection.get("solr/admin/info/system").await?;
            system["mode"]
                .as_str()
                .map(|mode| mode == "solrcloud")
                .ok_or_else(unexpected_answer)
        };
        self.is_cloud.get_or_try_init(ask).await.copied()
    }

    /// Asked each time, since Solr may be upgraded while casestore runs.
    async fn version(&self) -> Result<(u32, u32)> {
        let system = self.connection.get("solr/admin/info/system").await?;
        let version = system["lucene"]["solr-spec-version"]
            .as_str()
            .unwrap_or_default();
        let mut numbers = version
            .split(|c: char| !c.is_ascii_digit())
            .map_while(|number| number.parse().ok());
        numbers
            .next()
            .zip(numbers.next())
            .ok_or_else(unexpected_answer)
    }

    async fn presence(&self, name: &str) -> Result<Presence> {
        if self.is_cloud().await? {
            let answer = self
                .connection
                .get("solr/admin/collections?action=LIST")
                .await?;
            return Ok(if list_contains(&answer["collections"], name)? {
                Presence::Present
            } else {
                Presence::Absent
            });
        }
        let answer = self
            .connection
            .get(&format!(
                "solr/admin/cores?action=STATUS&indexInfo=false&core={name}"
            ))
            .await?;
        let status = answer["status"][name]
            .as_object()
            .ok_or_else(unexpected_answer)?;
        if answer["initFailures"].get(name).is_some() {
            Ok(Presence::Broken)
        } else if status.is_empty() {
            Ok(Presence::Absent)
        } else {
            Ok(Presence::Present)
        }
    }

    /// Sends `command` unless the state is already as wanted. A failure is ignored if another node
    /// has reached that state meanwhile.
    async fn ensure_presence(&self, name: &str, wanted: Presence, command: &str) -> Result<()> {
        if self.presence(name).await? == wanted {
            return Ok(());
        }
        match self.connection.get(command).await {
            Err(error) if self.presence(name).await? != wanted => Err(error),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl SearchEngine for SolrEngine {
    async fn create(&self, generation: &str) -> Result<()> {
        self.prepare().await?;
        let name = self.name(generation);
        let configset = self.configset_name();
        let shards = self.settings.shards;
        let copies = self.settings.replicas.saturating_add(1);
        let command = if self.is_cloud().await? {
            format!(
                "solr/admin/collections?action=CREATE&name={name}&collection.configName={configset}\
                 &numShards={shards}&replicationFactor={copies}&waitForFinalState=true"
            )
        } else {
            format!(
                "solr/admin/cores?action=CREATE&name={name}&configSet=_default&config={configset}-solrconfig.xml&schema={configset}-schema.xml"
            )
        };
        self.ensure_presence(&name, Presence::Present, &command)
            .await
    }

    async fn is_usable(&self, generation: &str) -> Result<bool> {
        Ok(self.presence(&self.name(generation)).await? == Presence::Present)
    }

    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>> {
        Ok(Arc::new(Index {
            connection: self.connection.clone(),
            name: self.name(generation),
            uncommitted: Default::default(),
        }))
    }

    async fn remove(&self, generation: &str) -> Result<()> {
        let name = self.name(generation);
        let command = if self.is_cloud().await? {
            format!("solr/admin/collections?action=DELETE&name={name}")
        } else {
            format!("solr/admin/cores?action=UNLOAD&core={name}&deleteInstanceDir=true")
        };
        self.ensure_presence(&name, Presence::Absent, &command)
            .await
    }

    async fn prepare(&self) -> Result<()> {
        let name = self.configset_name();
        let is_cloud = self.is_cloud().await?;
        // A single server cannot be asked to make a configset, so there the files lie beside those of its stock one.
        let (configset, file_prefix) = if is_cloud {
            (&*name, String::new())
        } else {
            ("_default", format!("conf/{name}-"))
        };
        // The upload route changed in 10.1, and neither version understands the other's.
        let route = if self.version().await? >= (10, 1) {
            "files/"
        } else {
            ""
        };

        if !is_cloud {
            let answer = self.connection.get("api/configsets").await?;
            if !list_contains(&answer["configSets"], "_default")? {
                return Err(Error::misconfigured(
                    "Solr has no _default configset; copy server/solr/configsets from its installation into its home folder",
                ));
            }
        }

        let schema = include_str!("schema.xml").replace("LINE_GAP", &LINE_GAP.to_string());
        for (file, text) in [
            ("schema.xml", schema),
            ("solrconfig.xml", include_str!("solrconfig.xml").to_owned()),
        ] {
            let upload = self
                .connection
                .request(
                    Method::PUT,
                    &format!(
                        "api/configsets/{configset}/{route}{file_prefix}{file}?overwrite=false"
                    ),
                )
                .header("content-type", "application/octet-stream")
                .body(text);
            if let Err(error) = self.connection.send::<Value>(upload).await
                && !error.to_string().contains("already exists")
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

//! The configuration file. docs/configuration.md lists every key.

mod back_ends;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use casestore_core::{NewCases, SessionLimits};
use casestore_intake::IntakeSettings;
use casestore_runtime::WebhookSettings;
use serde::{Deserialize, Deserializer};

pub use self::back_ends::{ContentKind, Root, Search, SearchKind, Store, StoreKind};

/// Where a server listens unless it is told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";

/// Read from the data folder when no file is named.
const DEFAULT_FILE_NAME: &str = "casestore.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub store: Store,
    #[serde(deserialize_with = "back_ends::content")]
    pub content: ContentKind,
    pub search: Search,
    pub access: Access,
    pub audit: Audit,
    pub sharing: Sharing,
    #[serde(rename = "webhook")]
    pub webhooks: Vec<WebhookSettings>,
    #[serde(rename = "intake")]
    pub intakes: Vec<IntakeSettings>,
    pub roots: BTreeMap<String, Root>,
    pub server: casestore_server::ConnectionSettings,
    pub tls: Option<casestore_tls::TlsSettings>,
    pub access_log: Option<casestore_server::AccessLogSettings>,
    pub embedding: casestore_server::EmbeddingSettings,
    pub oidc: Option<casestore_server::OidcSettings>,
    pub sessions: SessionLimits,
    pub filters: casestore_filters::Settings,
    pub crawler: casestore_crawler::Settings,
    /// The file that it was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    pub new_cases: NewCases,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub searches: bool,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sharing {
    pub enabled: bool,
    /// Where outsiders reach the server.
    #[serde(deserialize_with = "web_address")]
    pub url: Option<String>,
}

impl Default for Sharing {
    fn default() -> Self {
        Self {
            enabled: true,
            url: None,
        }
    }
}

fn web_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match reqwest::Url::parse(&String::deserialize(deserializer)?) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url.into())),
        _ => Err(serde::de::Error::custom(
            "write the address like https://claims.example.com",
        )),
    }
}

impl Config {
    /// Whether nothing is kept in the data folder.
    pub fn is_stateless(&self) -> bool {
        !self.store.kind.is_local()
            && !matches!(self.content, ContentKind::Folder { .. })
            && !matches!(self.search.kind, SearchKind::Tantivy { .. })
    }

    /// How the server's addresses begin.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn load(named: Option<&Path>, data: &Path) -> Result<Self> {
        let default_path = data.join(DEFAULT_FILE_NAME);
        let path = match named {
            Some(path) => path,
            None if default_path.exists() => default_path.as_path(),
            None => return Ok(Self::default()),
        };
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read the configuration {}", path.display()))?;
        let mut config: Self = toml::from_str(&text)
            .with_context(|| format!("correct the configuration {}", path.display()))?;
        config.path = Some(path.to_owned());

        // A relative path starts at the data folder, whichever folder a command is run in.
        for kind in config.roots.values_mut().map(|root| &mut root.kind) {
            if let ContentKind::Folder { path: Some(path) } = kind {
                *path = data.join(&*path);
            }
        }
        let folders = config.intakes.iter_mut().map(|intake| &mut intake.folder);
        let log = config.access_log.iter_mut().map(|log| &mut log.file);
        for path in folders.chain(log).flatten() {
            *path = data.join(&*path);
        }

        config
            .crawler
            .check()
            .and_then(|()| WebhookSettings::check_all(&config.webhooks))
            .and_then(|()| IntakeSettings::check_all(&config.intakes))
            .with_context(|| format!("correct the configuration {}", path.display()))?;
        if let Some(fault) = config.filters.fault() {
            anyhow::bail!("correct the configuration {}: {fault}", path.display());
        }
        Ok(config)
    }
}

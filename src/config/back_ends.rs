//! The sections that choose a back end by its `kind`: `[store]`, `[content]`, `[search]` and `[roots]`.

use std::path::PathBuf;

use casestore_core::{CaseIds, query::Languages};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

/// The back ends that a build can leave out: each one's `kind`, and whether this build has it.
const OPTIONAL_STORES: &[(&str, bool)] = &[("dynamodb", cfg!(feature = "aws"))];
const OPTIONAL_CONTENT_STORES: &[(&str, bool)] = &[("s3", cfg!(feature = "aws"))];
const OPTIONAL_ENGINES: &[(&str, bool)] = &[
    ("elasticsearch", cfg!(feature = "elasticsearch")),
    ("opensearch", cfg!(feature = "elasticsearch")),
];

#[derive(Debug, Default)]
pub struct Store {
    pub kind: StoreKind,
    pub case_ids: Option<CaseIds>,
    pub queue_shards: Option<u16>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum StoreKind {
    Rocksdb {
        cache_mb: Option<u32>,
    },
    #[cfg(feature = "aws")]
    Dynamodb(casestore_storage::DynamoSettings),
    Hbase(casestore_storage::HBaseSettings),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum ContentKind {
    Folder {
        path: Option<PathBuf>,
    },
    #[cfg(feature = "aws")]
    S3(casestore_storage::S3Settings),
}

#[derive(Default)]
pub struct Search {
    pub kind: SearchKind,
    pub languages: Languages,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum SearchKind {
    Tantivy {
        path: Option<PathBuf>,
    },
    #[cfg(feature = "elasticsearch")]
    #[serde(alias = "opensearch")]
    Elasticsearch(casestore_search::ElasticsearchSettings),
    Solr(casestore_search::SolrSettings),
    None {},
}

/// Where files already lie that records may link to.
pub struct Root {
    pub kind: ContentKind,
    pub prefix: String,
}

impl StoreKind {
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Rocksdb { .. })
    }
}

impl Default for StoreKind {
    fn default() -> Self {
        Self::Rocksdb { cache_mb: None }
    }
}

impl Default for ContentKind {
    fn default() -> Self {
        Self::Folder { path: None }
    }
}

impl Default for SearchKind {
    fn default() -> Self {
        Self::Tantivy { path: None }
    }
}

impl<'de> Deserialize<'de> for Store {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut section = toml::Table::deserialize(deserializer)?;
        let case_ids = take_key::<CaseIds, D::Error>(&mut section, "case_ids")?;
        let queue_shards = take_key::<u16, D::Error>(&mut section, "queue_shards")?;
        if section.contains_key("username") {
            add_secret(&mut section, "password", "CASESTORE_STORE_PASSWORD");
        }
        Ok(Self {
            kind: with_kind(section, "rocksdb", OPTIONAL_STORES)?,
            case_ids,
            queue_shards,
        })
    }
}

pub(super) fn content<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ContentKind, D::Error> {
    with_kind(
        toml::Table::deserialize(deserializer)?,
        "folder",
        OPTIONAL_CONTENT_STORES,
    )
}

impl<'de> Deserialize<'de> for Search {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut section = toml::Table::deserialize(deserializer)?;
        let languages = take_key::<Languages, D::Error>(&mut section, "languages")?;
        let secrets = [
            ("password", "CASESTORE_SEARCH_PASSWORD"),
            ("api_key", "CASESTORE_SEARCH_API_KEY"),
        ];
        let is_solr = section.get("kind").and_then(toml::Value::as_str) == Some("solr");
        for (key, variable) in secrets {
            if is_solr && key == "api_key" {
                continue;
            }
            if section.contains_key("url") {
                add_secret(&mut section, key, variable);
            }
        }
        Ok(Self {
            kind: with_kind(section, "tantivy", OPTIONAL_ENGINES)?,
            languages: languages.unwrap_or_default(),
        })
    }
}

impl<'de> Deserialize<'de> for Root {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut section = toml::Table::deserialize(deserializer)?;
        let prefix = take_key::<String, D::Error>(&mut section, "prefix")?;
        Ok(Self {
            kind: with_kind(section, "folder", OPTIONAL_CONTENT_STORES)?,
            prefix: prefix.unwrap_or_default(),
        })
    }
}

/// Removes and parses a key that every `kind` of the section shares.
fn take_key<T: DeserializeOwned, E: serde::de::Error>(
    section: &mut toml::Table,
    key: &str,
) -> Result<Option<T>, E> {
    match section.remove(key) {
        Some(value) => value.try_into::<T>().map(Some).map_err(E::custom),
        None => Ok(None),
    }
}

/// Serde has no default for an enum's tag.
fn with_kind<'de, T: Deserialize<'de>, E: serde::de::Error>(
    mut section: toml::Table,
    default_kind: &str,
    optional_kinds: &[(&str, bool)],
) -> Result<T, E> {
    let kind = section.entry("kind").or_insert_with(|| default_kind.into());
    if let Some(kind) = kind.as_str()
        && optional_kinds.contains(&(kind, false))
    {
        return Err(E::custom(format!(
            "the back end {kind:?} was left out of this build of casestore; \
             `cargo build --release` makes the full build, as target/release/casestore"
        )));
    }
    section.try_into().map_err(E::custom)
}

/// Takes a key from the environment, unless the file gives it.
fn add_secret(section: &mut toml::Table, key: &str, variable: &str) {
    if let Ok(secret) = std::env::var(variable)
        && !secret.is_empty()
    {
        section.entry(key).or_insert(secret.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_back_end_that_was_left_out_is_named_with_the_way_to_get_it() {
        let section: toml::Table = toml::from_str("kind = 'dynamodb'").unwrap();
        let parsed =
            with_kind::<StoreKind, toml::de::Error>(section, "rocksdb", &[("dynamodb", false)]);
        let message = parsed.unwrap_err().to_string();
        assert!(message.contains("\"dynamodb\" was left out"), "{message}");
        assert!(message.contains("cargo build --release"), "{message}");
    }
}

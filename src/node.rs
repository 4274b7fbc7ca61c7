//! Wires the configured back ends into a working node.

use std::sync::Arc;

use anyhow::{Context, Result};
use casestore_core::{ContentRoot, Options, Repository, content::ContentStore, kv::KvStore};
use casestore_crawler::{Crawler, Workers};
use casestore_filters::Filters;
use casestore_search::{Indexes, TantivyEngine, engine::SearchEngine};
#[cfg(feature = "aws")]
use casestore_storage::{DynamoStore, S3Store};
use casestore_storage::{FolderStore, RocksStore};

use crate::data_folder::Holder;
use crate::{
    config::{Config, ContentKind, SearchKind, StoreKind},
    data_folder::DataFolder,
};

/// The argument with which this program starts itself as a filter.
pub const FILTER_WORKER: &str = "--filter-worker";

const SERVER_CACHE_MB: u32 = 256;
/// A command reads little twice.
const COMMAND_CACHE_MB: u32 = 64;

pub async fn open(config: &Config, folder: &DataFolder, holder: Holder) -> Result<Workers> {
    let mut options = Options::default();
    (options.case_ids, options.queue_shards) = (config.store.case_ids, config.store.queue_shards);
    for (name, root) in &config.roots {
        let store: Arc<dyn ContentStore> = match &root.kind {
            ContentKind::Folder { path } => Arc::new(FolderStore::foreign(
                path.as_ref()
                    .with_context(|| format!("give [roots.{name}] a path"))?,
            )),
            #[cfg(feature = "aws")]
            ContentKind::S3(settings) => Arc::new(S3Store::new(settings).await?),
        };
        options
            .roots
            .insert(name.clone(), ContentRoot::new(store, &root.prefix));
    }
    let repository = Repository::open(
        store(config, folder, holder).await?,
        content(&config.content, folder).await?,
        options,
    )
    .await?;
    // On Linux this path still leads to the running program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?.into()
    };
    let filters = Filters::new(config.filters.clone(), vec![program, FILTER_WORKER.into()]);
    let indexes = Indexes::new(
        repository,
        engine(config, folder).await?,
        Some(Arc::new(filters)),
    );
    Ok(Workers::new(Crawler::new(indexes, config.crawler.clone())?))
}

/// Makes the remote tables and bucket that are missing, and says what it made.
#[cfg(feature = "aws")]
pub async fn provision(config: &Config) -> Result<Vec<String>> {
    let mut made = Vec::new();
    if let StoreKind::Dynamodb(settings) = &config.store.kind {
        made.extend(
            DynamoStore::new(settings)
                .await?
                .create_tables()
                .await?
                .iter()
                .map(|table| format!("the table {table}")),
        );
    }
    if let ContentKind::S3(settings) = &config.content
        && S3Store::new(settings).await?.create_bucket().await?
    {
        made.push(format!("the bucket {}", settings.bucket));
    }
    Ok(made)
}

async fn store(config: &Config, folder: &DataFolder, holder: Holder) -> Result<Arc<dyn KvStore>> {
    let usual_cache_mb = if holder == Holder::Server {
        SERVER_CACHE_MB
    } else {
        COMMAND_CACHE_MB
    };
    Ok(match &config.store.kind {
        StoreKind::Rocksdb { cache_mb } => Arc::new(
            RocksStore::open(
                &folder.root().join("store"),
                (cache_mb.unwrap_or(usual_cache_mb) as usize) << 20,
            )
            .await?,
        ),
        #[cfg(feature = "aws")]
        StoreKind::Dynamodb(settings) => {
            let store = DynamoStore::new(settings).await?;
            store.check().await?;
            Arc::new(store)
        }
    })
}

async fn content(kind: &ContentKind, folder: &DataFolder) -> Result<Arc<dyn ContentStore>> {
    Ok(match kind {
        ContentKind::Folder { path } => Arc::new(FolderStore::new(
            folder
                .root()
                .join(path.as_deref().unwrap_or("content".as_ref())),
        )),
        #[cfg(feature = "aws")]
        ContentKind::S3(settings) => {
            let store = S3Store::new(settings).await?;
            store.check().await?;
            Arc::new(store)
        }
    })
}

async fn engine(config: &Config, folder: &DataFolder) -> Result<Option<Arc<dyn SearchEngine>>> {
    Ok(Some(match &config.search {
        SearchKind::Tantivy { path } => Arc::new(TantivyEngine::new(
            folder
                .root()
                .join(path.as_deref().unwrap_or("index".as_ref())),
            folder.identity()?,
        )),
        #[cfg(feature = "elasticsearch")]
        SearchKind::Elasticsearch(settings) => {
            Arc::new(casestore_search::ElasticsearchEngine::new(settings).await?)
        }
        SearchKind::Solr(settings) => Arc::new(casestore_search::SolrEngine::new(settings)?),
        SearchKind::None {} => return Ok(None),
    }))
}

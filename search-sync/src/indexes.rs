//! [`Indexes`]: what its operations share, and its background work.

use std::{collections::HashMap, sync::Arc};

use casestore_core::{Error, Repository, Result, Signal};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    catalog::{CATALOG_ROW, CATALOG_TABLE, Catalog, Generation},
    engine::SearchEngine,
    query::probes::KnownAttributes,
};

/// A repository's indexes, on one engine or none. Clones share them.
#[derive(Clone)]
pub struct Indexes {
    shared: Arc<Shared>,
    /// Only the `compat` module sets or reads this.
    pub(crate) filters: Option<Arc<casestore_filters::Filters>>,
}

struct Shared {
    repository: Repository,
    engine: Option<Arc<dyn SearchEngine>>,
    changes: Signal,
    /// Why this process's last write to a generation failed. Its changes wait in its own queue meanwhile.
    problems: Mutex<HashMap<String, String>>,
    known_attributes: KnownAttributes,
}

impl Indexes {
    /// Without an engine, search is turned off.
    pub fn with_engine(repository: Repository, engine: Option<Arc<dyn SearchEngine>>) -> Self {
        let shared = Shared {
            repository,
            engine,
            changes: Signal::default(),
            problems: Mutex::default(),
            known_attributes: KnownAttributes::default(),
        };
        Self {
            shared: Arc::new(shared),
            filters: None,
        }
    }

    /// Keeps the indexes fresh from the shards that this node holds, until this future is dropped.
    pub async fn run(&self, shards: &Signal<Vec<u16>>) {
        tokio::join!(
            self.run_maintenance(),
            self.run_access_changes(shards),
            self.run_case_changes(shards),
            self.run_follower(shards),
        );
    }

    /// The repository that is indexed.
    pub fn repository(&self) -> &Repository {
        &self.shared.repository
    }

    /// Fails, saying how to turn search on, if there is none.
    pub fn engine(&self) -> Result<&Arc<dyn SearchEngine>> {
        self.shared.engine.as_ref().ok_or_else(|| {
            Error::misconfigured(
                "search is turned off; set kind = \"tantivy\" under [search] in the configuration and restart, and the index fills by itself",
            )
        })
    }

    /// Changes each time that this process changes the list of indexes.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.shared.changes.watch()
    }

    /// Every generation that serves or is being built.
    pub async fn generations(&self) -> Result<Vec<Generation>> {
        Ok(self.catalog().await?.generations().collect())
    }

    /// The generation that answers an index's searches, if it has been built.
    pub async fn serving(&self, index: &str) -> Result<Option<Generation>> {
        Ok(self.catalog().await?.index(index)?.serving())
    }

    pub(crate) async fn catalog(&self) -> Result<Catalog> {
        let control = self.repository().control();
        let row = control.row(&CATALOG_TABLE, CATALOG_ROW).await?;
        Ok(row.map(|row| row.value).unwrap_or_default())
    }

    pub(crate) async fn edit(&self, edit: impl Fn(&mut Catalog) -> Result<()>) -> Result<Catalog> {
        let apply = |catalog: Option<Catalog>| {
            let mut catalog = catalog.unwrap_or_default();
            edit(&mut catalog)?;
            Ok(Some(catalog))
        };
        let control = self.repository().control();
        let catalog = control.update(&CATALOG_TABLE, CATALOG_ROW, apply).await?;
        self.shared.changes.raise(());
        Ok(catalog.unwrap_or_default())
    }

    /// Whether it lacks words or fields that this node's queries look for.
    pub(crate) fn is_outdated(&self, generation: &Generation) -> bool {
        generation.is_outdated(self.repository().languages())
    }

    pub(crate) fn known_attributes(&self) -> &KnownAttributes {
        &self.shared.known_attributes
    }

    /// Where the engine keeps its files, if that is this machine's disk.
    pub(crate) fn local_location(&self) -> Option<&str> {
        self.shared.engine.as_ref()?.local_place()
    }

    pub(crate) fn now(&self) -> jiff::Timestamp {
        self.repository().environment().now()
    }

    pub(crate) fn problem(&self, generation: &str) -> Option<String> {
        self.shared.problems.lock().get(generation).cloned()
    }

    pub(crate) fn set_problem(&self, generation: &str, problem: String) {
        let mut problems = self.shared.problems.lock();
        if !problems.contains_key(generation) {
            tracing::warn!(
                generation,
                problem,
                "an index is not taking changes; they are kept for it"
            );
        }
        problems.insert(generation.to_owned(), problem);
    }

    pub(crate) fn clear_problem(&self, generation: &str) {
        if self.shared.problems.lock().remove(generation).is_some() {
            tracing::info!(generation, "an index is taking changes again");
        }
    }
}

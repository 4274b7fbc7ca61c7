//! [`Indexes`], and the operations that change the list of them.

use std::{collections::HashMap, sync::Arc};

use casestore_core::Signal;
use casestore_core::{Actor, Error, Repository, Result, Role};
use casestore_filters::Filters;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Definition, Generation,
    catalog::{Building, CATALOG, Catalog, IndexRecord},
    engine::SearchEngine,
};

pub const DEFAULT_INDEX: &str = "default";

/// A repository's indexes, on one engine or none. Clones share them.
#[derive(Clone)]
pub struct Indexes(Arc<Shared>);

struct Shared {
    repository: Repository,
    engine: Option<Arc<dyn SearchEngine>>,
    filters: Option<Arc<Filters>>,
    changes: Signal,
    /// Why this process's last write to a generation failed. Its notes are parked meanwhile.
    problems: Mutex<HashMap<String, String>>,
}

impl Indexes {
    /// Without `filters`, this node extracts no text.
    pub fn new(
        repository: Repository,
        engine: Option<Arc<dyn SearchEngine>>,
        filters: Option<Arc<Filters>>,
    ) -> Self {
        Self(Arc::new(Shared {
            repository,
            engine,
            filters,
            changes: Signal::default(),
            problems: Mutex::default(),
        }))
    }

    pub fn repository(&self) -> &Repository {
        &self.0.repository
    }

    pub fn filters(&self) -> Option<&Arc<Filters>> {
        self.0.filters.as_ref()
    }

    pub fn engine(&self) -> Result<&Arc<dyn SearchEngine>> {
        self.0.engine.as_ref().ok_or_else(|| {
            Error::misconfigured(
                "search is turned off; set kind = \"tantivy\" under [search] in the configuration and restart, and the index fills by itself",
            )
        })
    }

    /// Changes each time that this process changes the list of indexes.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.0.changes.watch()
    }

    pub async fn generations(&self) -> Result<Vec<Generation>> {
        Ok(self.catalog().await?.generations().collect())
    }

    /// The generation that answers an index's searches, if it has been built.
    pub async fn serving(&self, index: &str) -> Result<Option<Generation>> {
        Ok(self.catalog().await?.index(index)?.serving())
    }

    /// Adds an index, which the crawler then fills.
    pub async fn add(
        &self,
        actor: &Actor,
        name: &str,
        definition: Definition,
    ) -> Result<Generation> {
        actor.require(Role::Admin)?;
        let case_ids = self.repository().case_ids();
        self.catalog()
            .await?
            .check_new(name, &definition, case_ids)?;
        let add = |catalog: &mut Catalog, building| {
            catalog.check_new(name, &definition, case_ids)?;
            let definition = definition.clone();
            catalog.indexes.push(IndexRecord {
                name: name.to_owned(),
                definition,
                paused: false,
                serving: None,
                building: Some(building),
            });
            Ok(())
        };
        self.with_new_generation(name, add)
            .await?
            .index(name)?
            .building()
            .ok_or_else(cancelled_at_once)
    }

    pub async fn drop_index(&self, actor: &Actor, name: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let remove = |catalog: &mut Catalog| {
            let index = catalog.index(name)?.clone();
            catalog.indexes.retain(|other| other.name != name);
            catalog.retire(
                index
                    .serving
                    .into_iter()
                    .chain(index.building.map(|building| building.generation)),
                self.now(),
            );
            Ok(())
        };
        self.edit(remove).await.map(drop)
    }

    /// A paused index still answers searches, and takes no changes until it is resumed.
    pub async fn set_paused(&self, actor: &Actor, name: &str, paused: bool) -> Result<()> {
        actor.require(Role::Admin)?;
        self.edit(|catalog| catalog.index_mut(name).map(|index| index.paused = paused))
            .await
            .map(drop)
    }

    /// Registers a new generation for the crawler to fill, unless one is being built already.
    pub async fn begin_rebuild(&self, name: &str) -> Result<Generation> {
        self.engine()?;
        let mut catalog = self.catalog().await?;
        if catalog.index(name)?.building.is_none() {
            let begin = |catalog: &mut Catalog, building| {
                catalog
                    .index_mut(name)
                    .map(|index| _ = index.building.get_or_insert(building))
            };
            catalog = self.with_new_generation(name, begin).await?;
        }
        catalog
            .index(name)?
            .building()
            .ok_or_else(cancelled_at_once)
    }

    /// Says that the crawler has written every group, waits for the notes, and puts the generation
    /// in service. False if it was given up meanwhile.
    pub async fn finish_rebuild(&self, generation: &Generation) -> Result<bool> {
        let is_it = |building: &mut Building| building.generation == generation.name;
        let fill = |catalog: &mut Catalog| {
            let mut building = catalog
                .indexes
                .iter_mut()
                .filter_map(|index| index.building.as_mut());
            building
                .find(|building| building.generation == generation.name)
                .into_iter()
                .for_each(|building| building.filled = true);
            Ok(())
        };
        self.engine()?.filled(&generation.name).await?;
        self.edit(fill).await?;
        self.catch_up(generation).await?;
        let switch = |catalog: &mut Catalog| {
            let Ok(index) = catalog.index_mut(&generation.index) else {
                return Ok(());
            };
            let old = index
                .building
                .take_if(is_it)
                .and_then(|building| index.serving.replace(building.generation));
            catalog.retire(old, self.now());
            Ok(())
        };
        Ok(self
            .edit(switch)
            .await?
            .generations()
            .any(|known| known.name == generation.name))
    }

    /// Gives up a generation that is being built. The one in service stays.
    pub async fn abandon_rebuild(&self, generation: &str) -> Result<()> {
        let abandon = |catalog: &mut Catalog| {
            let given_up = catalog.indexes.iter_mut().find_map(|index| {
                index
                    .building
                    .take_if(|building| building.generation == generation)
            });
            catalog.retire(given_up.map(|building| building.generation), self.now());
            Ok(())
        };
        self.edit(abandon).await.map(drop)
    }

    /// Makes the generation before the list names it, so that a named one that is missing is lost.
    pub(crate) async fn with_new_generation(
        &self,
        index: &str,
        register: impl Fn(&mut Catalog, Building) -> Result<()>,
    ) -> Result<Catalog> {
        let engine = self.engine()?;
        let repository = self.repository();
        let generation = format!(
            "{}-{index}-{:08x}",
            repository.id(),
            repository.environment().random() as u32
        );
        engine.create(&generation).await?;
        let result = self
            .edit(|catalog| {
                register(
                    catalog,
                    Building {
                        generation: generation.clone(),
                        filled: false,
                    },
                )
            })
            .await;
        if !self
            .catalog()
            .await?
            .generations()
            .any(|known| known.name == generation)
        {
            engine.remove(&generation).await?;
        }
        result
    }

    pub(crate) async fn catalog(&self) -> Result<Catalog> {
        Ok(self
            .repository()
            .row(&CATALOG.0, CATALOG.1)
            .await?
            .map(|row| row.value)
            .unwrap_or_default())
    }

    pub(crate) async fn edit(&self, edit: impl Fn(&mut Catalog) -> Result<()>) -> Result<Catalog> {
        let apply = |catalog: Option<Catalog>| {
            let mut catalog = catalog.unwrap_or_default();
            edit(&mut catalog).map(|()| Some(catalog))
        };
        let catalog = self
            .repository()
            .update_row(&CATALOG.0, CATALOG.1, apply)
            .await?;
        self.0.changes.raise(());
        Ok(catalog.unwrap_or_default())
    }

    pub(crate) fn now(&self) -> jiff::Timestamp {
        self.repository().environment().now()
    }

    pub(crate) fn problem(&self, generation: &str) -> Option<String> {
        self.0.problems.lock().get(generation).cloned()
    }

    pub(crate) fn set_problem(&self, generation: &str, problem: Option<String>) {
        let mut problems = self.0.problems.lock();
        match problem {
            Some(problem)
                if problems
                    .insert(generation.to_owned(), problem.clone())
                    .is_none() =>
            {
                tracing::warn!(
                    generation,
                    problem,
                    "an index is not taking changes; they are kept for it"
                );
            }
            None if problems.remove(generation).is_some() => {
                tracing::info!(generation, "an index is taking changes again")
            }
            _ => {}
        }
    }
}

fn cancelled_at_once() -> Error {
    Error::conflict("the rebuild was cancelled as it began; start it again")
}

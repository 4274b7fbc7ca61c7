//! Names that a release had, so that programs written against it keep working. Nothing else in the
//! project uses them.

#![allow(deprecated, missing_docs)]

use std::sync::Arc;

use async_trait::async_trait;
use casestore_core::{Actor, Garbage, Jobs, Queue, Repository, Result, Signal};
use casestore_extraction::{Extractor, SourcePermits};
use casestore_filters::Filters;

// A re-export and not an alias, through which its variants could not be imported.
pub use crate::EntryState as Standing;
use crate::{DeadLetter, DeadLetterList, EntryExplanation, Indexes, RunMode, engine::SearchEngine};

#[deprecated = "use `EntryExplanation`"]
pub type StandingIn = EntryExplanation;

#[deprecated = "use `DeadLetter`"]
pub type SetAside = DeadLetter;

#[deprecated = "use `DeadLetterList`"]
pub type SetAsideList = DeadLetterList;

#[deprecated = "use `RunMode`"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stay {
    Lasting,
    Brief,
}

impl From<Stay> for RunMode {
    fn from(stay: Stay) -> Self {
        match stay {
            Stay::Lasting => Self::Server,
            Stay::Brief => Self::Command,
        }
    }
}

#[deprecated = "use `casestore_extraction::SourcePermits`"]
#[async_trait]
pub trait Turns: Send + Sync {
    async fn turn(&self, source: &str) -> Box<dyn Send>;
}

struct TurnsAsPermits(Arc<dyn Turns>);

#[async_trait]
impl SourcePermits for TurnsAsPermits {
    async fn acquire(&self, source: &str) -> Box<dyn Send> {
        self.0.turn(source).await
    }
}

impl Indexes {
    #[deprecated = "use `casestore_runtime::Runtime::new`, or `Indexes::with_engine`"]
    pub fn new(
        repository: Repository,
        engine: Option<Arc<dyn SearchEngine>>,
        filters: Option<Arc<Filters>>,
    ) -> Self {
        let mut indexes = Self::with_engine(repository, engine);
        indexes.filters = filters;
        indexes
    }

    #[deprecated = "use `casestore_runtime::Runtime::filters`"]
    pub fn filters(&self) -> Option<&Arc<Filters>> {
        self.filters.as_ref()
    }

    #[deprecated = "use `casestore_runtime::Runtime::run`"]
    pub async fn follow(&self, stay: Stay, turns: Arc<dyn Turns>) {
        let repository = self.repository();
        let shards = Signal::default();
        let jobs = Jobs::new(repository);
        let extract = async {
            if let Some(filters) = self.filters() {
                let permits = Arc::new(TurnsAsPermits(turns));
                Extractor::new(repository, filters.clone(), permits)
                    .run(&shards)
                    .await;
            }
        };
        tokio::join!(
            self.hold_shards(stay.into(), &shards),
            self.run(&shards),
            repository.erasure().run(&shards),
            jobs.run(&shards),
            extract,
        );
    }

    #[deprecated = "use `casestore_runtime::Runtime::tidy_up`"]
    pub async fn tidy_up(&self) -> Result<()> {
        if !self.repository().is_shared() {
            self.repository().erasure().catch_up().await?;
        }
        self.clear_unused().await
    }

    #[deprecated = "use `casestore_runtime::Runtime::collect_garbage`"]
    pub async fn collect_garbage(&self, actor: &Actor, dry_run: bool) -> Result<Garbage> {
        let mut warnings = Vec::new();
        if !dry_run {
            warnings = self.forget_purged(actor).await?;
        }
        let mut garbage = self.repository().collect_garbage(actor, dry_run).await?;
        garbage.warnings.extend(warnings);
        Ok(garbage)
    }

    #[deprecated = "use `wait_for_queue`"]
    pub async fn wait_for_lane(&self, lane: Queue) -> Result<()> {
        self.wait_for_queue(lane).await
    }

    #[deprecated = "use `list_dead_letters`"]
    pub async fn list_set_aside(
        &self,
        actor: &Actor,
        index: &str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<DeadLetterList> {
        self.list_dead_letters(actor, index, limit, cursor).await
    }

    #[deprecated = "use `retry_dead_letters`"]
    pub async fn retry_set_aside(&self, actor: &Actor, index: &str) -> Result<u64> {
        self.retry_dead_letters(actor, index).await
    }
}

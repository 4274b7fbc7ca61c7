//! [`Pages`], and the state that it shares between requests.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use casestore_core::{AccessKind, Actor, DocumentId, Error, Repository, Result};
use casestore_filters::Filters;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::{sync::OwnedMutexGuard, time::Instant};

use crate::Source;

/// Reading through a document is one view in the audit, and not one for each page.
const ONE_VIEW: Duration = Duration::from_secs(600);
const REMEMBERED: usize = 10_000;

/// Shows and recomposes documents' pages. Clones share their state.
#[derive(Clone)]
pub struct Pages {
    pub(crate) repository: Repository,
    filters: Option<Arc<Filters>>,
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    /// A lock for each rendition that is being made.
    making: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// Why a rendition could not be made, and when. A file that hangs its worker must not do so for each viewer.
    pub failures: Cache<String, (Instant, Error)>,
    /// When each person's view of a version was last audited.
    views: Cache<(String, DocumentId, u64), Instant>,
}

impl Pages {
    /// Without filters, only what has been drawn before can be shown.
    pub fn new(repository: Repository, filters: Option<Arc<Filters>>) -> Self {
        let shared = Shared {
            making: Mutex::default(),
            failures: Cache::new(REMEMBERED),
            views: Cache::new(REMEMBERED),
        };
        Self {
            repository,
            filters,
            shared: Arc::new(shared),
        }
    }

    /// Why no file of this type can be drawn on this node, if a program is missing.
    pub fn lack(&self, media_type: &str) -> Option<String> {
        match self.filters() {
            Ok(filters) => filters.lack_for_drawing(media_type),
            Err(error) => Some(error.to_string()),
        }
    }

    pub(crate) fn filters(&self) -> Result<&Filters> {
        let filters = self.filters.as_deref();
        filters.ok_or_else(|| Error::misconfigured("this node has no filters to draw pages with"))
    }

    /// Waits until nothing else on this node is making that rendition.
    pub(crate) async fn lock(&self, key: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut making = self.shared.making.lock();
            making.retain(|_, lock| lock.strong_count() > 0);
            let lock = making.get(key).and_then(Weak::upgrade).unwrap_or_default();
            making.insert(key.to_owned(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    /// Call it before handing out anything of the file.
    pub(crate) async fn record_view(&self, actor: &Actor, source: &Source) -> Result<()> {
        let download = &source.download;
        let key = (actor.name.clone(), download.document.id, download.version);
        let is_recorded = || {
            self.shared
                .views
                .get(&key)
                .is_some_and(|at| at.elapsed() < ONE_VIEW)
        };
        if is_recorded() {
            return Ok(());
        }
        // A viewer asks for several pages at once.
        let _lock = self.lock(&format!("{key:?}")).await;
        if !is_recorded() {
            self.repository
                .record_access(actor, download, AccessKind::View)
                .await?;
            self.shared.views.insert(key, Instant::now());
        }
        Ok(())
    }
}

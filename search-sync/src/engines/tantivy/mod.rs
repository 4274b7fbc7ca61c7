//! Tantivy: an index in a local folder, with one sub-folder for each generation.

mod collect;
mod entries;
mod index;
mod matches;
mod query;
mod queued;
mod report;
mod schema;
mod shared;
mod values;
mod written;

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use casestore_core::{Error, ErrorKind, Result};
use tokio::{sync::Mutex, task::spawn_blocking};

use self::index::TantivyIndex;
use crate::engine::{SearchEngine, SearchIndex};

/// A [`SearchEngine`] in this process, with its indexes in a local folder.
pub struct TantivyEngine {
    root: PathBuf,
    place: String,
    open: Mutex<HashMap<String, Arc<TantivyIndex>>>,
}

impl TantivyEngine {
    /// Keeps generations under `root`. `place` identifies this folder among all the machines that
    /// might use one repository.
    pub fn new(root: impl Into<PathBuf>, place: impl Into<String>) -> Self {
        Self {
            root: root.into(),
            place: place.into(),
            open: Mutex::default(),
        }
    }

    async fn load(&self, generation: &str, create: bool) -> Result<Arc<TantivyIndex>> {
        let mut open = self.open.lock().await;
        if let Some(index) = open.get(generation) {
            return Ok(index.clone());
        }
        let folder = self.root.join(generation);
        let opened = spawn_blocking(move || TantivyIndex::open(&folder, create)).await;
        let index = Arc::new(
            opened.map_err(|cause| Error::damaged("the index is damaged").caused_by(&cause))??,
        );
        open.insert(generation.to_owned(), index.clone());
        Ok(index)
    }
}

/// Tries several times, since a merge that has been told to stop may yet create a file or two.
fn remove_folder(folder: &Path) -> io::Result<()> {
    for _ in 0..10 {
        match fs::remove_dir_all(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::DirectoryNotEmpty => {}
            result => return result,
        }
    }
    Err(io::ErrorKind::DirectoryNotEmpty.into())
}

#[async_trait]
impl SearchEngine for TantivyEngine {
    async fn create(&self, generation: &str) -> Result<()> {
        self.load(generation, true).await.map(drop)
    }

    async fn is_usable(&self, generation: &str) -> Result<bool> {
        let meta = self.root.join(generation).join("meta.json");
        let exists = tokio::fs::try_exists(&meta)
            .await
            .map_err(|cause| Error::io(format!("cannot read {}", meta.display()), &cause))?;
        if !exists {
            return Ok(false);
        }
        match self.load(generation, false).await {
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(false),
            loaded => Ok(!loaded?.is_damaged()),
        }
    }

    async fn open(&self, generation: &str) -> Result<Arc<dyn SearchIndex>> {
        Ok(Arc::new(self.load(generation, false).await?.handle()))
    }

    async fn remove(&self, generation: &str) -> Result<()> {
        let index = self.open.lock().await.remove(generation);
        let folder = self.root.join(generation);
        spawn_blocking(move || {
            drop(index);
            match remove_folder(&folder) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io(
                    format!("cannot remove {}", folder.display()),
                    &cause,
                )),
                _ => Ok(()),
            }
        })
        .await?
    }

    async fn filled(&self, generation: &str) -> Result<()> {
        self.load(generation, false).await?.close_writer().await
    }

    fn local_place(&self) -> Option<&str> {
        Some(&self.place)
    }
}

//! Runs an import: finds what there is to store, sends it in batches, and accounts for each row.

mod files;
mod folder;
mod identity;
mod rejects;
mod row_task;
mod rows;
mod run;
mod send;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use casestore_core::{Attributes, Batch, BatchItem, BatchResults, CaseId, ItemOutcome, Result};
use serde::Serialize;
use tokio::task::spawn_blocking;

use self::{rejects::Rejects, rows::Table, run::Run};
use crate::{ManifestOptions, export::MANIFEST, manifest::Row};

/// Where an import's documents go.
#[async_trait]
pub trait Destination: Send + Sync {
    /// Applies a batch, and returns a result for each item.
    ///
    /// `files` has one entry for each item that has `file` set.
    async fn send(&self, batch: &Batch, files: Vec<Payload>) -> Result<BatchResults>;
}

/// The content of one item of a batch.
pub enum Payload {
    /// A small file, already read.
    Bytes(Vec<u8>),
    /// A large file, to be streamed.
    File(std::fs::File),
}

/// What an import reports while it runs.
#[non_exhaustive]
pub enum Event<'a> {
    /// The totals so far, after each batch.
    Progress(&'a Summary),
    /// A row or file was passed over, such as a repeated header or a hidden file.
    Skipped {
        /// The row's line, as in `line 7`, or the file's path in the folder.
        place: &'a str,
        /// Why it was skipped.
        reason: &'a str,
    },
    /// Part of a row was not applied, though the rest was.
    Warning {
        /// The row's line, or the file's path in the folder.
        place: &'a str,
        /// What was not applied.
        reason: &'a str,
    },
    /// A row or file could not be imported.
    Rejected {
        /// The row's line, or the file's path in the folder.
        place: &'a str,
        /// What is wrong with it.
        reason: &'a str,
        /// Whether it also goes to the reject file.
        is_kept: bool,
    },
}

/// What an import has done so far.
///
/// `rows` is the sum of the counts after it, and `bytes` of the sizes after it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Whether the counts only say what would happen.
    pub dry_run: bool,
    /// Rows of a manifest, or entries of a folder.
    pub rows: u64,
    /// Stored as new documents.
    pub stored: u64,
    /// Added as new versions of documents.
    pub versions: u64,
    /// Changed a document's metadata, with no new version.
    pub updated: u64,
    /// Imported before, and the same now.
    pub unchanged: u64,
    /// Changed at the source, but deleted here.
    pub gone: u64,
    /// Passed over; see [`Event::Skipped`].
    pub skipped: u64,
    /// Not imported; see [`Event::Rejected`].
    pub rejected: u64,
    /// The size of all the rows' files.
    pub bytes: u64,
    /// New content that was copied into the repository.
    pub bytes_stored: u64,
    /// New content that was linked where it lies.
    pub bytes_linked: u64,
    /// Content that the repository already had.
    pub bytes_unchanged: u64,
    /// The content of rows that were gone, skipped or rejected.
    pub bytes_left_out: u64,
    /// The file that holds the rejected rows, if one was written.
    pub reject_file: Option<PathBuf>,
    /// The root to import it with, if that is not its own folder.
    #[serde(skip)]
    pub root_for_rejects: Option<PathBuf>,
}

/// What to import, and how. Start with [`Import::new`], set any options, and call [`Import::run`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Import {
    /// A manifest or a folder.
    pub path: PathBuf,
    /// Puts everything in this case.
    pub case: Option<CaseId>,
    /// Given to every document that has none of that name.
    pub attributes: Attributes,
    /// How to read a manifest.
    pub manifest: ManifestOptions,
    /// Where a manifest's files lie. By default, beside it.
    pub root: Option<PathBuf>,
    /// What stands for the root in a manifest's paths, such as `D:\Export`.
    pub strip_prefix: Option<String>,
    /// The content root, and any folder in it, that is the same place as the import's root.
    pub link: Option<String>,
    /// Where rejected rows go. By default, a new file beside the manifest.
    pub rejects: Option<PathBuf>,
    /// Reports what would happen, and stores nothing.
    pub dry_run: bool,
}

/// One row or file.
struct Task {
    origin: Origin,
    item: BatchItem,
    file: Option<PathBuf>,
    size: u64,
    /// `None` until the task is accepted, skipped or rejected.
    outcome: Option<Outcome>,
    warning: Option<String>,
}

enum Origin {
    File(String),
    Row {
        row: Row,
        relation: identity::Relation,
    },
}

enum Outcome {
    Accepted(ItemOutcome),
    Skipped(&'static str),
    Rejected(String),
}

impl Task {
    fn new(origin: Origin) -> Self {
        Self {
            origin,
            item: BatchItem::default(),
            file: None,
            size: 0,
            outcome: None,
            warning: None,
        }
    }

    fn reject(&mut self, reason: impl ToString) {
        self.outcome = Some(Outcome::Rejected(reason.to_string()));
    }
}

/// Takes a task, and says whether more are wanted.
type Emit<'a> = &'a mut dyn FnMut(Task) -> bool;

impl Import {
    /// An import of a manifest or a folder, with the default options.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    /// Runs the import, and calls `report` as it goes.
    ///
    /// A bad row is reported and passed over. A failure that would repeat for every row ends the run.
    pub async fn run(
        &self,
        destination: &dyn Destination,
        mut report: impl FnMut(Event<'_>),
    ) -> Result<Summary> {
        let mut template = Batch::default();
        template.dry_run = self.dry_run;
        let case_ids = destination.send(&template, Vec::new()).await?.case_ids;
        let summary = Summary {
            dry_run: self.dry_run,
            ..Summary::default()
        };
        let import = self.clone();
        let mut run = Run {
            destination,
            template,
            summary,
            rejects: None,
            rejected_histories: HashSet::new(),
            report: &mut report,
        };

        let manifest = if self.path.is_dir() {
            self.path.join(MANIFEST)
        } else {
            self.path.clone()
        };
        if self.path.is_dir() && !manifest.is_file() {
            run.send(move |emit| folder::walk(&import, emit)).await?;
            return Ok(run.summary);
        }

        let table = spawn_blocking(move || Table::scan(import, manifest, case_ids)).await??;
        let table = Arc::new(table);
        run.template.columns = table.attribute_names();
        run.rejects = Some(Rejects::new(table.clone()));

        let first = table.clone();
        let mut later = run.send(move |emit| first.first_versions(emit)).await?;
        // A document's versions go in rounds, so that they arrive in order however the rows were sorted.
        while later.has_more() {
            let table = table.clone();
            let rejected_histories = run.rejected_histories.clone();
            later = run
                .send(move |emit| table.next_versions(later, &rejected_histories, emit))
                .await?;
        }

        if let Some(rejects) = run.rejects {
            run.summary.reject_file = rejects.finish()?;
        }
        let root = self
            .root
            .as_deref()
            .unwrap_or(folder_of(&table.manifest.path));
        if let Some(file) = &run.summary.reject_file
            && folder_of(file) != root
        {
            run.summary.root_for_rejects = Some(root.to_owned());
        }
        Ok(run.summary)
    }

    /// Points an item at a file under the linked root.
    fn linked(&self, relative: &str) -> Option<casestore_core::LinkedFile> {
        let link = self.link.as_deref()?.trim_end_matches('/');
        Some(match link.split_once('/') {
            Some((root, folder)) => {
                casestore_core::LinkedFile::new(root, format!("{folder}/{relative}"))
            }
            None => casestore_core::LinkedFile::new(link, relative),
        })
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

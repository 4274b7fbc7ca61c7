//! Runs an import: finds what there is to store, sends it in batches, and accounts for each row.

mod files;
mod folder;
mod identity;
mod rejects;
mod rows;
mod sending;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use casestore_core::{
    Attributes, Batch, BatchItem, BatchResults, CaseId, Error, ItemOutcome, Result,
};
use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::{sync::mpsc, task::spawn_blocking};

use self::{rejects::Rejects, rows::Table};
use crate::{ManifestOptions, export::MANIFEST, manifest::Row};

const BATCHES_AT_ONCE: usize = 8;
/// A batch closes at this many rows, files or bytes of content and metadata.
const BATCH_ROWS: usize = 500;
const BATCH_FILES: usize = 100;
const BATCH_BYTES: u64 = 4 * 1024 * 1024;

/// Where an import's documents go.
#[async_trait]
pub trait Destination: Send + Sync {
    /// `files` has one entry for each item that has `file` set.
    async fn send(&self, batch: &Batch, files: Vec<Payload>) -> Result<BatchResults>;
}

pub enum Payload {
    Bytes(Vec<u8>),
    File(std::fs::File),
}

#[non_exhaustive]
pub enum Event<'a> {
    Progress(&'a Summary),
    Skipped {
        place: &'a str,
        reason: &'a str,
    },
    /// Part of a row was not applied, though the rest was.
    Warning {
        place: &'a str,
        reason: &'a str,
    },
    /// `is_kept` if it also goes to the reject file.
    Rejected {
        place: &'a str,
        reason: &'a str,
        is_kept: bool,
    },
}

/// `rows` is the sum of the counts after it, and `bytes` of the sizes after it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub dry_run: bool,
    pub rows: u64,
    pub stored: u64,
    pub versions: u64,
    pub updated: u64,
    pub unchanged: u64,
    /// Changed at the source, but deleted here.
    pub gone: u64,
    pub skipped: u64,
    pub rejected: u64,
    pub bytes: u64,
    pub bytes_stored: u64,
    pub bytes_linked: u64,
    pub bytes_unchanged: u64,
    pub bytes_left_out: u64,
    pub reject_file: Option<PathBuf>,
    /// The root to import it with, if that is not its own folder.
    #[serde(skip)]
    pub root_for_rejects: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Import {
    /// A manifest or a folder.
    pub path: PathBuf,
    /// Puts everything in this case.
    pub case: Option<CaseId>,
    /// Given to every document that has none of that name.
    pub attributes: Attributes,
    pub manifest: ManifestOptions,
    /// Where a manifest's files lie. By default, beside it.
    pub root: Option<PathBuf>,
    /// What stands for the root in a manifest's paths, such as `D:\Export`.
    pub strip_prefix: Option<String>,
    /// The content root, and any folder in it, that is the same place as the import's root.
    pub link: Option<String>,
    pub rejects: Option<PathBuf>,
    pub dry_run: bool,
}

/// One row or file.
struct Task {
    origin: Origin,
    item: BatchItem,
    file: Option<PathBuf>,
    size: u64,
    /// `None` until it has been settled.
    verdict: Option<Verdict>,
    warning: Option<String>,
}

enum Origin {
    File(String),
    Row {
        row: Row,
        standing: identity::Standing,
    },
}

enum Verdict {
    Taken(ItemOutcome),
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
            verdict: None,
            warning: None,
        }
    }

    fn reject(&mut self, reason: impl ToString) {
        self.verdict = Some(Verdict::Rejected(reason.to_string()));
    }
}

/// Takes a task, and says whether more are wanted.
type Offer<'a> = &'a mut dyn FnMut(Task) -> bool;

struct Run<'a> {
    destination: &'a dyn Destination,
    blank: Batch,
    summary: Summary,
    rejects: Option<Rejects>,
    /// Documents with a rejected version, whose later ones must wait.
    broken: HashSet<identity::Identity>,
    report: &'a mut dyn FnMut(Event<'_>),
}

impl Import {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    /// A bad row is reported and passed over. A failure that would repeat for every row ends the run.
    pub async fn run(
        &self,
        destination: &dyn Destination,
        mut report: impl FnMut(Event<'_>),
    ) -> Result<Summary> {
        let mut blank = Batch::default();
        blank.dry_run = self.dry_run;
        let case_ids = destination.send(&blank, Vec::new()).await?.case_ids;
        let summary = Summary {
            dry_run: self.dry_run,
            ..Summary::default()
        };
        let import = self.clone();
        let mut run = Run {
            destination,
            blank,
            summary,
            rejects: None,
            broken: HashSet::new(),
            report: &mut report,
        };
        let manifest = if self.path.is_dir() {
            self.path.join(MANIFEST)
        } else {
            self.path.clone()
        };
        if self.path.is_dir() && !manifest.is_file() {
            run.send(move |offer| folder::walk(&import, offer)).await?;
            return Ok(run.summary);
        }
        let table =
            Arc::new(spawn_blocking(move || Table::survey(import, manifest, case_ids)).await??);
        (run.blank.columns, run.rejects) =
            (table.attribute_names(), Some(Rejects::new(table.clone())));
        let first = table.clone();
        let mut later = run.send(move |offer| first.first_versions(offer)).await?;
        // A document's versions go in rounds, so that they arrive in order however the rows were sorted.
        while later.has_more() {
            let table = table.clone();
            let broken = run.broken.clone();
            later = run
                .send(move |offer| table.next_versions(later, &broken, offer))
                .await?;
        }
        run.summary.reject_file = run.rejects.map(Rejects::finish).transpose()?.flatten();
        let root = self
            .root
            .as_deref()
            .unwrap_or(folder_of(&table.manifest.path));
        run.summary.root_for_rejects = run
            .summary
            .reject_file
            .as_ref()
            .filter(|file| folder_of(file) != root)
            .map(|_| root.to_owned());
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

impl Run<'_> {
    async fn send<T: Send + 'static>(
        &mut self,
        find: impl FnOnce(Offer<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, mut receiver) = mpsc::channel(2);
        let finder = spawn_blocking(move || in_batches(find, &sender));
        let destination = self.destination;
        let blank = self.blank.clone();
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context));
        let mut settled = batches
            .map(|tasks| sending::settle(destination, &blank, tasks))
            .buffered(BATCHES_AT_ONCE);
        while let Some(tasks) = settled.next().await {
            tasks?.into_iter().try_for_each(|task| self.account(task))?;
            (self.report)(Event::Progress(&self.summary));
        }
        finder.await?
    }

    fn account(&mut self, task: Task) -> Result<()> {
        let summary = &mut self.summary;
        let place = || match &task.origin {
            Origin::File(path) => path.clone(),
            Origin::Row { row, .. } => format!("line {}", row.line),
        };
        if let Some(reason) = &task.warning {
            (self.report)(Event::Warning {
                place: &place(),
                reason,
            });
        }
        let is_later_version =
            matches!(&task.origin, Origin::Row { standing, .. } if standing.round > 0);
        let new_bytes = if task.item.link.is_some() {
            &mut summary.bytes_linked
        } else {
            &mut summary.bytes_stored
        };
        let (count, bytes) = match task
            .verdict
            .as_ref()
            .ok_or_else(|| Error::internal("a row got no answer"))?
        {
            // In a dry run nothing came before it.
            Verdict::Taken(ItemOutcome::Created) if !is_later_version => {
                (&mut summary.stored, new_bytes)
            }
            Verdict::Taken(ItemOutcome::Created | ItemOutcome::VersionAdded) => {
                (&mut summary.versions, new_bytes)
            }
            Verdict::Taken(ItemOutcome::Updated) => {
                (&mut summary.updated, &mut summary.bytes_unchanged)
            }
            Verdict::Taken(ItemOutcome::Gone) => (&mut summary.gone, &mut summary.bytes_left_out),
            Verdict::Taken(_) => (&mut summary.unchanged, &mut summary.bytes_unchanged),
            Verdict::Skipped(reason) => {
                (self.report)(Event::Skipped {
                    place: &place(),
                    reason,
                });
                (&mut summary.skipped, &mut summary.bytes_left_out)
            }
            Verdict::Rejected(reason) => {
                (self.report)(Event::Rejected {
                    place: &place(),
                    reason,
                    is_kept: self.rejects.as_ref().is_some_and(Rejects::is_kept),
                });
                if let (Origin::Row { row, standing }, Some(rejects)) =
                    (&task.origin, &mut self.rejects)
                {
                    self.broken.extend(standing.history);
                    rejects.add(row, standing, reason)?;
                }
                (&mut summary.rejected, &mut summary.bytes_left_out)
            }
        };
        (*count, *bytes) = (*count + 1, *bytes + task.size);
        (summary.rows, summary.bytes) = (summary.rows + 1, summary.bytes + task.size);
        Ok(())
    }
}

fn in_batches<T>(
    find: impl FnOnce(Offer<'_>) -> Result<T>,
    batches: &mpsc::Sender<Vec<Task>>,
) -> Result<T> {
    let mut tasks = Vec::new();
    let mut files = 0;
    let mut bytes = 0;
    let found = find(&mut |task| {
        files += usize::from(task.file.is_some() || task.item.link.is_some());
        bytes += task.size
            + 1024
            + task
                .item
                .document
                .attributes
                .iter()
                .flat_map(|(name, value)| {
                    value
                        .scalars()
                        .iter()
                        .map(|scalar| 2 * (name.len() + scalar.as_str().len() + 8) as u64)
                })
                .sum::<u64>();
        tasks.push(task);
        if tasks.len() < BATCH_ROWS && files < BATCH_FILES && bytes < BATCH_BYTES {
            return true;
        }
        (files, bytes) = (0, 0);
        batches.blocking_send(std::mem::take(&mut tasks)).is_ok()
    })?;
    // If nobody is left to take it, the run has already failed with its own error.
    let _ = batches.blocking_send(tasks);
    Ok(found)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

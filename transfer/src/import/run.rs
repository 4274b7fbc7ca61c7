//! Runs an import: groups its tasks into batches, sends several at once, and counts their outcomes.

use std::{collections::HashSet, sync::Arc};

use casestore_core::{Batch, Error, ItemOutcome, Result};
use futures::{StreamExt, stream};
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    destination::Destination,
    files::folder_of,
    folder,
    identity::Identity,
    options::Import,
    rejects::Rejects,
    report::{Event, Summary},
    rows::Table,
    send::send_with_retries,
    task::{Emit, Origin, Outcome, Task},
};
use crate::export::MANIFEST;

const CONCURRENT_BATCHES: usize = 8;
/// A batch closes at this many rows, files or bytes of content and metadata.
const BATCH_ROWS: usize = 500;
const BATCH_FILES: usize = 100;
const BATCH_BYTES: u64 = 4 * 1024 * 1024;

impl Import {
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
}

/// The state of one import while it runs.
struct Run<'a> {
    destination: &'a dyn Destination,
    template: Batch,
    summary: Summary,
    rejects: Option<Rejects>,
    /// Documents with a rejected version, whose later ones must wait.
    rejected_histories: HashSet<Identity>,
    report: &'a mut dyn FnMut(Event<'_>),
}

impl Run<'_> {
    /// Runs `produce` on a blocking thread, and sends the tasks that it emits.
    async fn send<T: Send + 'static>(
        &mut self,
        produce: impl FnOnce(Emit<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, mut receiver) = mpsc::channel(2);
        let producer = spawn_blocking(move || in_batches(produce, &sender));
        let destination = self.destination;
        let template = self.template.clone();
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context));
        let mut sent = batches
            .map(|tasks| send_with_retries(destination, &template, tasks))
            .buffered(CONCURRENT_BATCHES);
        while let Some(tasks) = sent.next().await {
            for task in tasks? {
                self.record(task)?;
            }
            (self.report)(Event::Progress(&self.summary));
        }
        producer.await?
    }

    /// Adds a finished task to the summary, and reports it if it needs attention.
    fn record(&mut self, task: Task) -> Result<()> {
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

        let Some(outcome) = &task.outcome else {
            return Err(Error::internal("a row got no answer"));
        };
        let is_later_version =
            matches!(&task.origin, Origin::Row { relation, .. } if relation.round > 0);
        let new_bytes = if task.item.link.is_some() {
            &mut summary.bytes_linked
        } else {
            &mut summary.bytes_stored
        };
        let (count, bytes) = match outcome {
            // A dry run stores no first version, so later ones come back as `Created` too.
            Outcome::Accepted(ItemOutcome::Created) if !is_later_version => {
                (&mut summary.stored, new_bytes)
            }
            Outcome::Accepted(ItemOutcome::Created | ItemOutcome::VersionAdded) => {
                (&mut summary.versions, new_bytes)
            }
            Outcome::Accepted(ItemOutcome::Updated) => {
                (&mut summary.updated, &mut summary.bytes_unchanged)
            }
            Outcome::Accepted(ItemOutcome::Gone) => {
                (&mut summary.gone, &mut summary.bytes_left_out)
            }
            Outcome::Accepted(_) => (&mut summary.unchanged, &mut summary.bytes_unchanged),
            Outcome::Skipped(reason) => {
                (self.report)(Event::Skipped {
                    place: &place(),
                    reason,
                });
                (&mut summary.skipped, &mut summary.bytes_left_out)
            }
            Outcome::Rejected(reason) => {
                (self.report)(Event::Rejected {
                    place: &place(),
                    reason,
                    is_kept: self.rejects.as_ref().is_some_and(Rejects::is_kept),
                });
                if let (Origin::Row { row, relation }, Some(rejects)) =
                    (&task.origin, &mut self.rejects)
                {
                    self.rejected_histories.extend(relation.history);
                    rejects.add(row, relation, reason)?;
                }
                (&mut summary.rejected, &mut summary.bytes_left_out)
            }
        };
        *count += 1;
        *bytes += task.size;
        summary.rows += 1;
        summary.bytes += task.size;
        Ok(())
    }
}

fn in_batches<T>(
    produce: impl FnOnce(Emit<'_>) -> Result<T>,
    batches: &mpsc::Sender<Vec<Task>>,
) -> Result<T> {
    let mut tasks = Vec::new();
    let mut files = 0;
    let mut bytes = 0;
    let produced = produce(&mut |task| {
        files += usize::from(task.file.is_some() || task.item.link.is_some());
        bytes += estimated_bytes(&task);
        tasks.push(task);
        if tasks.len() < BATCH_ROWS && files < BATCH_FILES && bytes < BATCH_BYTES {
            return true;
        }
        files = 0;
        bytes = 0;
        batches.blocking_send(std::mem::take(&mut tasks)).is_ok()
    })?;
    // If nobody is left to take it, the run has already failed with its own error.
    let _ = batches.blocking_send(tasks);
    Ok(produced)
}

/// Roughly what a task adds to a request: its content and its metadata.
fn estimated_bytes(task: &Task) -> u64 {
    let mut bytes = task.size + 1024;
    for (name, value) in task.item.document.attributes.iter() {
        for scalar in value.scalars() {
            bytes += 2 * (name.len() + scalar.as_str().len() + 8) as u64;
        }
    }
    bytes
}

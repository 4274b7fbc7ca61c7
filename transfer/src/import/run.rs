//! Runs an import: groups its tasks into batches, and sends several at once.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use casestore_core::{Batch, CaseIds, Error, Result};
use futures::{StreamExt, stream};
use tokio::{
    sync::{OnceCell, mpsc},
    task::spawn_blocking,
};

use super::{
    destination::Destination,
    files::folder_of,
    folder,
    identity::Identity,
    options::Import,
    rejects::Rejects,
    report::{Event, Summary},
    rows::Table,
    sender::Sender,
    tally::Tally,
    task::{Emit, Task},
};
use crate::{
    export::{CaseExporter, MANIFEST},
    manifest::Known,
};

const CONCURRENT_BATCHES: usize = 8;
/// A batch closes at this many rows, files or bytes of content and metadata.
const BATCH_ROWS: usize = 500;
const BATCH_FILES: usize = 100;
const BATCH_BYTES: u64 = 4 * 1024 * 1024;

type Report<'a> = &'a mut dyn FnMut(Event<'_>);

impl Import {
    /// Runs the import, and calls `report` as it goes.
    ///
    /// A bad row is reported and passed over. A failure that would repeat for every row ends the run.
    pub async fn run(
        &self,
        destination: &dyn Destination,
        mut report: impl FnMut(Event<'_>),
    ) -> Result<Summary> {
        let mut probe = Batch::default();
        probe.dry_run = self.dry_run;
        let case_ids = destination.send(&probe, Vec::new()).await?.case_ids;

        let Some(manifest) = self.manifest_path()? else {
            let mut run = Run::new(self, destination, case_ids, &mut report);
            let import = self.clone();
            run.send(move |emit| folder::walk(&import, emit)).await?;
            return Ok(run.tally.summary);
        };
        let mut table = self.scan(manifest, case_ids).await?;
        let mut cases = None;
        if table.headings.has(Known::Id) {
            cases = self
                .import_exported_cases(&mut table, destination, &mut report)
                .await?;
        }
        let table = Arc::new(table);
        let mut run = Run::new(self, destination, case_ids, &mut report);
        run.tally.rejects = Some(Rejects::new(table.clone()));
        if let Some((summary, started)) = cases {
            run.tally.summary.cases = Some(summary.into());
            run.tally.started_cases = started;
        }
        run.send_table(&table).await?;

        let mut summary = run.tally.finish()?;
        let root = self
            .root
            .as_deref()
            .unwrap_or(folder_of(&table.manifest.path));
        if let Some(file) = &summary.reject_file
            && folder_of(file) != root
            && !self.cases
        {
            summary.root_for_rejects = Some(root.to_owned());
        }
        Ok(summary)
    }

    /// `None` for a folder of files.
    fn manifest_path(&self) -> Result<Option<PathBuf>> {
        let is_of_documents = self.case.is_some()
            || self.link.is_some()
            || self.text_file.is_some()
            || self.move_documents;
        if self.cases && is_of_documents {
            return Err(Error::invalid(
                "--cases takes no --case, --link, --text-file or --move; leave them out",
            ));
        }
        if !self.path.is_dir() {
            return Ok(Some(self.path.clone()));
        }
        let inside = self.path.join(if self.cases {
            CaseExporter::FILE
        } else {
            MANIFEST
        });
        if inside.is_file() {
            return Ok(Some(inside));
        }
        if self.cases || self.governance || self.text_file.is_some() || self.move_documents {
            return Err(Error::invalid(format!(
                "{} is a folder with no manifest, and --cases, --governance, --text-file and --move read a manifest's columns; name one",
                self.path.display()
            )));
        }
        Ok(None)
    }

    async fn scan(&self, manifest: PathBuf, case_ids: CaseIds) -> Result<Table> {
        let import = self.clone();
        spawn_blocking(move || Table::scan(import, manifest, case_ids)).await?
    }

    /// An export's cases come before its documents, so that none is ever without its case's groups. It also
    /// gives the cases that it started, which a dry run of the documents must not count again.
    async fn import_exported_cases(
        &self,
        documents: &mut Table,
        destination: &dyn Destination,
        report: Report<'_>,
    ) -> Result<Option<(Summary, HashSet<Identity>)>> {
        let path = folder_of(&documents.manifest.path).join(CaseExporter::FILE);
        if !path.is_file() {
            return Ok(None);
        }
        if self.case.is_some() {
            let reason = "it is left out, with the groups, holds and retention of its cases, since --case names another";
            report(Event::Warning {
                place: CaseExporter::FILE,
                reason,
            });
            return Ok(None);
        }
        let mut import = Self::new(&path);
        import.cases = true;
        import.dry_run = self.dry_run;
        let table = Arc::new(import.scan(path, documents.case_ids).await?);

        let mut run = Run::new(&import, destination, documents.case_ids, report);
        run.tally.file = Some(CaseExporter::FILE);
        run.send_table(&table).await?;
        documents.rejected_cases = std::mem::take(&mut run.tally.rejected_cases);
        let started = std::mem::take(&mut run.tally.started_cases);
        Ok(Some((run.tally.finish()?, started)))
    }
}

/// The state of one import while it runs.
struct Run<'a> {
    sender: Sender<'a>,
    tally: Tally<'a>,
}

impl<'a> Run<'a> {
    fn new(
        import: &'a Import,
        destination: &'a dyn Destination,
        case_ids: CaseIds,
        report: Report<'a>,
    ) -> Self {
        let mut template = Batch::default();
        template.dry_run = import.dry_run;
        Self {
            sender: Sender {
                destination,
                import,
                case_ids,
                template,
                table: None,
                is_delta: false,
                caught_up: OnceCell::new(),
                lookup_failure: OnceCell::new(),
            },
            tally: Tally::new(import.dry_run, case_ids, report),
        }
    }

    async fn send_table(&mut self, table: &Arc<Table>) -> Result<()> {
        self.tally.summary.columns = table.column_readings();
        for (heading, warning) in table.column_warnings() {
            self.tally
                .warn(&format!("the column {heading:?}"), &warning);
        }
        self.sender.template.columns = table.attribute_names();
        self.sender.table = Some(table.clone());
        if table.headings.has(Known::ExternalId) {
            let known = self.sender.destination.find_external_ids(&[], false).await;
            self.sender.is_delta = !matches!(known, Ok(None));
        } else if table.import.move_documents {
            return Err(table.manifest.invalid(
                "--move finds documents by their external IDs, and it has no such column; name one",
            ));
        }

        let first = table.clone();
        let mut later = self.send(move |emit| first.first_versions(emit)).await?;
        // A document's versions go in rounds, so that they arrive in order however the rows were sorted.
        while later.has_more() {
            let table = table.clone();
            let rejected_histories = self.tally.rejected_histories.clone();
            later = self
                .send(move |emit| table.next_versions(later, &rejected_histories, emit))
                .await?;
        }

        if let Some(error) = self.sender.lookup_failure.get() {
            let warning = format!(
                "they were not all looked for under other cases, which takes the search index: {error}"
            );
            self.tally.warn("the external IDs", &warning);
        }
        Ok(())
    }

    /// Runs `produce` on a blocking thread, and sends the tasks that it emits.
    async fn send<T: Send + 'static>(
        &mut self,
        produce: impl FnOnce(Emit<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, mut receiver) = mpsc::channel(2);
        let producer = spawn_blocking(move || in_batches(produce, &sender));
        let batches = stream::poll_fn(move |context| receiver.poll_recv(context));
        let mut sent = batches
            .map(|tasks| self.sender.send_with_retries(tasks))
            .buffered(CONCURRENT_BATCHES);
        while let Some(tasks) = sent.next().await {
            self.tally.add_batch(tasks?)?;
        }
        producer.await?
    }
}

fn in_batches<T>(
    produce: impl FnOnce(Emit<'_>) -> Result<T>,
    batches: &mpsc::Sender<Vec<Task>>,
) -> Result<T> {
    let mut tasks = Vec::with_capacity(BATCH_ROWS);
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
        let full = std::mem::replace(&mut tasks, Vec::with_capacity(BATCH_ROWS));
        batches.blocking_send(full).is_ok()
    })?;
    // If nobody is left to take it, the run has already failed with its own error.
    let _ = batches.blocking_send(tasks);
    Ok(produced)
}

/// Roughly what a task adds to a request: its content and its metadata.
fn estimated_bytes(task: &Task) -> u64 {
    let (attributes, holds) = match (&task.case, &task.item.governance) {
        (Some(case), _) => (&case.attributes, &case.holds[..]),
        (None, Some(governance)) => (&task.item.document.attributes, &governance.holds[..]),
        (None, None) => (&task.item.document.attributes, &[][..]),
    };
    let mut bytes = 1024;
    for (name, value) in attributes {
        for scalar in value.scalars() {
            bytes += 2 * (name.len() + scalar.as_str().len() + 8);
        }
    }
    bytes += holds
        .iter()
        .map(|hold| 2 * hold.reason.len() + 256)
        .sum::<usize>();
    task.size + bytes as u64
}

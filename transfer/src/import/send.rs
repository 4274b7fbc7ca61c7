//! Sends one batch: asks what the repository already has, and then sends the rest.

use std::{
    fs::File,
    io::{self, Read},
    time::Duration,
};

use casestore_core::{CaseBatch, Error, ErrorKind, ItemOutcome, ItemResult, Result};
use tokio::task::spawn_blocking;

use super::{
    destination::Payload,
    sender::{Sender, one_each},
    task::{Task, pending},
};
use crate::backup::sha256_of;

/// Waits of 1, 2, 4 and 8 seconds outlast a restart or a burst of throttling.
const RETRIES: u32 = 4;
/// A smaller file is read in one go.
const SMALL_BYTES: u64 = 512 * 1024;

impl Sender<'_> {
    pub async fn send_with_retries(&self, mut tasks: Vec<Task>) -> Result<Vec<Task>> {
        let mut retries = 0;
        loop {
            match self.attempt(&mut tasks).await {
                Ok(()) => return Ok(tasks),
                Err(error) if error.kind() == ErrorKind::Unavailable && retries < RETRIES => {
                    tokio::time::sleep(Duration::from_secs(1 << retries)).await
                }
                Err(error) => {
                    return Err(Error::new(
                        error.kind(),
                        format!("{error}. The same command carries the import on"),
                    ));
                }
            }
            retries += 1;
        }
    }

    /// Each step does only what an earlier attempt has left.
    async fn attempt(&self, tasks: &mut Vec<Task>) -> Result<()> {
        if self.table.as_ref().is_some_and(|table| table.import.cases) {
            return self.send_cases(tasks).await;
        }
        self.keep_former_ids(tasks).await?;
        self.look_elsewhere(tasks).await?;
        self.send_documents(tasks).await?;
        self.send_texts(tasks).await
    }

    async fn send_cases(&self, tasks: &mut [Task]) -> Result<()> {
        let mut batch = CaseBatch::default();
        batch.dry_run = self.template.dry_run;
        batch.columns.clone_from(&self.template.columns);
        batch.items = pending(tasks)
            .filter_map(|task| task.case.as_deref().cloned())
            .collect();
        let results = self.destination.send_cases(&batch).await?;
        settle(tasks, one_each(results, batch.items.len())?)
    }

    async fn send_documents(&self, tasks: &mut Vec<Task>) -> Result<()> {
        // Asking first keeps a resumed import from sending every file again.
        let with_files = tasks
            .iter()
            .filter(|task| task.outcome.is_none() && task.file.is_some());
        let known = self.probe(with_files.map(|task| &task.item)).await?;

        // Reading and hashing files blocks, so the tasks move to another thread and back.
        let mut batch = self.template.clone();
        let mut taken = std::mem::take(tasks);
        let prepare = move || {
            let mut files = Vec::new();
            for (task, known) in pending(&mut taken)
                .filter(|task| task.file.is_some())
                .zip(known)
            {
                match payload(task, &known, batch.dry_run) {
                    Ok(payload) => files.extend(payload),
                    Err(cause) => task.reject(format_args!("cannot read the file: {cause}")),
                }
            }
            batch.items.reserve(taken.len());
            batch
                .items
                .extend(pending(&mut taken).map(|task| std::mem::take(&mut task.item)));
            (taken, batch, files)
        };
        let (taken, batch, files) = spawn_blocking(prepare).await?;
        *tasks = taken;

        let results = self.send_batch(&batch, files).await;
        // The items go back to their tasks even after an error, for the next attempt.
        for (task, item) in pending(tasks).zip(batch.items) {
            task.item = item;
        }
        settle(tasks, results?)
    }
}

/// Gives each pending task its result. It fails if any is to be sent again.
fn settle(tasks: &mut [Task], results: Vec<ItemResult>) -> Result<()> {
    let mut outcome = Ok(());
    for (task, result) in pending(tasks).zip(results) {
        outcome = task.settle(result).and(outcome);
    }
    outcome
}

/// The file to send, unless its hash will do.
fn payload(task: &mut Task, known: &ItemResult, dry_run: bool) -> io::Result<Option<Payload>> {
    let Some(path) = &task.file else {
        return Ok(None);
    };
    let mut file = File::open(path)?;
    if known.outcome != ItemOutcome::Created || (dry_run && task.item.sha256.is_some()) {
        let sha256 = sha256_of(File::open(path)?)?;
        if let Some(expected) = &task.item.sha256
            && !expected.eq_ignore_ascii_case(&sha256)
        {
            task.reject(format!(
                "the file's SHA-256 is {sha256}, not {expected}; copy the file again, or correct the hash"
            ));
            return Ok(None);
        }
        task.item.sha256 = Some(sha256);
    }

    task.item.file = !dry_run && (known.sha256.is_none() || known.sha256 != task.item.sha256);
    if !task.item.file {
        return Ok(None);
    }
    if task.size >= SMALL_BYTES {
        return Ok(Some(Payload::File(file)));
    }
    let mut bytes = Vec::with_capacity(task.size as usize + 1);
    file.read_to_end(&mut bytes)?;
    Ok(Some(Payload::Bytes(bytes)))
}

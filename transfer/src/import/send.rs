//! Sends one batch: asks what the repository already has, and then sends the rest.

use std::{
    fs::File,
    io::{self, Read},
    time::Duration,
};

use casestore_core::{Batch, Error, ErrorKind, ItemOutcome, ItemResult, Result};
use tokio::task::spawn_blocking;

use super::{
    destination::{Destination, Payload},
    task::{Outcome, Task},
};
use crate::backup::sha256_of;

/// Waits of 1, 2, 4 and 8 seconds outlast a restart or a burst of throttling.
const RETRIES: u32 = 4;
/// A smaller file is read in one go.
const SMALL_BYTES: u64 = 512 * 1024;

pub(super) async fn send_with_retries(
    destination: &dyn Destination,
    template: &Batch,
    mut tasks: Vec<Task>,
) -> Result<Vec<Task>> {
    let mut retries = 0;
    loop {
        match attempt(destination, template, &mut tasks).await {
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

fn pending(tasks: &mut [Task]) -> impl Iterator<Item = &mut Task> {
    tasks.iter_mut().filter(|task| task.outcome.is_none())
}

async fn send_batch(
    destination: &dyn Destination,
    batch: &Batch,
    files: Vec<Payload>,
) -> Result<Vec<ItemResult>> {
    if batch.items.is_empty() {
        return Ok(Vec::new());
    }
    let results = destination.send(batch, files).await?.results;
    if results.len() != batch.items.len() {
        return Err(Error::internal("the server did not answer for every item"));
    }
    Ok(results)
}

async fn attempt(
    destination: &dyn Destination,
    template: &Batch,
    tasks: &mut Vec<Task>,
) -> Result<()> {
    // Asking first keeps a resumed import from sending every file again.
    let mut probe = template.clone();
    probe.dry_run = true;
    for task in pending(tasks) {
        task.item.file = false;
        if task.file.is_some() {
            let mut item = task.item.clone();
            item.sha256 = None;
            probe.items.push(item);
        }
    }
    let known = send_batch(destination, &probe, Vec::new()).await?;

    // Reading and hashing files blocks, so the tasks move to another thread and back.
    let mut batch = template.clone();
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
        batch.items = pending(&mut taken)
            .map(|task| std::mem::take(&mut task.item))
            .collect();
        (taken, batch, files)
    };
    let (taken, batch, files) = spawn_blocking(prepare).await?;
    *tasks = taken;

    let results = send_batch(destination, &batch, files).await;
    // The items go back to their tasks even after an error, for the next attempt.
    for (task, item) in pending(tasks).zip(batch.items) {
        task.item = item;
    }

    let mut failure = None;
    for (task, result) in pending(tasks).zip(results?) {
        task.size = result.size.unwrap_or(task.size);
        task.warning = result.warning;
        match result.outcome {
            ItemOutcome::Failed => failure = result.problem.map(Error::unavailable),
            ItemOutcome::Refused => task.reject(result.problem.unwrap_or_default()),
            outcome => task.outcome = Some(Outcome::Accepted(outcome)),
        }
    }
    failure.map_or(Ok(()), Err)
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

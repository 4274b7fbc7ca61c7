//! One batch, from asking what the repository already has to a verdict on each task.

use std::{
    fs::File,
    io::{self, Read},
    time::Duration,
};

use casestore_core::{Batch, Error, ErrorKind, ItemOutcome, ItemResult, Result};
use tokio::task::spawn_blocking;

use super::{Destination, Payload, Task, Verdict};
use crate::backup::sha256_of;

/// Waits of 1, 2, 4 and 8 seconds outlast a restart or a burst of throttling.
const RETRIES: u32 = 4;
/// A smaller file is read in one go.
const SMALL_BYTES: u64 = 512 * 1024;

pub(super) async fn settle(
    destination: &dyn Destination,
    blank: &Batch,
    mut tasks: Vec<Task>,
) -> Result<Vec<Task>> {
    let mut retries = 0;
    loop {
        match attempt(destination, blank, &mut tasks).await {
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

fn open_tasks(tasks: &mut [Task]) -> impl Iterator<Item = &mut Task> {
    tasks.iter_mut().filter(|task| task.verdict.is_none())
}

async fn ask(
    destination: &dyn Destination,
    batch: &Batch,
    files: Vec<Payload>,
) -> Result<Vec<ItemResult>> {
    let results = if batch.items.is_empty() {
        Vec::new()
    } else {
        destination.send(batch, files).await?.results
    };
    (results.len() == batch.items.len())
        .then_some(results)
        .ok_or_else(|| Error::internal("the server did not answer for every item"))
}

async fn attempt(
    destination: &dyn Destination,
    blank: &Batch,
    tasks: &mut Vec<Task>,
) -> Result<()> {
    // Asking first keeps a resumed import from sending every file again.
    let mut probe = blank.clone();
    open_tasks(tasks).for_each(|task| task.item.file = false);
    (probe.dry_run, probe.items) = (
        true,
        open_tasks(tasks)
            .filter(|task| task.file.is_some())
            .map(|task| task.item.clone())
            .collect(),
    );
    probe.items.iter_mut().for_each(|item| item.sha256 = None);
    let known = ask(destination, &probe, Vec::new()).await?;
    let mut batch = blank.clone();
    let mut taken = std::mem::take(tasks);
    let prepare = move || {
        let mut files = Vec::new();
        for (task, known) in open_tasks(&mut taken)
            .filter(|task| task.file.is_some())
            .zip(known)
        {
            match payload(task, &known, batch.dry_run) {
                Ok(payload) => files.extend(payload),
                Err(cause) => task.reject(format_args!("cannot read the file: {cause}")),
            }
        }
        batch.items = open_tasks(&mut taken)
            .map(|task| std::mem::take(&mut task.item))
            .collect();
        (taken, batch, files)
    };
    let (taken, batch, files) = spawn_blocking(prepare).await?;
    *tasks = taken;
    let results = ask(destination, &batch, files).await;
    let mut failure = None;
    open_tasks(tasks)
        .zip(batch.items)
        .for_each(|(task, item)| task.item = item);
    for (task, result) in open_tasks(tasks).zip(results?) {
        task.size = result.size.unwrap_or(task.size);
        task.warning = result.warning;
        match result.outcome {
            ItemOutcome::Failed => failure = result.problem.map(Error::unavailable),
            ItemOutcome::Refused => task.reject(result.problem.unwrap_or_default()),
            outcome => task.verdict = Some(Verdict::Taken(outcome)),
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
    if known.outcome != ItemOutcome::Created || dry_run && task.item.sha256.is_some() {
        let sha256 = sha256_of(File::open(path)?)?;
        if let Some(expected) = task
            .item
            .sha256
            .as_ref()
            .filter(|expected| !expected.eq_ignore_ascii_case(&sha256))
        {
            task.reject(format!(
                "the file's SHA-256 is {sha256}, not {expected}; copy the file again, or correct the hash"
            ));
            return Ok(None);
        }
        task.item.sha256 = Some(sha256);
    }
    task.item.file = !dry_run && (known.sha256.is_none() || known.sha256 != task.item.sha256);
    Ok(match task.size {
        _ if !task.item.file => None,
        ..SMALL_BYTES => {
            let mut bytes = Vec::with_capacity(task.size as usize + 1);
            Some(
                file.read_to_end(&mut bytes)
                    .map(|_| Payload::Bytes(bytes))?,
            )
        }
        _ => Some(Payload::File(file)),
    })
}

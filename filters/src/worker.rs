//! The child process: it reads jobs from standard input, each a line and then its files, and answers each with a line and
//! any file that it has made.

use std::{
    fs::File,
    io::{self, BufRead, Read, Seek, Write},
    sync::mpsc,
};

use rustix::process::{self, Resource, Rlimit, Signal};
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::{
    Settings, formats,
    job::{Job, PageJob, Request, Setup},
    pages::{Failure, Reply},
    scratch,
};

/// Parsers recurse as deep as their input nests.
const STACK_BYTES: usize = 32 * 1024 * 1024;
const NICENESS: i32 = 10;

/// A request whose files have arrived.
enum Work {
    Text(Job, File),
    /// Other programs open these, so they have names.
    Pages(PageJob, Vec<NamedTempFile>),
}

/// The whole of a worker's `main`. The first line of its input holds its settings.
pub fn run_worker() -> io::Result<()> {
    let mut input = io::stdin().lock();
    let first_line = (&mut input).lines().next().transpose()?;
    let Setup {
        settings,
        sandbox,
        is_background,
    } = serde_json::from_str(&first_line.unwrap_or_default())?;
    apply_limits(&settings)?;
    if is_background {
        process::nice(NICENESS)?;
    }
    // Before any other thread starts, since only new ones inherit it. `Filters::sandbox_gaps` reports what it leaves open.
    if let Some(sandbox) = sandbox {
        sandbox.enter(&std::env::temp_dir());
    }

    let (jobs, queue) = mpsc::channel::<Work>();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            for work in queue {
                if answer(work, &settings).is_err() {
                    break;
                }
            }
        })?;
    let result = receive(&mut input, &jobs);

    // The server is gone. Nothing that this process started or wrote may outlive it, hung or not.
    scratch::remove_own();
    if process::getpgrp() == process::getpid() {
        let signal = if result.is_ok() {
            Signal::KILL
        } else {
            Signal::TERM
        };
        process::kill_current_process_group(signal)?;
    }
    result
}

fn answer(work: Work, settings: &Settings) -> io::Result<()> {
    match work {
        Work::Text(job, file) => reply(&formats::extract(&job, file, settings), &[]),
        Work::Pages(job, files) => {
            let outcome = formats::perform(&job, &files, settings);
            // Before the answer, so that no copy outlives a purge that follows it.
            drop(files);
            match outcome {
                Ok((bytes, report)) => {
                    let size = bytes.len() as u64;
                    reply(&Ok::<_, Failure>(Reply { size, report }), &bytes)
                }
                Err(failure) => reply(&Err::<Reply, _>(failure), &[]),
            }
        }
    }
}

fn reply(line: &impl Serialize, file: &[u8]) -> io::Result<()> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, line)?;
    writeln!(output)?;
    output.write_all(file)?;
    output.flush()
}

/// Ends when the input does. A failure here is the machine's, such as a full disk, and not the file's.
fn receive(input: &mut impl BufRead, jobs: &mpsc::Sender<Work>) -> io::Result<()> {
    while let Some(line) = input.lines().next() {
        let request: Request = serde_json::from_str(&line?)?;
        let work = match request {
            Request::Text(job) => {
                let mut file = tempfile::tempfile()?;
                if !receive_file(input, job.size, &mut file)? {
                    break;
                }
                Work::Text(job, file)
            }
            Request::Pages(job) => {
                let mut files = Vec::new();
                for (_, size) in &job.files {
                    let mut file = NamedTempFile::new()?;
                    if !receive_file(input, *size, file.as_file_mut())? {
                        return Ok(());
                    }
                    files.push(file);
                }
                Work::Pages(job, files)
            }
        };
        jobs.send(work).map_err(io::Error::other)?;
    }
    Ok(())
}

/// Says whether all of it came.
fn receive_file(input: &mut impl BufRead, size: u64, file: &mut File) -> io::Result<bool> {
    let received = io::copy(&mut input.take(size), file)?;
    file.rewind()?;
    Ok(received == size)
}

/// Programs that the worker starts inherit all of this.
fn apply_limits(settings: &Settings) -> io::Result<()> {
    let limits = [
        (Resource::Data, u64::from(settings.memory_mb) << 20),
        (Resource::Fsize, settings.max_file_bytes().max(1 << 30)),
        (Resource::Core, 0),
    ];
    for (resource, wanted) in limits {
        let allowed = process::getrlimit(resource).maximum.unwrap_or(u64::MAX);
        let limit = Some(wanted.min(allowed));
        process::setrlimit(
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        )?;
    }
    Ok(())
}

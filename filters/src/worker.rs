//! The child process: it reads jobs from standard input, each a line and then its file, and answers each with one line.

use std::{
    fs::File,
    io::{self, BufRead, Read, Seek, Write},
    sync::mpsc,
};

use rustix::process::{self, Resource, Rlimit, Signal};

use crate::{
    Extraction, Settings, formats,
    job::{Job, Setup},
    scratch,
};

/// Parsers recurse as deep as their input nests.
const STACK_BYTES: usize = 32 * 1024 * 1024;
const NICENESS: i32 = 10;

/// The whole of a worker's `main`. The first line of its input holds its settings.
pub fn run_worker() -> io::Result<()> {
    let mut input = io::stdin().lock();
    let first_line = (&mut input).lines().next().transpose()?;
    let Setup { settings, sandbox } = serde_json::from_str(&first_line.unwrap_or_default())?;
    apply_limits(&settings)?;
    // Before any other thread starts, since only new ones inherit it. `Filters::sandbox_gaps` reports what it leaves open.
    if let Some(sandbox) = sandbox {
        sandbox.enter(&std::env::temp_dir());
    }

    let (jobs, queue) = mpsc::channel::<(Job, File)>();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            for (job, file) in queue {
                let extraction = formats::extract(&job, file, &settings);
                if reply(&extraction).is_err() {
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

fn reply(extraction: &Extraction) -> io::Result<()> {
    let mut output = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, extraction)?;
    writeln!(output)?;
    output.flush()
}

/// Ends when the input does. A failure here is the machine's, such as a full disk, and not the file's.
fn receive(input: &mut impl BufRead, jobs: &mpsc::Sender<(Job, File)>) -> io::Result<()> {
    while let Some(line) = input.lines().next() {
        let job: Job = serde_json::from_str(&line?)?;
        let mut file = tempfile::tempfile()?;
        if io::copy(&mut input.take(job.size), &mut file)? < job.size {
            break;
        }
        file.rewind()?;
        jobs.send((job, file)).map_err(io::Error::other)?;
    }
    Ok(())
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
    process::nice(NICENESS)?;
    Ok(())
}

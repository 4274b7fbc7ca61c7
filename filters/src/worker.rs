//! The child process: it reads jobs from standard input, each a line and then its file, and answers each with one line.

use std::{
    fs::File,
    io::{self, BufRead, Read, Seek, Write},
    sync::mpsc,
};

use rustix::process::{self, Resource, Rlimit, Signal};
use serde::{Deserialize, Serialize};

use crate::{Settings, formats, scratch};

/// Parsers recurse as deep as their input nests.
const STACK_BYTES: usize = 32 * 1024 * 1024;
const NICENESS: i32 = 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub size: u64,
    pub name: String,
    pub media_type: String,
    pub with_ocr: bool,
    /// The operator's filter for this file, if there is one.
    pub command: Option<Vec<String>>,
}

/// The whole of a worker's `main`. The first line of its input holds its settings.
pub fn run_worker() -> io::Result<()> {
    let mut input = io::stdin().lock();
    let settings: Settings =
        serde_json::from_str(&(&mut input).lines().next().transpose()?.unwrap_or_default())?;
    confine(&settings)?;
    let (jobs, queue) = mpsc::channel::<(Job, File)>();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            for (job, file) in queue {
                let mut output = io::BufWriter::new(io::stdout().lock());
                let written =
                    serde_json::to_writer(&mut output, &formats::extract(&job, file, &settings))
                        .map_err(io::Error::from);
                if written
                    .and_then(|()| writeln!(output))
                    .and_then(|()| output.flush())
                    .is_err()
                {
                    break;
                }
            }
        })?;
    let ending = receive(&mut input, &jobs);
    // The server is gone. Nothing that this process started or wrote may outlive it, hung or not.
    scratch::remove_own();
    if process::getpgrp() == process::getpid() {
        process::kill_current_process_group(if ending.is_ok() {
            Signal::KILL
        } else {
            Signal::TERM
        })?;
    }
    ending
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
fn confine(settings: &Settings) -> io::Result<()> {
    let limits = [
        (Resource::Data, u64::from(settings.memory_mb) << 20),
        (Resource::Fsize, settings.max_file_bytes().max(1 << 30)),
        (Resource::Core, 0),
    ];
    for (resource, most) in limits {
        let most = Some(
            process::getrlimit(resource)
                .maximum
                .map_or(most, |allowed| allowed.min(most)),
        );
        process::setrlimit(
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        )?;
    }
    process::nice(NICENESS)?;
    Ok(())
}

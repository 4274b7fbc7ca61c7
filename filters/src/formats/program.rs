//! Running another program on a file. It inherits the worker's limits, and is killed with it.

use std::{
    io::{Read, Seek},
    process::{Command, Stdio},
};

use tempfile::NamedTempFile;

use super::{outcome::Stop, sink::Sink};
use crate::programs::Program;

const STDERR_TAIL_BYTES: u64 = 400;
const WHOLE_OUTPUT_BYTES: usize = 256 << 20;

/// The command that starts an optional program, whose use the text will record.
pub(super) fn command(program: &'static Program, sink: &mut Sink<'_>) -> Result<Command, Stop> {
    let command = installed(program)?;
    sink.report.programs.insert(program.label(sink.settings));
    Ok(command)
}

/// The command that starts an optional program, with nothing on its standard input.
pub(super) fn installed(program: &'static Program) -> Result<Command, Stop> {
    if !program.is_installed() {
        return Err(Stop::Lacks(program));
    }
    let mut command = Command::new(program.name);
    command.stdin(Stdio::null());
    Ok(command)
}

/// A copy for a program to open, in the worker's scratch folder.
pub(super) fn as_file(mut content: impl Read) -> Result<NamedTempFile, Stop> {
    let mut file = NamedTempFile::new()?;
    std::io::copy(&mut content, &mut file)?;
    Ok(file)
}

pub(super) struct Finished {
    pub output: Vec<u8>,
    /// The end of its standard error.
    pub complaints: String,
}

pub(super) fn output(command: &mut Command, max_bytes: usize) -> Result<Vec<u8>, Stop> {
    Ok(run(command, max_bytes)?.output)
}

/// For output that is of no use in part.
pub(super) fn whole_output(command: &mut Command) -> Result<Vec<u8>, Stop> {
    let output = output(command, WHOLE_OUTPUT_BYTES)?;
    if output.len() >= WHOLE_OUTPUT_BYTES {
        return Err(Stop::failed("it is too large"));
    }
    Ok(output)
}

/// A program that writes more than `max_bytes` bytes is stopped, and that much is kept.
pub(super) fn run(command: &mut Command, max_bytes: usize) -> Result<Finished, Stop> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut stderr = tempfile::tempfile()?;
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(stderr.try_clone()?)
        .spawn()
        .map_err(|cause| Stop::Failed(format!("cannot start {program}: {cause}")))?;

    let mut output = Vec::new();
    let read = match &mut child.stdout {
        Some(pipe) => pipe.take(max_bytes as u64).read_to_end(&mut output),
        None => Ok(0),
    };
    let hit_limit = output.len() >= max_bytes;
    if hit_limit || read.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;

    let mut tail = Vec::new();
    let tail_start = stderr.metadata()?.len().saturating_sub(STDERR_TAIL_BYTES);
    stderr.seek(std::io::SeekFrom::Start(tail_start))?;
    stderr.take(STDERR_TAIL_BYTES).read_to_end(&mut tail)?;
    let complaints = String::from_utf8_lossy(&tail).trim().to_owned();
    if read.is_ok() && (status.success() || hit_limit) {
        return Ok(Finished { output, complaints });
    }
    let reason = format!("{program} failed ({status}) {complaints}");
    Err(Stop::Failed(reason.trim_end().to_owned()))
}

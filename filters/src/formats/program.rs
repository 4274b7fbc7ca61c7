//! Running another program on a file. The worker's limits, and its death, reach that program too.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    process::{Command, Stdio},
};

use super::Stop;

const COMPLAINT_BYTES: u64 = 400;

pub(crate) fn is_installed(program: &str) -> bool {
    std::env::var_os("PATH").is_some_and(|path| {
        std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
    })
}

/// It has no name, so it goes with the processes that have it open.
pub(super) fn as_file(bytes: &[u8]) -> Result<File, Stop> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    Ok(file)
}

/// The whole file, as a program's standard input.
pub(super) fn as_input(file: &File) -> Result<File, Stop> {
    let mut input = file.try_clone()?;
    input.rewind()?;
    Ok(input)
}

/// The program's output. One that writes more than `most` bytes is stopped, and that much is kept.
pub(super) fn output(command: &mut Command, most: usize) -> Result<Vec<u8>, Stop> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut complaints = tempfile::tempfile()?;
    let started = command
        .stdout(Stdio::piped())
        .stderr(complaints.try_clone()?)
        .spawn();
    let mut child =
        started.map_err(|cause| Stop::Failed(format!("cannot start {program}: {cause}")))?;
    let mut output = Vec::new();
    let read = child
        .stdout
        .as_mut()
        .map(|pipe| pipe.take(most as u64).read_to_end(&mut output))
        .transpose();
    let is_flood = output.len() >= most;
    if is_flood || read.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    if read.is_ok() && (status.success() || is_flood) {
        return Ok(output);
    }
    let mut last_words = Vec::new();
    complaints.seek(std::io::SeekFrom::Start(
        complaints.metadata()?.len().saturating_sub(COMPLAINT_BYTES),
    ))?;
    complaints
        .take(COMPLAINT_BYTES)
        .read_to_end(&mut last_words)?;
    Err(Stop::Failed(
        format!(
            "{program} failed ({status}) {}",
            String::from_utf8_lossy(&last_words)
        )
        .trim_end()
        .to_owned(),
    ))
}

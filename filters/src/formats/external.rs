//! An operator's own filter.

use std::{fs::File, io::Seek, process::Command};

use tempfile::NamedTempFile;

use super::{
    outcome::{Outcome, Stop},
    plain, program,
    sink::Sink,
};

pub(super) fn read(command: &[String], mut file: File, sink: &mut Sink<'_>) -> Outcome {
    let (name, arguments) = command
        .split_first()
        .ok_or_else(|| Stop::Failed("the filter names no program".to_owned()))?;
    sink.report.filters.insert("external");
    let file_name = name.rsplit('/').next().unwrap_or(name);
    sink.report.programs.insert(format!("external:{file_name}"));
    // Only a program that asks for a path gets a copy that has one.
    let mut copy = NamedTempFile::with_prefix("casestore-")?;
    if arguments.iter().any(|argument| argument == "{}") {
        std::io::copy(&mut file, &mut copy)?;
        file.rewind()?;
    }
    let arguments = arguments.iter().map(|argument| {
        if argument == "{}" {
            copy.path().as_os_str()
        } else {
            argument.as_ref()
        }
    });
    let max_bytes = 2 * sink.settings.max_text_bytes();
    let output = program::output(Command::new(name).args(arguments).stdin(file), max_bytes)?;
    sink.pages(&plain::decode(&output))?;
    if output.len() < max_bytes {
        Ok(())
    } else {
        Err(Stop::Limit(format!(
            "{name} wrote more than filters.max_text_mb allows"
        )))
    }
}

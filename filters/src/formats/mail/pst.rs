//! Outlook's PST and OST, which `readpst` turns into one mbox for each folder.

use std::{fs::File, process::Stdio};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{
    formats::{
        binary::Source,
        outcome::{Outcome, Stop},
        program,
        sink::Sink,
    },
    programs::READPST,
};

const LOG_BYTES: usize = 16 << 20;

pub(in crate::formats) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut command = program::command(&READPST, sink)?;
    let original = program::as_file(file)?;
    let folders = TempDir::new()?;
    // In UTF-8, with Deleted Items, in one process, as a tree of folders.
    command
        .args(["-8", "-D", "-j", "0", "-r", "-o"])
        .args([folders.path(), original.path()])
        .stdin(Stdio::null());
    match program::output(&mut command, LOG_BYTES) {
        Ok(log) => note_skipped_items(&String::from_utf8_lossy(&log), sink)?,
        // What it wrote before it failed can still be read.
        Err(stop) => sink.omit(stop),
    }
    drop(original);

    for entry in WalkDir::new(folders.path()).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        // The first folder is named after the copy.
        let folder = entry.path().strip_prefix(folders.path())?.parent();
        let names = folder.into_iter().flatten().skip(1);
        let names: Vec<_> = names.map(|name| name.to_string_lossy()).collect();
        let name = if names.is_empty() {
            "the top folder".to_owned()
        } else {
            names.join("/")
        };
        sink.expand(entry.metadata()?.len())?;
        sink.member(&name, |sink| {
            sink.read_file(&mut File::open(entry.path())?, "", "")
        })?;
    }
    Ok(())
}

/// Its log has a line for each folder: `"Inbox" - 7 items done, 1 items skipped.`
fn note_skipped_items(log: &str, sink: &mut Sink<'_>) -> Outcome {
    for line in log.lines() {
        let Some((folder, counts)) = line.rsplit_once(" - ") else {
            continue;
        };
        if let Some((_, skipped)) = counts.split_once(" items done, ")
            && let Some(count) = skipped.strip_suffix(" items skipped.")
            && count != "0"
        {
            let reason = format!("readpst skipped {count} of its items");
            sink.part(folder.trim().trim_matches('"'), |_| {
                Err(Stop::Failed(reason))
            })?;
        }
    }
    Ok(())
}

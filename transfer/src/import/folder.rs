//! A folder as a source of documents: each sub-folder is a case.

use std::path::Path;

use casestore_core::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::{
    files::composed,
    options::Import,
    task::{Emit, Origin, Outcome, Task},
};

/// Files that an operating system or an open editor leaves about.
fn is_junk(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.to_lowercase().as_str())
}

pub(super) fn walk(import: &Import, emit: Emit<'_>) -> Result<()> {
    let task_at = |path: &Path| {
        Task::new(Origin::File(
            path.strip_prefix(&import.path)
                .unwrap_or(path)
                .display()
                .to_string(),
        ))
    };
    let mut entries = WalkDir::new(&import.path).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let task = match entry {
            Err(cause) => {
                let mut task = task_at(cause.path().unwrap_or(&import.path));
                task.reject(format_args!("cannot read it: {cause}"));
                task
            }
            Ok(entry) => {
                let mut task = task_at(entry.path());
                let is_folder = entry.file_type().is_dir();
                if let Some(reason) = reason_to_skip(import, &entry) {
                    if is_folder {
                        entries.skip_current_dir();
                    } else {
                        task.size = entry.metadata().map_or(0, |metadata| metadata.len());
                    }
                    task.outcome = Some(Outcome::Skipped(reason));
                } else if is_folder {
                    continue;
                } else if let Err(error) = describe(import, &entry, &mut task) {
                    task.reject(error);
                }
                task
            }
        };
        if !emit(task) {
            break;
        }
    }
    Ok(())
}

fn reason_to_skip(import: &Import, entry: &DirEntry) -> Option<&'static str> {
    let kind = entry.file_type();
    if is_junk(&entry.file_name().to_string_lossy()) {
        Some("it is a hidden or system file")
    } else if kind.is_symlink() {
        Some("it is a link")
    } else if kind.is_dir() {
        None
    } else if !kind.is_file() {
        Some("it is not a regular file")
    } else if entry.depth() == 1 && import.case.is_none() {
        Some("it is in no case's folder; --case puts a whole folder in one case")
    } else {
        None
    }
}

fn describe(import: &Import, entry: &DirEntry, task: &mut Task) -> Result<()> {
    let metadata = entry
        .metadata()
        .map_err(|cause| Error::io("cannot read it", &cause.into()))?;
    task.size = metadata.len();
    let relative = entry
        .path()
        .strip_prefix(&import.path)
        .ok()
        .and_then(Path::to_str);
    let relative = relative.ok_or_else(|| Error::invalid("its name is not UTF-8; rename it"))?;
    let (case, inside) = match &import.case {
        Some(case) => (case.as_str(), relative),
        None => relative.split_once('/').unwrap_or_default(),
    };
    let inside = composed(inside);
    let (folder, name) = inside.rsplit_once('/').unwrap_or(("", &inside));

    let item = &mut task.item;
    item.case = case.to_owned();
    item.document.name = Some(name.to_owned());
    item.document.folder = Some(folder.to_owned());
    item.document.import_key = Some(inside);
    item.document.attributes = import.attributes.clone();
    item.file_time = metadata
        .modified()
        .ok()
        .and_then(|time| time.try_into().ok());
    item.link = import.linked(relative);
    task.file = item.link.is_none().then(|| entry.path().to_owned());
    Ok(())
}

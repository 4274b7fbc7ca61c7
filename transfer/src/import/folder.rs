//! A folder as a source of documents: each sub-folder is a case.

use std::path::Path;

use casestore_core::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::{Import, Offer, Origin, Task, Verdict, files::composed};

/// Files that an operating system or an open editor leaves about.
fn is_litter(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.to_lowercase().as_str())
}

pub(super) fn walk(import: &Import, offer: Offer<'_>) -> Result<()> {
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
        let mut task = task_at(
            entry
                .as_ref()
                .map_or_else(|cause| cause.path().unwrap_or(&import.path), DirEntry::path),
        );
        match entry
            .as_ref()
            .map(|entry| (entry, reason_to_skip(import, entry)))
        {
            Err(cause) => task.reject(format_args!("cannot read it: {cause}")),
            Ok((entry, Some(reason))) => {
                match entry.file_type().is_dir() {
                    true => entries.skip_current_dir(),
                    false => task.size = entry.metadata().map_or(0, |metadata| metadata.len()),
                }
                task.verdict = Some(Verdict::Skipped(reason));
            }
            Ok((entry, None)) if entry.file_type().is_dir() => continue,
            Ok((entry, None)) => {
                describe(import, entry, &mut task).unwrap_or_else(|error| task.reject(error))
            }
        }
        if !offer(task) {
            break;
        }
    }
    Ok(())
}

fn reason_to_skip(import: &Import, entry: &DirEntry) -> Option<&'static str> {
    match entry.file_type() {
        _ if is_litter(&entry.file_name().to_string_lossy()) => {
            Some("it is a hidden or system file")
        }
        kind if kind.is_symlink() => Some("it is a link"),
        kind if kind.is_dir() => None,
        kind if !kind.is_file() => Some("it is not a regular file"),
        _ if entry.depth() == 1 && import.case.is_none() => {
            Some("it is in no case's folder; --case puts a whole folder in one case")
        }
        _ => None,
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
    let item = &mut task.item;
    let inside = composed(inside);
    let (folder, name) = inside.rsplit_once('/').unwrap_or(("", &inside));
    (item.case, item.document.name, item.document.folder) = (
        case.to_owned(),
        Some(name.to_owned()),
        Some(folder.to_owned()),
    );
    (item.document.import_key, item.document.attributes) =
        (Some(inside), import.attributes.clone());
    (item.file_time, item.link) = (
        metadata
            .modified()
            .ok()
            .and_then(|time| time.try_into().ok()),
        import.linked(relative),
    );
    task.file = item.link.is_none().then(|| entry.path().to_owned());
    Ok(())
}

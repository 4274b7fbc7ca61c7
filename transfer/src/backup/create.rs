//! Making a backup, or bringing one up to date.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{BufWriter, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use casestore_core::{DumpLine, Error, ErrorKind, Result, content::stream_of};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use walkdir::WalkDir;

use super::{
    BackupSummary, CONCURRENCY, CONTENT, DESCRIPTION, Description, FORMAT, HashedFile, Object,
    Vault, io_error, read_json_lines, safe_join, save, sha256_of,
};

/// Holds the ID of the repository whose backup this is, and is locked while one runs.
const OWNER: &str = "repository";
const ATTEMPTS: usize = 5;

/// Backs a repository up to `folder`, copying only the objects that the folder lacks.
///
/// Whatever happens, the backup that the folder held stays whole until the new one is.
pub async fn back_up(
    vault: &dyn Vault,
    folder: &Path,
    mut progress: impl FnMut(&BackupSummary),
) -> Result<BackupSummary> {
    let owner = lock_folder(folder)?;
    let mut summary = BackupSummary::default();
    for _ in 0..ATTEMPTS {
        let missing_before = std::mem::take(&mut summary.missing);
        summary = BackupSummary {
            objects_copied: summary.objects_copied,
            bytes_copied: summary.bytes_copied,
            ..Default::default()
        };
        let description = copy(vault, folder, &owner, &mut summary, &mut progress).await?;
        // Newly missing content may have been purged after the dump. Another dump will not name it.
        if summary
            .missing
            .iter()
            .all(|object| missing_before.contains(object))
        {
            publish(folder, &description).await?;
            return Ok(summary);
        }
    }
    Err(Error::unavailable(
        "documents keep being purged while they are copied; back up again when that has ended",
    ))
}

fn lock_folder(folder: &Path) -> Result<File> {
    let failed = io_error(folder);
    let path = folder.join(OWNER);
    if !path.exists() && has_entries(folder) {
        return Err(Error::conflict(format!(
            "{} is not empty, and is not a backup; name a new folder",
            folder.display()
        )));
    }

    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .map_err(&failed)?;
    let owner = File::options()
        .create(true)
        .append(true)
        .open(path)
        .map_err(&failed)?;
    owner.try_lock().map_err(|_| {
        Error::conflict(format!(
            "another backup is writing to {}; wait for it",
            folder.display()
        ))
    })?;
    Ok(owner)
}

fn has_entries(folder: &Path) -> bool {
    let Ok(entries) = fs::read_dir(folder) else {
        return false;
    };
    entries
        .flatten()
        .any(|entry| entry.file_name() != "lost+found")
}

/// Writes a new dump and copies the objects that it names, beside the backup that the folder holds.
async fn copy(
    vault: &dyn Vault,
    folder: &Path,
    mut owner: &File,
    summary: &mut BackupSummary,
    progress: &mut impl FnMut(&BackupSummary),
) -> Result<Description> {
    let taken_at = Timestamp::now();
    let indexes = vault.indexes().await?;
    let failed = io_error(folder);
    let records = format!("records-{}.jsonl", taken_at.as_nanosecond());
    let objects = format!("objects-{}.jsonl", taken_at.as_nanosecond());

    let (_, records_sha256) = save(vault.dump().await?, &folder.join(&records), None).await?;
    let mut dump = read_json_lines::<DumpLine>(&folder.join(&records))?;
    let Some(DumpLine::Start {
        repository,
        case_ids,
        is_snapshot,
    }) = dump.next().transpose()?
    else {
        return Err(Error::internal(
            "the server's answer is not a dump; check --url",
        ));
    };

    let owner_id = fs::read_to_string(folder.join(OWNER)).map_err(&failed)?;
    match owner_id.trim() {
        "" => writeln!(owner, "{repository}").map_err(&failed)?,
        known if known == repository => {}
        _ => {
            fs::remove_file(folder.join(&records)).map_err(&failed)?;
            return Err(Error::conflict(format!(
                "{} holds the backup of another repository; name a new folder",
                folder.display()
            )));
        }
    }

    let mut list = BufWriter::new(File::create(folder.join(&objects)).map_err(&failed)?);
    let mut has_ended = false;
    let mut count = 0;
    let wanted = dump.filter(|line| {
        has_ended = matches!(line, Ok(DumpLine::End {}));
        count += u64::from(matches!(line, Ok(DumpLine::Record(_))));
        !matches!(line, Ok(DumpLine::Record(_) | DumpLine::End {}))
    });
    let mut copies = stream::iter(wanted)
        .map(async |line| copy_object(vault, folder, line?).await)
        .buffered(CONCURRENCY);
    while let Some(copied) = copies.try_next().await? {
        match copied {
            Copied::Kept { object, is_new } => {
                summary.objects += 1;
                summary.bytes += object.size;
                if is_new {
                    summary.objects_copied += 1;
                    summary.bytes_copied += object.size;
                }
                serde_json::to_writer(&mut list, &object).map_err(|cause| failed(cause.into()))?;
                writeln!(list).map_err(&failed)?;
            }
            Copied::Missing(object) => summary.missing.extend(object),
        }
        progress(summary);
    }
    drop(copies);
    if !has_ended {
        return Err(Error::unavailable(
            "the repository's records were cut short; back up again",
        ));
    }
    summary.records = count;
    summary.is_snapshot = is_snapshot;

    list.flush().map_err(&failed)?;
    list.get_ref().sync_data().map_err(&failed)?;
    let objects = HashedFile {
        sha256: File::open(folder.join(&objects))
            .and_then(sha256_of)
            .map_err(&failed)?,
        file: objects,
    };
    Ok(Description {
        format: FORMAT,
        repository,
        case_ids,
        taken_at,
        is_snapshot,
        indexes,
        records: HashedFile {
            file: records,
            sha256: records_sha256,
        },
        objects,
    })
}

enum Copied {
    Kept {
        object: Object,
        is_new: bool,
    },
    /// With no name if it is only text, which can be extracted again.
    Missing(Option<String>),
}

async fn copy_object(vault: &dyn Vault, folder: &Path, line: DumpLine) -> Result<Copied> {
    let (file, object, expected) = match line {
        DumpLine::Content {
            object,
            size,
            sha256,
        } => (format!("{CONTENT}/{object}"), object, Some((size, sha256))),
        DumpLine::Text { object, stamp } => (format!("{CONTENT}/{object}.{stamp}"), object, None),
        _ => {
            return Err(Error::misconfigured(
                "the server is newer than this casestore; upgrade casestore",
            ));
        }
    };
    let path = safe_join(folder, &file)?;

    // The size and hash of the copy that an earlier backup left, if it can be used.
    let size_on_disk = fs::metadata(&path).map(|metadata| metadata.len());
    let existing = match (size_on_disk, &expected) {
        (Ok(size), Some(expected)) if expected.0 == size => Some(expected.clone()),
        (Ok(size), None) => {
            let sha256 = File::open(&path)
                .and_then(sha256_of)
                .map_err(io_error(&path))?;
            Some((size, sha256))
        }
        _ => None,
    };

    let is_new = existing.is_none();
    let sha256 = expected.as_ref().map(|(_, sha256)| sha256.as_str());
    let kept = match existing {
        Some(existing) => Ok(existing),
        None => match vault.object(&object).await {
            Ok(body) => save(body, &path, sha256).await,
            Err(error) => Err(error),
        },
    };
    match kept {
        Ok((size, sha256)) => Ok(Copied::Kept {
            object: Object {
                object,
                part: HashedFile { file, sha256 },
                size,
            },
            is_new,
        }),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::Damaged | ErrorKind::Conflict
            ) =>
        {
            Ok(Copied::Missing(expected.map(|_| object)))
        }
        Err(error) => Err(error),
    }
}

/// Makes the new backup the current one, and then removes what only the old one needed.
async fn publish(folder: &Path, description: &Description) -> Result<()> {
    let failed = io_error(folder);
    sync_folders(folder).map_err(&failed)?;
    let json = serde_json::to_vec_pretty(description).map_err(|cause| failed(cause.into()))?;
    save(stream_of(json), &folder.join(DESCRIPTION), None).await?;
    sync_folders(folder).map_err(&failed)?;
    remove_unreferenced(folder, description)
}

fn sync_folders(folder: &Path) -> std::io::Result<()> {
    let folders = WalkDir::new(folder)
        .max_depth(2)
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != "lost+found");
    for entry in folders {
        File::open(entry?.path())?.sync_all()?;
    }
    Ok(())
}

/// Removes the backup's files that `description` does not name, so that a purge reaches it too.
fn remove_unreferenced(folder: &Path, description: &Description) -> Result<()> {
    let failed = io_error(folder);
    let hasher = RandomState::new();
    let mut wanted = Vec::new();
    for object in read_json_lines::<Object>(&folder.join(&description.objects.file))? {
        wanted.push(hasher.hash_one(folder.join(object?.part.file)));
    }
    for part in [&description.records, &description.objects] {
        wanted.push(hasher.hash_one(folder.join(&part.file)));
    }
    wanted.sort_unstable();

    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() != 1
            || [CONTENT, "records-", "objects-", ".tmp"]
                .iter()
                .any(|start| entry.file_name().to_string_lossy().starts_with(start))
    };
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_ours) {
        let entry = entry.map_err(|cause| failed(cause.into()))?;
        let is_wanted = wanted.binary_search(&hasher.hash_one(entry.path())).is_ok();
        if entry.file_type().is_file() && !is_wanted {
            fs::remove_file(entry.path()).map_err(&failed)?;
        }
    }
    Ok(())
}

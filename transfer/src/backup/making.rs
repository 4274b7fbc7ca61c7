//! Making a backup, or bringing one up to date.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, BufWriter, Write},
    path::Path,
};

use casestore_core::{DumpLine, Error, ErrorKind, Result, content::stream_of};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use walkdir::WalkDir;

use super::{
    AT_ONCE, BackupSummary, CONTENT, DESCRIPTION, Description, FORMAT, Object, Part, Vault, inside,
    lines, save, sha256_of, unusable,
};

/// Holds the ID of the repository whose backup this is, and is locked while one runs.
const OWNER: &str = "repository";
const ATTEMPTS: usize = 5;

/// Whatever happens, the backup that the folder held stays whole until the new one is.
pub async fn back_up(
    vault: &dyn Vault,
    folder: &Path,
    mut progress: impl FnMut(&BackupSummary),
) -> Result<BackupSummary> {
    let owner = claim(folder)?;
    let mut summary = BackupSummary::default();
    for _ in 0..ATTEMPTS {
        let missing_before = std::mem::take(&mut summary.missing);
        summary = BackupSummary {
            objects_copied: summary.objects_copied,
            bytes_copied: summary.bytes_copied,
            ..Default::default()
        };
        let description = copy(vault, folder, &owner, &mut summary, &mut progress).await?;
        // Content that a purge took after the records were read is not in the next reading of them.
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

fn claim(folder: &Path) -> Result<File> {
    let failed = unusable(folder);
    let path = folder.join(OWNER);
    if !path.exists()
        && fs::read_dir(folder).is_ok_and(|mut entries| {
            entries.any(|entry| entry.is_ok_and(|entry| entry.file_name() != "lost+found"))
        })
    {
        return Err(Error::conflict(format!(
            "{} is not empty, and is not a backup; name a new folder",
            folder.display()
        )));
    }
    std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700)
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

async fn copy(
    vault: &dyn Vault,
    folder: &Path,
    mut owner: &File,
    summary: &mut BackupSummary,
    progress: &mut impl FnMut(&BackupSummary),
) -> Result<Description> {
    let taken_at = Timestamp::now();
    let indexes = vault.indexes().await?;
    let failed = unusable(folder);
    let [records, objects] =
        ["records", "objects"].map(|kind| format!("{kind}-{}.jsonl", taken_at.as_nanosecond()));
    let (_, records_sha256) = save(vault.dump().await?, &folder.join(&records), None).await?;
    let mut dump = lines::<DumpLine>(&folder.join(&records))?;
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
    match fs::read_to_string(folder.join(OWNER))
        .map_err(&failed)?
        .trim()
    {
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
        .buffered(AT_ONCE);
    while let Some(copied) = copies.try_next().await? {
        match copied {
            Copied::Kept { object, is_new } => {
                (summary.objects, summary.bytes) =
                    (summary.objects + 1, summary.bytes + object.size);
                summary.objects_copied += u64::from(is_new);
                summary.bytes_copied += u64::from(is_new) * object.size;
                serde_json::to_writer(&mut list, &object)
                    .map_err(io::Error::from)
                    .and_then(|()| writeln!(list))
                    .map_err(&failed)?;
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
    (summary.records, summary.is_snapshot) = (count, is_snapshot);
    list.flush()
        .and_then(|()| list.get_ref().sync_data())
        .map_err(&failed)?;
    let objects = Part {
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
        records: Part {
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
    let path = inside(folder, &file)?;
    let held = match (
        fs::metadata(&path).map(|metadata| metadata.len()),
        &expected,
    ) {
        (Ok(size), Some(expected)) => Some(expected.clone()).filter(|expected| expected.0 == size),
        (Ok(size), None) => Some((
            size,
            File::open(&path)
                .and_then(sha256_of)
                .map_err(unusable(&path))?,
        )),
        (Err(_), _) => None,
    };
    let is_new = held.is_none();
    let sha256 = expected.as_ref().map(|(_, sha256)| sha256.as_str());
    let kept = match held {
        Some(held) => Ok(held),
        None => async { save(vault.object(&object).await?, &path, sha256).await }.await,
    };
    match kept {
        Ok((size, sha256)) => Ok(Copied::Kept {
            object: Object {
                object,
                part: Part { file, sha256 },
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

/// Makes the new backup the folder's, and then removes what only the old one needed, so that a purge reaches it too.
async fn publish(folder: &Path, description: &Description) -> Result<()> {
    let failed = unusable(folder);
    let hasher = RandomState::new();
    let sync_folders = || {
        let folders = WalkDir::new(folder)
            .max_depth(2)
            .into_iter()
            .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != "lost+found");
        folders
            .into_iter()
            .try_for_each(|entry| File::open(entry?.path())?.sync_all())
            .map_err(&failed)
    };
    sync_folders()?;
    let json = serde_json::to_vec_pretty(description).map_err(|cause| failed(cause.into()))?;
    save(stream_of(json), &folder.join(DESCRIPTION), None).await?;
    sync_folders()?;

    let named = lines::<Object>(&folder.join(&description.objects.file))?
        .map(|object| object.map(|object| object.part.file));
    let named =
        named.chain([&description.records, &description.objects].map(|part| Ok(part.file.clone())));
    let mut wanted = named
        .map(|file| Ok(hasher.hash_one(folder.join(file?))))
        .collect::<Result<Vec<_>>>()?;
    wanted.sort_unstable();
    let is_ours = |entry: &walkdir::DirEntry| {
        entry.depth() != 1
            || [CONTENT, "records-", "objects-", ".tmp"]
                .iter()
                .any(|start| entry.file_name().to_string_lossy().starts_with(start))
    };
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_ours) {
        let entry = entry.map_err(|cause| failed(cause.into()))?;
        if entry.file_type().is_file()
            && wanted
                .binary_search(&hasher.hash_one(entry.path()))
                .is_err()
        {
            fs::remove_file(entry.path()).map_err(&failed)?;
        }
    }
    Ok(())
}

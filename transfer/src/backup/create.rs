//! Making a backup, or bringing one up to date.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use casestore_core::{DumpLine, Error, ErrorKind, Result};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{
    BackupSummary, CONCURRENCY, CONTENT, Description, FORMAT, HashedFile, Object, Vault,
    folder::{OWNER, lock_folder, publish},
    io_error, read_json_lines, safe_join, save, sha256_of,
};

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

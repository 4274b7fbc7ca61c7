//! Verifying a backup, and filling a repository from it.

use std::{fs::File, io};

use casestore_core::{DumpLine, Result, limits};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Backup, BackupSummary, CONCURRENCY, HashedFile, Object, Vault, damaged, io_error,
    read_json_lines, safe_join, sha256_of,
};

const BATCH_RECORDS: usize = 5000;

impl Backup {
    async fn verify_file(&self, HashedFile { file, sha256 }: &HashedFile) -> Result<()> {
        let path = safe_join(&self.folder, file)?;
        let failed = io_error(&path);
        match tokio::task::spawn_blocking(move || File::open(path).and_then(sha256_of)).await? {
            Ok(found) if found == *sha256 => Ok(()),
            Ok(_) => Err(damaged(file, "is not what was written")),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(damaged(file, "is missing"))
            }
            Err(cause) => Err(failed(cause)),
        }
    }

    fn objects(&self) -> Result<impl Iterator<Item = Result<Object>>> {
        read_json_lines(&self.folder.join(&self.description.objects.file))
    }

    /// Reads every file of the backup, and checks it against its hash.
    pub async fn verify(&self, mut progress: impl FnMut(&BackupSummary)) -> Result<BackupSummary> {
        self.verify_file(&self.description.records).await?;
        self.verify_file(&self.description.objects).await?;
        let verify = async |object: Result<Object>| {
            let object = object?;
            self.verify_file(&object.part).await.map(|()| object.size)
        };
        let mut sizes = stream::iter(self.objects()?)
            .map(verify)
            .buffer_unordered(CONCURRENCY);
        let mut summary = BackupSummary {
            is_snapshot: self.description.is_snapshot,
            ..BackupSummary::default()
        };
        while let Some(size) = sizes.try_next().await? {
            summary.objects += 1;
            summary.bytes += size;
            progress(&summary);
        }
        Ok(summary)
    }

    /// Fills an empty repository from the backup. Call [`Self::verify`] first.
    ///
    /// Content goes before records, so that no record ever names what is not there.
    pub async fn restore(
        &self,
        vault: &dyn Vault,
        mut progress: impl FnMut(&BackupSummary),
    ) -> Result<BackupSummary> {
        let description = &self.description;
        vault
            .begin_restore(&description.records.sha256, description.case_ids)
            .await?;

        let send = async |object: Result<Object>| {
            let Object { object, part, size } = object?;
            let path = safe_join(&self.folder, &part.file)?;
            let file = File::open(path).map_err(io_error(&self.folder))?;
            vault.restore_object(&object, file).await.map(|()| size)
        };
        let mut sizes = stream::iter(self.objects()?)
            .map(send)
            .buffer_unordered(CONCURRENCY);
        let mut summary = BackupSummary {
            is_snapshot: description.is_snapshot,
            ..BackupSummary::default()
        };
        while let Some(size) = sizes.try_next().await? {
            summary.objects += 1;
            summary.bytes += size;
            summary.objects_copied += 1;
            summary.bytes_copied += size;
            progress(&summary);
        }

        // Documents go last, so that no index takes one without its case's groups.
        for documents in [false, true] {
            let mut dump =
                read_json_lines::<DumpLine>(&self.folder.join(&description.records.file))?
                    .peekable();
            while dump.peek().is_some() {
                let mut records = Vec::new();
                let mut bytes = 0;
                while let Some(line) = dump
                    .next_if(|_| records.len() < BATCH_RECORDS && bytes < limits::BATCH_BYTES / 4)
                {
                    if let DumpLine::Record(record) = line?
                        && record.is_document() == documents
                    {
                        bytes += record.size();
                        records.push(record);
                    }
                }
                vault.restore_records(&records).await?;
                summary.records += records.len() as u64;
                progress(&summary);
            }
        }
        vault.finish_restore(&description.indexes).await?;
        Ok(summary)
    }
}

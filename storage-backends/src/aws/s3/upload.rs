//! Uploads of any size. A part waits on the disk, and is in memory only while it is sent.

use std::{
    io::{self, Read, Seek, Write},
    time::Duration,
};

use aws_sdk_s3::{
    config::Builder,
    types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use casestore_core::{Error, Result, content::ByteStream};
use futures::TryStreamExt;
use md5::{Digest, Md5};
use tempfile::SpooledTempFile;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{ATTEMPT_TIMEOUT, S3Store, timeouts};

const FIRST_PART_BYTES: usize = 8 * 1024 * 1024;
/// Parts double in size this often, so that S3's 10,000 of them hold 496 GiB.
const PARTS_OF_EACH_SIZE: usize = 2000;
const MAX_PARTS: usize = 10_000;
const SLOWEST_BYTES_PER_SECOND: usize = 200_000;
const COMPLETION_TIMEOUT: Duration = Duration::from_secs(300);

/// A part that is no larger is gathered in memory.
const SMALL_BYTES: usize = 256 * 1024;
/// The parts that all uploads are sending may take this much together.
const SENDING_BYTES: usize = 128 * 1024 * 1024;
static SENDING: Semaphore = Semaphore::const_new(SENDING_BYTES);

struct Part {
    file: SpooledTempFile,
    size: usize,
}

struct LoadedPart {
    bytes: Bytes,
    md5: Option<String>,
    _permit: Option<SemaphorePermit<'static>>,
}

fn spool_error(cause: io::Error) -> Error {
    Error::io("cannot use a temporary file", &cause)
}

fn timeout_for(body: &Bytes) -> Builder {
    Builder::default().timeout_config(timeouts(
        ATTEMPT_TIMEOUT + Duration::from_secs((body.len() / SLOWEST_BYTES_PER_SECOND) as u64),
    ))
}

struct Parts<'a> {
    body: ByteStream<'a>,
    leftover: Bytes,
    count: usize,
    has_ended: bool,
}

impl Parts<'_> {
    /// Only the last part is short.
    async fn next(&mut self) -> Result<Part> {
        let size = FIRST_PART_BYTES << (self.count / PARTS_OF_EACH_SIZE);
        let mut part = Part {
            file: SpooledTempFile::new(SMALL_BYTES),
            size: 0,
        };
        while part.size < size && !self.has_ended {
            let bytes = self
                .leftover
                .split_to(self.leftover.len().min(size - part.size));
            part.file.write_all(&bytes).map_err(spool_error)?;
            part.size += bytes.len();
            if self.leftover.is_empty() {
                let chunk = self.body.try_next().await?;
                self.has_ended = chunk.is_none();
                self.leftover = chunk.unwrap_or_default();
            }
        }
        self.count += 1;
        if self.count > MAX_PARTS && part.size > 0 {
            return Err(Error::too_large(
                "the content is larger than 496 GiB, the limit on S3; split it",
            ));
        }
        Ok(part)
    }
}

/// S3 bills an unfinished upload until it is aborted, so this aborts it even if the caller hangs up.
struct AbortGuard {
    store: S3Store,
    name: String,
    id: Option<String>,
}

impl AbortGuard {
    /// Disarms the guard, and returns a future that aborts the upload if it is awaited.
    fn abort(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let request = self
            .store
            .client
            .abort_multipart_upload()
            .bucket(&self.store.bucket)
            .key(&self.name)
            .upload_id(self.id.take()?);
        Some(async {
            if let Err(error) = request.send().await {
                tracing::warn!(%error, "cannot abort an upload; the bucket's lifecycle rule will");
            }
        })
    }
}

impl Drop for AbortGuard {
    fn drop(&mut self) {
        if let Some(abort) = self.abort()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(abort);
        }
    }
}

impl S3Store {
    pub(super) async fn upload(&self, name: &str, body: ByteStream<'_>) -> Result<()> {
        let mut parts = Parts {
            body,
            leftover: Bytes::new(),
            count: 0,
            has_ended: false,
        };
        let first = parts.next().await?;
        if parts.has_ended {
            self.upload_whole(name, first).await
        } else {
            self.upload_in_parts(name, first, parts).await
        }
    }

    async fn upload_whole(&self, name: &str, part: Part) -> Result<()> {
        let LoadedPart {
            bytes,
            md5,
            _permit,
        } = self.load(part).await?;
        let request = self
            .client
            .put_object()
            .bucket(&self.bucket)
            .key(name)
            .set_server_side_encryption(self.encryption.clone())
            .set_ssekms_key_id(self.kms_key_id.clone())
            .set_content_md5(md5)
            .body(bytes.clone().into())
            .customize()
            .config_override(timeout_for(&bytes));
        request.send().await.map_err(|cause| self.failure(&cause))?;
        Ok(())
    }

    async fn upload_in_parts(&self, name: &str, first: Part, parts: Parts<'_>) -> Result<()> {
        let created = self
            .client
            .create_multipart_upload()
            .bucket(&self.bucket)
            .key(name)
            .set_checksum_algorithm(self.checksum())
            .set_server_side_encryption(self.encryption.clone())
            .set_ssekms_key_id(self.kms_key_id.clone())
            .send()
            .await
            .map_err(|cause| self.failure(&cause))?;
        let id = created.upload_id.unwrap_or_default();

        let mut guard = AbortGuard {
            store: self.clone(),
            name: name.to_owned(),
            id: Some(id.clone()),
        };
        let result = self.send_parts(name, &id, first, parts).await;
        // This also disarms the guard, so it must be called after a success too.
        let abort = guard.abort();
        if result.is_err()
            && let Some(abort) = abort
        {
            abort.await;
        }
        result
    }

    async fn load(&self, Part { mut file, size }: Part) -> Result<LoadedPart> {
        let permit = SENDING
            .acquire_many(size.min(SENDING_BYTES) as u32)
            .await
            .ok();
        // A bucket with Object Lock needs some checksum, and every store takes this older one.
        let needs_md5 = !self.checksums;
        let read = move || {
            let mut bytes = Vec::with_capacity(size);
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map_err(spool_error)?;
            let md5 = needs_md5.then(|| STANDARD.encode(Md5::digest(&bytes)));
            Ok(LoadedPart {
                bytes: bytes.into(),
                md5,
                _permit: permit,
            })
        };
        tokio::task::spawn_blocking(read).await?
    }

    fn checksum(&self) -> Option<ChecksumAlgorithm> {
        self.checksums.then_some(ChecksumAlgorithm::Crc32)
    }

    async fn send_parts(
        &self,
        name: &str,
        id: &str,
        mut part: Part,
        mut parts: Parts<'_>,
    ) -> Result<()> {
        let mut sent = Vec::new();
        while part.size > 0 {
            let number = sent.len() as i32 + 1;
            let request = self
                .client
                .upload_part()
                .bucket(&self.bucket)
                .key(name)
                .upload_id(id)
                .part_number(number);
            let send = async {
                let LoadedPart {
                    bytes,
                    md5,
                    _permit,
                } = self.load(part).await?;
                let request = request
                    .set_checksum_algorithm(self.checksum())
                    .set_content_md5(md5)
                    .body(bytes.clone().into())
                    .customize()
                    .config_override(timeout_for(&bytes));
                request.send().await.map_err(|cause| self.failure(&cause))
            };
            // Both run to their ends: a part that lands after the abort would be billed.
            let (answer, next) = tokio::join!(send, parts.next());
            part = next?;
            let answer = answer?;
            sent.push(
                CompletedPart::builder()
                    .part_number(number)
                    .set_e_tag(answer.e_tag)
                    .set_checksum_crc32(answer.checksum_crc32)
                    .build(),
            );
        }

        let completed = CompletedMultipartUpload::builder()
            .set_parts(Some(sent))
            .build();
        let request = self
            .client
            .complete_multipart_upload()
            .bucket(&self.bucket)
            .key(name)
            .upload_id(id)
            .multipart_upload(completed)
            .customize()
            .config_override(Builder::default().timeout_config(timeouts(COMPLETION_TIMEOUT)));
        request
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }
}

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

use super::{EACH_ATTEMPT, S3Store, timeouts};

const FIRST_PART_BYTES: usize = 8 * 1024 * 1024;
/// Parts double in size this often, so that S3's 10,000 of them hold 496 GiB.
const PARTS_OF_EACH_SIZE: usize = 2000;
const MOST_PARTS: usize = 10_000;
const SLOWEST_BYTES_PER_SECOND: usize = 200_000;
const LONGEST_COMPLETION: Duration = Duration::from_secs(300);

/// A part that is no larger is gathered in memory.
const SMALL_BYTES: usize = 256 * 1024;
/// The parts that all uploads are sending may take this much together.
const SENDING_BYTES: usize = 128 * 1024 * 1024;
static SENDING: Semaphore = Semaphore::const_new(SENDING_BYTES);

struct Part {
    file: SpooledTempFile,
    size: usize,
}

struct Loaded {
    bytes: Bytes,
    md5: Option<String>,
    _room: Option<SemaphorePermit<'static>>,
}

fn unspoolable(cause: io::Error) -> Error {
    Error::io("cannot use a temporary file", &cause)
}

fn time_for(body: &Bytes) -> Builder {
    Builder::default().timeout_config(timeouts(
        EACH_ATTEMPT + Duration::from_secs((body.len() / SLOWEST_BYTES_PER_SECOND) as u64),
    ))
}

struct Parts<'a> {
    body: ByteStream<'a>,
    spare: Bytes,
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
            let bytes = self.spare.split_to(self.spare.len().min(size - part.size));
            part.file.write_all(&bytes).map_err(unspoolable)?;
            part.size += bytes.len();
            if self.spare.is_empty() {
                let chunk = self.body.try_next().await?;
                (self.has_ended, self.spare) = (chunk.is_none(), chunk.unwrap_or_default());
            }
        }
        self.count += 1;
        if self.count > MOST_PARTS && part.size > 0 {
            return Err(Error::too_large(
                "the content is larger than 496 GiB, the limit on S3; split it",
            ));
        }
        Ok(part)
    }
}

/// S3 bills an unfinished upload until it is aborted, so this aborts it even if the caller hangs up.
struct Unfinished {
    store: S3Store,
    name: String,
    id: Option<String>,
}

impl Unfinished {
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

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let (Some(abort), Ok(runtime)) = (self.abort(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(abort);
        }
    }
}

impl S3Store {
    pub(super) async fn upload(&self, name: &str, body: ByteStream<'_>) -> Result<()> {
        let mut parts = Parts {
            body,
            spare: Bytes::new(),
            count: 0,
            has_ended: false,
        };
        let first = parts.next().await?;
        let encryption = self.encryption.clone();
        let key = self.kms_key_id.clone();
        if parts.has_ended {
            let Loaded {
                bytes: first,
                md5,
                _room,
            } = self.load(first).await?;
            let request = self
                .client
                .put_object()
                .bucket(&self.bucket)
                .key(name)
                .set_server_side_encryption(encryption)
                .set_ssekms_key_id(key);
            let request = request
                .set_content_md5(md5)
                .body(first.clone().into())
                .customize()
                .config_override(time_for(&first));
            return request
                .send()
                .await
                .map(drop)
                .map_err(|cause| self.failure(&cause));
        }
        let request = self
            .client
            .create_multipart_upload()
            .bucket(&self.bucket)
            .key(name)
            .set_checksum_algorithm(self.checksum());
        let begun = request
            .set_server_side_encryption(encryption)
            .set_ssekms_key_id(key)
            .send()
            .await
            .map_err(|cause| self.failure(&cause))?;
        let id = begun.upload_id.unwrap_or_default();
        let mut unfinished = Unfinished {
            store: self.clone(),
            name: name.to_owned(),
            id: Some(id.clone()),
        };
        let result = self.send_parts(name, &id, first, parts).await;
        if let Some(abort) = unfinished.abort().filter(|_| result.is_err()) {
            abort.await;
        }
        result
    }

    async fn load(&self, Part { mut file, size }: Part) -> Result<Loaded> {
        let room = SENDING
            .acquire_many(size.min(SENDING_BYTES) as u32)
            .await
            .ok();
        // A bucket with Object Lock needs some checksum, and every store takes this older one.
        let needs_md5 = !self.checksums;
        let read = move || {
            let mut bytes = Vec::with_capacity(size);
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .map_err(unspoolable)?;
            let md5 = needs_md5.then(|| STANDARD.encode(Md5::digest(&bytes)));
            Ok(Loaded {
                bytes: bytes.into(),
                md5,
                _room: room,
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
                let Loaded { bytes, md5, _room } = self.load(part).await?;
                let request = request
                    .set_checksum_algorithm(self.checksum())
                    .set_content_md5(md5);
                let request = request
                    .body(bytes.clone().into())
                    .customize()
                    .config_override(time_for(&bytes));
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
        let request = self
            .client
            .complete_multipart_upload()
            .bucket(&self.bucket)
            .key(name)
            .upload_id(id);
        let request = request.multipart_upload(
            CompletedMultipartUpload::builder()
                .set_parts(Some(sent))
                .build(),
        );
        let request = request
            .customize()
            .config_override(Builder::default().timeout_config(timeouts(LONGEST_COMPLETION)));
        request
            .send()
            .await
            .map(drop)
            .map_err(|cause| self.failure(&cause))
    }
}

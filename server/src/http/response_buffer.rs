//! Bounds the memory of responses that wait for their clients to read them.

use std::io::{self, Seek, Write};

use axum::{
    body::{Body, HttpBody, to_bytes},
    http::header,
    response::Response,
};
use bytes::Bytes;
use casestore_core::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::io::ReaderStream;

/// A response that is no larger is not counted, since the limit on connections bounds their number.
const SMALL_BYTES: u64 = 64 * 1024;
static MEMORY: Semaphore = Semaphore::const_new(64 * 1024 * 1024);

struct Counted {
    bytes: Bytes,
    _permit: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Keeps a large response in memory while there is room, and otherwise on disk. A stream passes as
/// it is.
pub(crate) async fn limit_memory(response: Response) -> Result<Response> {
    let size = match response.body().size_hint().exact() {
        Some(size) if size > SMALL_BYTES => size,
        _ => return Ok(response),
    };
    let (mut head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX)
        .await
        .map_err(|cause| Error::internal("cannot form the answer").caused_by(&cause))?;

    if let Ok(permit) = MEMORY.try_acquire_many(size.try_into().unwrap_or(u32::MAX)) {
        let counted = Bytes::from_owner(Counted {
            bytes,
            _permit: permit,
        });
        return Ok(Response::from_parts(head, counted.into()));
    }

    // On this thread, so that responses cannot pile up in memory while they wait for another.
    let file = spool(&bytes).map_err(|cause| Error::io("cannot use a temporary file", &cause))?;
    head.headers.insert(header::CONTENT_LENGTH, size.into());
    let body = ReaderStream::with_capacity(file, SMALL_BYTES as usize / 2);
    Ok(Response::from_parts(head, Body::from_stream(body)))
}

fn spool(bytes: &[u8]) -> io::Result<tokio::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(tokio::fs::File::from_std(file))
}

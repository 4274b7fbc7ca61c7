//! Bounds the memory of answers that wait for their clients to read them.

use std::io::{Seek, Write};

use axum::{
    body::{Body, HttpBody, to_bytes},
    http::header,
    response::Response,
};
use bytes::Bytes;
use casestore_core::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::io::ReaderStream;

/// An answer that is no larger needs no room, since the connections bound how many there are.
const SMALL_BYTES: u64 = 64 * 1024;
static ROOM: Semaphore = Semaphore::const_new(64 * 1024 * 1024);

struct Counted {
    bytes: Bytes,
    _room: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Keeps a large answer in memory while there is room, and otherwise on the disk. A stream passes as it is.
pub(crate) async fn bound(response: Response) -> Result<Response> {
    let Some(size) = response
        .body()
        .size_hint()
        .exact()
        .filter(|size| *size > SMALL_BYTES)
    else {
        return Ok(response);
    };
    let (mut head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX)
        .await
        .map_err(|cause| Error::internal("cannot form the answer").caused_by(&cause))?;
    if let Ok(room) = ROOM.try_acquire_many(size.try_into().unwrap_or(u32::MAX)) {
        return Ok(Response::from_parts(
            head,
            Bytes::from_owner(Counted { bytes, _room: room }).into(),
        ));
    }
    // On this thread, so that answers cannot pile up in memory while they wait for another.
    let spool = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(&bytes)?;
        file.rewind().map(|()| tokio::fs::File::from_std(file))
    };
    let file = spool().map_err(|cause| Error::io("cannot use a temporary file", &cause))?;
    head.headers.insert(header::CONTENT_LENGTH, size.into());
    Ok(Response::from_parts(
        head,
        Body::from_stream(ReaderStream::with_capacity(file, SMALL_BYTES as usize / 2)),
    ))
}

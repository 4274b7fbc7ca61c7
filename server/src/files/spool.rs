//! Bytes that are kept until they are read once: in memory while they are few, and then on disk.

use std::{
    fs::File,
    io::{Seek, Write},
};

use casestore_core::{
    Result,
    content::{ByteStream, stream_of},
};
use futures::{StreamExt, TryStreamExt};
use tempfile::{SpooledData, SpooledTempFile};
use tokio_util::io::ReaderStream;

use crate::files::zip_stream::archive_error;

const BLOCK_BYTES: usize = 256 * 1024;

pub(super) struct Spool {
    file: SpooledTempFile,
    size: u64,
}

impl Spool {
    pub fn new() -> Self {
        Self {
            file: SpooledTempFile::new(BLOCK_BYTES),
            size: 0,
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).map_err(archive_error)
    }

    pub fn read(mut self) -> Result<ByteStream<'static>> {
        self.file.rewind().map_err(archive_error)?;
        Ok(match self.file.into_inner() {
            SpooledData::InMemory(bytes) => stream_of(bytes.into_inner()),
            SpooledData::OnDisk(file) => stream_file(file),
        })
    }
}

/// Reads on from the file's position.
pub(super) fn stream_file(file: File) -> ByteStream<'static> {
    ReaderStream::with_capacity(tokio::fs::File::from_std(file), BLOCK_BYTES)
        .map_err(archive_error)
        .boxed()
}

//! A ZIP that goes to a channel as it is written.

use std::{
    io::{self, Write},
    sync::Arc,
};

use bytes::Bytes;
use casestore_core::{Error, Result, content::ByteStream};
use futures::TryStreamExt;
use jiff::{Timestamp, tz::Offset};
use parking_lot::Mutex;
use tokio::{sync::mpsc, task::spawn_blocking};
use zip::{
    ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

pub(super) type Sender = mpsc::Sender<Result<Bytes>>;

pub(super) struct ZipStream {
    writer: ZipWriter<StreamWriter<Buffer>>,
    buffer: Buffer,
    sender: Sender,
}

impl ZipStream {
    pub fn new(sender: Sender) -> Self {
        let buffer = Buffer::default();
        Self {
            writer: ZipWriter::new_stream(buffer.clone()),
            buffer,
            sender,
        }
    }

    pub fn set_comment(&mut self, comment: &str) -> Result<()> {
        self.writer.set_comment(comment).map_err(archive_error)
    }

    /// It takes and returns `self`, because each chunk is compressed on another thread.
    pub async fn add(
        mut self,
        path: &str,
        size: u64,
        time: Timestamp,
        mut body: ByteStream<'_>,
    ) -> Result<Self> {
        let options = SimpleFileOptions::default()
            .compression_level(Some(1))
            .last_modified_time(zip_time(time))
            .large_file(size >= 1 << 31);
        self.writer
            .start_file(path, options)
            .map_err(archive_error)?;

        while let Some(chunk) = body.try_next().await? {
            let compress = move || -> Result<Self> {
                self.writer.write_all(&chunk).map_err(archive_error)?;
                Ok(self)
            };
            self = spawn_blocking(compress).await??;
            self.buffer.drain(&self.sender).await?;
        }
        Ok(self)
    }

    pub async fn finish(self) -> Result<()> {
        self.writer.finish().map_err(archive_error)?;
        self.buffer.drain(&self.sender).await
    }
}

pub(super) fn archive_error(cause: impl Into<io::Error>) -> Error {
    Error::io("cannot write the archive", &cause.into())
}

fn zip_time(time: Timestamp) -> zip::DateTime {
    let time = Offset::UTC.to_datetime(time);
    zip::DateTime::from_date_and_time(
        time.year().unsigned_abs(),
        time.month().unsigned_abs(),
        time.day().unsigned_abs(),
        time.hour().unsigned_abs(),
        time.minute().unsigned_abs(),
        time.second().unsigned_abs(),
    )
    .unwrap_or_default()
}

/// What has been written and not yet sent.
#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Buffer {
    async fn drain(&self, sender: &Sender) -> Result<()> {
        let bytes = std::mem::take(&mut *self.0.lock());
        sender
            .send(Ok(bytes.into()))
            .await
            .map_err(|_| Error::unavailable("its reader has gone"))
    }
}

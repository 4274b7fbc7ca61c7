//! An export as a ZIP, written while it is sent. It names the documents that it had to leave out.
//! If anything else fails it is cut off, and no tool opens it.

use std::{
    io::{self, Seek, Write},
    sync::Arc,
};

use axum::{
    body::Body,
    http::{Method, header},
    response::IntoResponse,
};
use bytes::Bytes;
use casestore_core::{
    Actor, CaseId, Document, Download, Error, ErrorKind, ListRequest, Result,
    content::{ByteStream, stream_of},
};
use casestore_search::SearchRequest;
use casestore_transfer::Exporter;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{Timestamp, tz::Offset};
use parking_lot::Mutex;
use tempfile::{SpooledData, SpooledTempFile};
use tokio::{sync::mpsc, task::spawn_blocking};
use tokio_util::io::ReaderStream;
use zip::{
    ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

use crate::{App, problem::Answer, transfer::disposition};

const PAGE: usize = 500;

/// A file up to this size is read and checked before any of it is sent, so that damage costs only that file.
const CHECKED_FIRST_BYTES: u64 = 256 * 1024 * 1024;
const BLOCK_BYTES: usize = 256 * 1024;

/// Each is decoded in its turn, since large records take several times their size.
type Documents = Box<dyn Iterator<Item = Result<Document>> + Send>;

pub(crate) enum Selection {
    Case(CaseId, ListRequest),
    Search(SearchRequest),
}

impl Selection {
    /// The next documents, and whether more follow.
    async fn next(&mut self, app: &App, actor: &Actor) -> Result<(Documents, bool)> {
        match self {
            Self::Case(case, request) => {
                request.limit = PAGE;
                let listing = app.repository().list(actor, case, request).await?;
                request.cursor.clone_from(&listing.next);
                Ok((Box::new(listing.into_documents()), request.cursor.is_some()))
            }
            Self::Search(request) => {
                request.limit = PAGE;
                let results = app.indexes().search(actor, request).await?;
                request.cursor = results.next;
                Ok((
                    Box::new(results.hits.into_iter().map(|hit| Ok(hit.document))),
                    request.cursor.is_some(),
                ))
            }
        }
    }
}

pub(crate) async fn send(
    app: App,
    actor: Actor,
    method: &Method,
    name: &str,
    mut selection: Selection,
) -> Answer {
    // It would pass for the whole.
    app.repository().check_not_restoring().await?;
    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (header::CONTENT_DISPOSITION, disposition("attachment", name)),
    ];
    // Nothing is sent, so no download may be recorded.
    if method == Method::HEAD {
        return Ok((headers, Body::from_stream(stream::empty::<Result<Bytes>>())).into_response());
    }
    let place = app.admission().admit_export(&actor)?;
    // Read before the status is sent, so that a bad query gets its error.
    let first = selection.next(&app, &actor).await?;
    let (out, mut receiver) = mpsc::channel(2);
    tokio::spawn(async move {
        if let Err(error) = write(&app, &actor, selection, first, &out).await {
            tracing::warn!(%error, "an export was cut off");
            let _ = out.send(Err(error)).await;
        }
        drop(place);
    });
    Ok((
        headers,
        Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context))),
    )
        .into_response())
}

type Out = mpsc::Sender<Result<Bytes>>;

async fn write(
    app: &App,
    actor: &Actor,
    mut selection: Selection,
    mut page: (Documents, bool),
    out: &Out,
) -> Result<()> {
    let repository = app.repository();
    let mut exporter = Exporter::new()?;
    let mut zip = Zip::new();
    let mut left_out = Spool::new();
    loop {
        for document in page.0 {
            let document = document?;
            let path = exporter.path(&document);
            if let Some(path) = &path {
                let (download, body) = match open(app, actor, &document).await {
                    Err(error) if concerns_one_document(&error) => {
                        left_out.write(
                            format!("{}\r\n", Exporter::failure(&document, &error)).as_bytes(),
                        )?;
                        continue;
                    }
                    opened => opened?,
                };
                repository.record_download(actor, &download).await?;
                zip = zip
                    .add(path, download.content.size, document.modified_at, body, out)
                    .await?;
            }
            exporter.add(&document, path.as_deref())?;
        }
        if !page.1 {
            break;
        }
        page = selection.next(app, actor).await?;
    }
    if left_out.size > 0 {
        zip.writer
            .set_comment(Exporter::INCOMPLETE)
            .map_err(failed)?;
        zip = zip
            .add(
                Exporter::LEFT_OUT,
                left_out.size,
                repository.environment().now(),
                left_out.read()?,
                out,
            )
            .await?;
    }
    let write_manifest = || {
        let mut file = tempfile::tempfile().map_err(failed)?;
        exporter.write_manifest(&mut file)?;
        file.stream_position()
            .and_then(|size| file.rewind().map(|()| (file, size)))
            .map_err(failed)
    };
    let (file, size) = spawn_blocking(write_manifest).await??;
    let manifest = ReaderStream::with_capacity(tokio::fs::File::from_std(file), BLOCK_BYTES)
        .map_err(failed)
        .boxed();
    let Zip { writer, buffer } = zip
        .add(
            Exporter::MANIFEST,
            size,
            repository.environment().now(),
            manifest,
            out,
        )
        .await?;
    writer.finish().map_err(failed)?;
    buffer.drain(out).await
}

async fn open(
    app: &App,
    actor: &Actor,
    document: &Document,
) -> Result<(Download, ByteStream<'static>)> {
    let download = app
        .repository()
        .download(actor, &document.case, document.id, Some(document.version))
        .await;
    let download = download.map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::not_found("it was deleted, or closed to you, during the export")
        }
        _ => error,
    })?;
    let mut body = app.repository().read_content(&download, None).await?;
    if download.content.size > CHECKED_FIRST_BYTES {
        return Ok((download, body));
    }
    let mut copy = Spool::new();
    while let Some(chunk) = body.try_next().await? {
        copy.write(&chunk)?;
    }
    Ok((download, copy.read()?))
}

/// It was deleted or hidden meanwhile, or its file is lost, damaged, archived or under a root that is not configured.
fn concerns_one_document(error: &Error) -> bool {
    use ErrorKind::{Conflict, Damaged, Invalid, Misconfigured, NotFound};
    matches!(
        error.kind(),
        NotFound | Damaged | Conflict | Invalid | Misconfigured
    )
}

/// Bytes that are kept until they are read once: in memory while they are few.
struct Spool {
    file: SpooledTempFile,
    size: u64,
}

impl Spool {
    fn new() -> Self {
        Self {
            file: SpooledTempFile::new(BLOCK_BYTES),
            size: 0,
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).map_err(failed)
    }

    fn read(mut self) -> Result<ByteStream<'static>> {
        self.file.rewind().map_err(failed)?;
        Ok(match self.file.into_inner() {
            SpooledData::InMemory(bytes) => stream_of(bytes.into_inner()),
            SpooledData::OnDisk(file) => {
                ReaderStream::with_capacity(tokio::fs::File::from_std(file), BLOCK_BYTES)
                    .map_err(failed)
                    .boxed()
            }
        })
    }
}

fn failed(cause: impl Into<io::Error>) -> Error {
    Error::io("cannot write the archive", &cause.into())
}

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
    async fn drain(&self, out: &Out) -> Result<()> {
        let bytes = std::mem::take(&mut *self.0.lock());
        out.send(Ok(bytes.into()))
            .await
            .map_err(|_| Error::unavailable("its reader has gone"))
    }
}

struct Zip {
    writer: ZipWriter<StreamWriter<Buffer>>,
    buffer: Buffer,
}

impl Zip {
    fn new() -> Self {
        let buffer = Buffer::default();
        Self {
            writer: ZipWriter::new_stream(buffer.clone()),
            buffer,
        }
    }

    async fn add(
        mut self,
        path: &str,
        size: u64,
        time: Timestamp,
        mut body: ByteStream<'_>,
        out: &Out,
    ) -> Result<Self> {
        let time = Offset::UTC.to_datetime(time);
        let [month, day, hour, minute, second] = [
            time.month(),
            time.day(),
            time.hour(),
            time.minute(),
            time.second(),
        ]
        .map(i8::unsigned_abs);
        let time = zip::DateTime::from_date_and_time(
            time.year().unsigned_abs(),
            month,
            day,
            hour,
            minute,
            second,
        )
        .unwrap_or_default();
        let options = SimpleFileOptions::default()
            .compression_level(Some(1))
            .last_modified_time(time)
            .large_file(size >= 1 << 31);
        self.writer.start_file(path, options).map_err(failed)?;
        while let Some(chunk) = body.try_next().await? {
            self = spawn_blocking(move || self.writer.write_all(&chunk).map(|()| self))
                .await?
                .map_err(failed)?;
            self.buffer.drain(out).await?;
        }
        Ok(self)
    }
}

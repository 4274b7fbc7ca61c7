//! An export as a ZIP, written while it is sent. It names the documents that it had to leave out.
//! If anything else fails it is cut off, and no tool opens it.

use std::{fs::File, io::Seek};

use axum::{
    body::Body,
    http::{Method, header},
    response::IntoResponse,
};
use bytes::Bytes;
use casestore_core::{
    Actor, CaseId, Document, Download, Error, ErrorKind, ListRequest, Repository, Result,
    content::ByteStream,
};
use casestore_search::SearchRequest;
use casestore_transfer::{CaseExporter, Exporter};
use futures::{TryStreamExt, stream};
use tokio::{sync::mpsc, task::spawn_blocking};

use crate::{
    files::{
        download::disposition,
        spool::{Spool, stream_file},
        zip_stream::{ZipStream, archive_error},
    },
    http::{problem::Answer, warnings},
    state::App,
};

const PAGE_DOCUMENTS: usize = 500;

/// A file up to this size is read and checked before any of it is sent, so that damage costs only
/// that file.
const CHECKED_FIRST_BYTES: u64 = 256 * 1024 * 1024;

/// Which documents to export.
pub(crate) enum Selection {
    Case(CaseId, ListRequest),
    Search(SearchRequest),
}

struct Page {
    /// Each is decoded in its turn, since large records take several times their size.
    documents: Box<dyn Iterator<Item = Result<Document>> + Send>,
    is_last: bool,
    warnings: Vec<String>,
}

impl Selection {
    async fn next_page(&mut self, app: &App, actor: &Actor) -> Result<Page> {
        match self {
            Self::Case(case, request) => {
                request.limit = PAGE_DOCUMENTS;
                let listing = app.repository().list(actor, case, request).await?;
                request.cursor.clone_from(&listing.next);
                Ok(Page {
                    warnings: listing.warnings.clone(),
                    documents: Box::new(listing.into_documents()),
                    is_last: request.cursor.is_none(),
                })
            }
            Self::Search(request) => {
                request.limit = PAGE_DOCUMENTS;
                let results = app.indexes().search(actor, request).await?;
                request.cursor = results.next;
                Ok(Page {
                    warnings: results.warnings,
                    documents: Box::new(results.hits.into_iter().map(|hit| Ok(hit.document))),
                    is_last: request.cursor.is_none(),
                })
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
    // An export of a half-restored repository would look complete.
    #[expect(
        clippy::disallowed_methods,
        reason = "it only asks whether a restore is under way"
    )]
    let backup = app.repository().backup();
    backup.check_not_restoring().await?;

    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (header::CONTENT_DISPOSITION, disposition("attachment", name)),
    ];
    // Nothing is sent, so no download may be recorded.
    if method == Method::HEAD {
        return Ok((headers, Body::from_stream(stream::empty::<Result<Bytes>>())).into_response());
    }

    let permit = app.admission().admit_export(&actor)?;
    // Read before the status is sent, so that a bad query gets its error.
    let first = selection.next_page(&app, &actor).await?;
    let case = match &selection {
        Selection::Case(case, _) => Some(case),
        Selection::Search(_) => None,
    };
    app.repository().record_export(&actor, case).await?;
    let warnings = warnings::headers(&first.warnings);
    let (sender, mut receiver) = mpsc::channel(2);
    tokio::spawn(async move {
        let zip = ZipStream::new(sender.clone());
        if let Err(error) = write(&app, &actor, selection, first, zip).await {
            tracing::warn!(%error, "an export was cut off");
            let _ = sender.send(Err(error)).await;
        }
        drop(permit);
    });
    let body = stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok((headers, warnings, Body::from_stream(body)).into_response())
}

async fn write(
    app: &App,
    actor: &Actor,
    mut selection: Selection,
    mut page: Page,
    mut zip: ZipStream,
) -> Result<()> {
    let repository = app.repository();
    let mut exporter = Exporter::new()?;
    let mut cases = CaseExporter::new()?;
    // It has its row even if it has no documents.
    if let Selection::Case(case, _) = &selection {
        cases.add(&repository.case(actor, case).await?)?;
    }
    let mut left_out = Spool::new();
    loop {
        for document in page.documents {
            let document = document?;
            if cases.lacks(&document.case) {
                match repository.case(actor, &document.case).await {
                    Ok(case) => cases.add(&case)?,
                    // Without its case's groups, an import would show it to everyone.
                    Err(error) if error.kind() == ErrorKind::NotFound => {
                        leave_out(&mut left_out, &document, &gone_meanwhile())?;
                        continue;
                    }
                    Err(error) => return Err(error),
                }
            }
            let path = exporter.path(&document);
            if let Some(path) = &path {
                let (download, body) = match open(repository, actor, &document).await {
                    Err(error) if concerns_one_document(&error) => {
                        leave_out(&mut left_out, &document, &error)?;
                        continue;
                    }
                    opened => opened?,
                };
                repository.record_download(actor, &download).await?;
                let size = download.content.size;
                zip = zip.add(path, size, document.modified_at, body).await?;
            }
            exporter.add(&document, path.as_deref())?;
        }
        if page.is_last {
            break;
        }
        page = selection.next_page(app, actor).await?;
    }

    let now = repository.environment().now();
    if left_out.size() > 0 {
        zip.set_comment(Exporter::INCOMPLETE)?;
        let size = left_out.size();
        zip = zip
            .add(Exporter::LEFT_OUT, size, now, left_out.read()?)
            .await?;
    }

    let (table, size) = spawn_blocking(move || spooled(|file| cases.write(file))).await??;
    zip = zip
        .add(CaseExporter::FILE, size, now, stream_file(table))
        .await?;
    let (manifest, size) =
        spawn_blocking(move || spooled(|file| exporter.write_manifest(file))).await??;
    zip = zip
        .add(Exporter::MANIFEST, size, now, stream_file(manifest))
        .await?;
    zip.finish().await
}

fn leave_out(left_out: &mut Spool, document: &Document, error: &Error) -> Result<()> {
    left_out.write(format!("{}\r\n", Exporter::failure(document, error)).as_bytes())
}

fn gone_meanwhile() -> Error {
    Error::not_found("it was deleted, or closed to you, during the export")
}

/// What `write` writes, as a temporary file that is ready to be read, and its size.
fn spooled(write: impl FnOnce(&mut File) -> Result<()>) -> Result<(File, u64)> {
    let mut file = tempfile::tempfile().map_err(archive_error)?;
    write(&mut file)?;
    let size = file.stream_position().map_err(archive_error)?;
    file.rewind().map_err(archive_error)?;
    Ok((file, size))
}

async fn open(
    repository: &Repository,
    actor: &Actor,
    document: &Document,
) -> Result<(Download, ByteStream<'static>)> {
    let download = repository
        .download(actor, &document.case, document.id, Some(document.version))
        .await;
    let download = download.map_err(|error| match error.kind() {
        ErrorKind::NotFound => gone_meanwhile(),
        _ => error,
    })?;

    let mut body = repository.read_content(&download, None).await?;
    if download.content.size > CHECKED_FIRST_BYTES {
        return Ok((download, body));
    }
    let mut copy = Spool::new();
    while let Some(chunk) = body.try_next().await? {
        copy.write(&chunk)?;
    }
    Ok((download, copy.read()?))
}

/// It was deleted or hidden meanwhile, or its file is lost, damaged, archived or under a root that
/// is not configured.
fn concerns_one_document(error: &Error) -> bool {
    use ErrorKind::{Conflict, Damaged, Invalid, Misconfigured, NotFound};
    matches!(
        error.kind(),
        NotFound | Damaged | Conflict | Invalid | Misconfigured
    )
}

//! An export: files under safe names, and a manifest that imports back to the same documents.

mod cases;
mod names;
mod table;

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use async_trait::async_trait;
use casestore_core::{Case, CaseId, Document, Error, ErrorKind, Result, content::ByteStream};
use futures::{StreamExt, stream};
use serde::Serialize;

pub use self::cases::CaseExporter;
use self::table::{SpooledTable, failed, holds_cell, list_cell};
use crate::{
    backup::save,
    manifest::{Kind, Known},
};

pub(crate) const MANIFEST: &str = "manifest.csv";
const CONCURRENCY: usize = 8;

const COLUMNS: &[Known] = &[
    Known::Case,
    Known::File,
    Known::Name,
    Known::Folder,
    Known::ExternalId,
    Known::CreatedAt,
    Known::CreatedBy,
    Known::Sha256,
    Known::Id,
    Known::MediaType,
    Known::Groups,
    Known::Hold,
    Known::RetainUntil,
    Known::RetainAfterClose,
    Known::ModifiedAt,
    Known::ModifiedBy,
];

/// Where an export's documents come from.
#[async_trait]
pub trait Source: Send + Sync {
    /// Some documents, and the cursor of those that follow.
    async fn page(&self, cursor: Option<String>) -> Result<(Vec<Document>, Option<String>)>;

    /// The content of the very version that `document` describes.
    async fn content(&self, document: &Document) -> Result<ByteStream<'static>>;

    /// The record of a document's case. With `None`, the export carries no row for it.
    async fn case(&self, _case: &CaseId) -> Result<Option<Case>> {
        Ok(None)
    }

    /// The case, if all of one is exported. It gets its row even if it has no documents.
    fn whole_case(&self) -> Option<&CaseId> {
        None
    }
}

/// What an export has written so far.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ExportSummary {
    /// The number of documents exported.
    pub documents: u64,
    /// How many of them have content.
    pub files: u64,
    /// The size of that content.
    pub bytes: u64,
    /// Each document that could not be read, and why.
    pub failures: Vec<String>,
}

/// Names the files, and keeps the rows on the disk until every attribute's column is known.
pub struct Exporter {
    names: names::Names,
    table: SpooledTable,
}

impl Exporter {
    /// The manifest's file name.
    pub const MANIFEST: &str = MANIFEST;
    /// Has a line for each document that could not be exported. It is there only if there was one.
    pub const LEFT_OUT: &str = "left-out.txt";
    /// The comment of a ZIP that has that file. It is the ZIP's last bytes, so even a stream shows it.
    pub const INCOMPLETE: &str = "Some documents were left out; left-out.txt says which.";

    /// The line for [`Self::LEFT_OUT`] about a document that could not be exported.
    pub fn failure(document: &Document, error: &Error) -> String {
        format!(
            "{} in {} ({}): {error}",
            document.name, document.case, document.id
        )
    }

    /// Starts an export, with a temporary file for its rows.
    pub fn new() -> Result<Self> {
        Ok(Self {
            names: Default::default(),
            table: SpooledTable::new(Kind::Documents, COLUMNS)?,
        })
    }

    /// Where the document's content goes, if it has any.
    pub fn path(&mut self, document: &Document) -> Option<String> {
        let name = document.file_name(document.content.as_ref()?);
        let folder = document.folder.as_deref();
        Some(self.names.path(document.case.as_str(), folder, &name))
    }

    /// Adds a document to the manifest, with the path that [`Self::path`] gave it.
    pub fn add(&mut self, document: &Document, path: Option<&str>) -> Result<()> {
        let content = document.content.as_ref();
        let cells = [
            Some(document.case.to_string()),
            path.map(str::to_owned),
            Some(document.name.clone()),
            document.folder.clone(),
            document.external_id.clone(),
            Some(document.created_at.to_string()),
            Some(document.created_by.clone()),
            content.map(|content| content.sha256.clone()),
            Some(document.id.to_string()),
            content.map(|content| content.media_type.clone()),
            list_cell(&document.groups)?,
            holds_cell(&document.holds)?,
            document.retain_until.map(|time| time.to_string()),
            document.retain_after_close.clone(),
            Some(document.modified_at.to_string()),
            Some(document.modified_by.clone()),
        ];
        self.table.add(&cells, &document.attributes)
    }

    /// Writes the manifest as CSV, with a row for each document that was added.
    pub fn write_manifest(self, to: impl Write) -> Result<()> {
        self.table.write(to)
    }
}

/// Exports every document of `source` to a new or empty folder.
///
/// The manifest is written last, so a folder without one is an unfinished export.
pub async fn export_to_folder(
    source: &dyn Source,
    folder: &Path,
    mut progress: impl FnMut(&ExportSummary),
) -> Result<ExportSummary> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::conflict(format!(
            "{} is not empty; export to a new folder",
            folder.display()
        )));
    }
    let mut exporter = Exporter::new()?;
    let mut cases = CaseExporter::new()?;
    let mut summary = ExportSummary::default();
    let (mut documents, mut cursor) = source.page(None).await?;
    if let Some(case) = source.whole_case() {
        add_case(source, &mut cases, case).await?;
    } else if documents.is_empty() && cursor.is_none() {
        return Err(Error::not_found(
            "there are no documents to export; check the case or the query",
        ));
    }
    fs::create_dir_all(folder)
        .map_err(|cause| Error::io(format_args!("cannot make {}", folder.display()), &cause))?;

    loop {
        let placed: Vec<_> = documents
            .into_iter()
            .map(|document| (exporter.path(&document), document))
            .collect();
        let copy = async |(path, document): (Option<String>, Document)| {
            let copied = copy_content(source, &document, folder, path.as_deref()).await;
            (path, document, copied)
        };
        let mut copies = stream::iter(placed).map(copy).buffered(CONCURRENCY);
        while let Some((path, document, copied)) = copies.next().await {
            // Without its case's groups, an import would show the document to everyone.
            let copied = match copied {
                Ok(()) => add_case(source, &mut cases, &document.case).await,
                failure => failure,
            };
            match copied {
                Err(error) if error.kind() == ErrorKind::Full => return Err(error),
                Err(error) => summary.failures.push(Exporter::failure(&document, &error)),
                Ok(()) => {
                    exporter.add(&document, path.as_deref())?;
                    summary.documents += 1;
                    summary.files += u64::from(path.is_some());
                    summary.bytes += document.content.map_or(0, |content| content.size);
                }
            }
            progress(&summary);
        }
        if cursor.is_none() {
            break;
        }
        (documents, cursor) = source.page(cursor).await?;
    }

    if !summary.failures.is_empty() {
        let lines = summary.failures.join("\r\n") + "\r\n";
        fs::write(folder.join(Exporter::LEFT_OUT), lines).map_err(failed)?;
    }
    cases.write(File::create(folder.join(CaseExporter::FILE)).map_err(failed)?)?;
    exporter.write_manifest(File::create(folder.join(MANIFEST)).map_err(failed)?)?;
    Ok(summary)
}

async fn add_case(source: &dyn Source, cases: &mut CaseExporter, case: &CaseId) -> Result<()> {
    if cases.lacks(case)
        && let Some(record) = source.case(case).await?
    {
        cases.add(&record)?;
    }
    Ok(())
}

async fn copy_content(
    source: &dyn Source,
    document: &Document,
    folder: &Path,
    path: Option<&str>,
) -> Result<()> {
    if let (Some(path), Some(content)) = (path, &document.content) {
        let body = source.content(document).await?;
        save(body, &folder.join(path), Some(&content.sha256)).await?;
    }
    Ok(())
}

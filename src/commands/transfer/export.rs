//! `export`.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use casestore_core::{Case, CaseId, Document, ErrorKind, content::ByteStream, limits};
use casestore_transfer::{ExportSummary, Exporter, Source};
use clap::Args;
use reqwest::Method;

use crate::{
    client::{Client, Page, Request, warn},
    commands::files::save,
    commands::time_zone::TimeZone,
    output::{self, Output},
    terminal::note,
};

/// Write a case or a search's hits as files, with a manifest and their cases, which import back with their rules
#[derive(Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:
  casestore export CLM-2024-0001 ./for-counsel
  casestore export --query 'type:estimate amount:>1000' estimates.zip"
)]
pub struct Export {
    #[arg(required_unless_present = "query")]
    case: Option<CaseId>,
    /// A new folder, a file ending in .zip, or - for a ZIP on standard output
    #[arg(value_name = "DIR")]
    to: PathBuf,
    /// Only documents that match. With no case, it searches all cases
    #[arg(short, long, visible_alias = "search", allow_hyphen_values = true)]
    query: Option<String>,
    #[command(flatten)]
    time_zone: TimeZone,
}

/// The documents that an export's arguments select.
struct Selection<'a> {
    client: &'a Client,
    export: &'a Export,
}

#[async_trait]
impl Source for Selection<'_> {
    async fn page(
        &self,
        cursor: Option<String>,
    ) -> casestore_core::Result<(Vec<Document>, Option<String>)> {
        let is_first = cursor.is_none();
        let request = match &self.export.case {
            Some(case) => self.client.get(&["cases", case.as_str(), "documents"]),
            None => self.client.get(&["search"]).query("sort", "created_at"),
        };
        let page: Page<Document> = request
            .query("q", &self.export.query)
            .query("tz", &self.export.time_zone.name)
            .query("limit", limits::PAGE_ITEMS)
            .query("cursor", cursor)
            .json()
            .await?;
        if is_first {
            warn(&page.warnings);
        }
        Ok((
            page.items.into_iter().map(|item| item.value).collect(),
            page.next,
        ))
    }

    async fn case(&self, case: &CaseId) -> casestore_core::Result<Option<Case>> {
        self.client.get(&["cases", case.as_str()]).json().await
    }

    fn whole_case(&self) -> Option<&CaseId> {
        let Export { case, query, .. } = self.export;
        case.as_ref().filter(|_| query.is_none())
    }

    async fn content(&self, document: &Document) -> casestore_core::Result<ByteStream<'static>> {
        self.client
            .get(&[
                "cases",
                document.case.as_str(),
                "documents",
                &document.id.to_string(),
                "content",
            ])
            .query("version", document.version)
            .bytes()
            .await
    }
}

impl Export {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let is_zip = self
            .to
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
        if is_zip || self.to.as_os_str() == "-" {
            return self.save_zip(client).await;
        }

        // During a restore a listing shows only part of the documents, but the ZIP route refuses.
        let probe = self.zip(client, Method::HEAD).send().await;
        let is_restoring = probe.is_err_and(|error| error.kind() == ErrorKind::Conflict);
        ensure!(
            !is_restoring,
            "a restore into this repository has not finished; export once it has"
        );

        let own_export = serde_json::json!({"case": self.case});
        let recorded = client
            .post(&["audit", "exports"])
            .body(&own_export)
            .send()
            .await;
        // A missing case is named below, and an older server has no such route.
        if let Err(error) = recorded
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error.into());
        }

        let selection = Selection {
            client,
            export: &self,
        };
        let bar = output::progress("{spinner} {human_pos} documents");
        let progress = |summary: &ExportSummary| bar.set_position(summary.documents);
        let summary = casestore_transfer::export_to_folder(&selection, &self.to, progress).await?;
        drop(bar);

        for failure in &summary.failures {
            note(format_args!("left out {failure}"));
        }
        let documents = output::count(summary.documents, "document");
        let size = output::size(summary.bytes);
        output.summary(
            &summary,
            format_args!("Exported {documents} ({size}) to {}.", self.to.display()),
        )?;
        ensure!(
            summary.failures.is_empty(),
            "{} could not be read; `casestore check --hashes` says more",
            output::count(summary.failures.len() as u64, "document")
        );
        Ok(())
    }

    fn zip(&self, client: &Client, method: Method) -> Request {
        let request = match &self.case {
            Some(case) => client.request(method, &["cases", case.as_str(), "export"]),
            None => client.request(method, &["export"]),
        };
        request
            .query("q", &self.query)
            .query("tz", &self.time_zone.name)
    }

    async fn save_zip(&self, client: &Client) -> Result<()> {
        let mut tail = Vec::new();
        let keep_tail = |chunk: &[u8]| {
            tail.extend_from_slice(chunk);
            tail.drain(..tail.len().saturating_sub(Exporter::INCOMPLETE.len()));
        };
        let response = self.zip(client, Method::GET).send().await?;
        save(response, Some(&self.to), keep_tail).await?;
        if tail != Exporter::INCOMPLETE.as_bytes() {
            return Ok(());
        }
        if self.to.as_os_str() != "-" && self.to.is_file() {
            report_left_out(&self.to)?;
        }
        bail!(
            "the ZIP is whole, but lacks some documents; its {} says which",
            Exporter::LEFT_OUT
        )
    }
}

fn report_left_out(zip: &Path) -> Result<()> {
    let mut zip = zip::ZipArchive::new(File::open(zip)?)?;
    for failure in BufReader::new(zip.by_name(Exporter::LEFT_OUT)?).lines() {
        note(format_args!("left out {}", failure?));
    }
    Ok(())
}

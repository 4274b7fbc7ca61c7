//! `dispose`.

use std::{
    io::{BufReader, BufWriter, Seek, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use casestore_core::{CaseId, Document, DocumentId, Due};
use clap::Args;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::protection::confirm;
use crate::{
    client::{Client, Reply},
    commands::report_file::ReportFile,
    commands::time_zone::TimeZone,
    output::{self, Output, count},
    terminal::note,
};

/// List what is past its retention, and purge it if you confirm
#[derive(Args)]
#[command(after_help = "Examples:
  casestore dispose
  casestore dispose --query 'type:invoice @case.line:motor' --report disposed-2031.csv --yes")]
pub struct Dispose {
    /// Only the documents of this case
    #[arg(long)]
    case: Option<CaseId>,
    /// Only those that match. It sees their records and their cases, but not their text
    #[arg(short, long, allow_hyphen_values = true)]
    query: Option<String>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// Write each document, why it was due and what became of it to this new file, as CSV
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Purge without asking
    #[arg(long)]
    yes: bool,
    /// Also take documents that were stored after their retention ended
    #[arg(long)]
    include_late: bool,
}

#[derive(Deserialize)]
struct Disposals {
    documents: Vec<Reply<Document>>,
    /// An older server sends neither of these.
    #[serde(default)]
    due: Vec<Due>,
    #[serde(default)]
    late_left_out: u64,
    next: Option<String>,
}

impl Disposals {
    fn print(&self, output: Output, with_headings: bool) -> Result<()> {
        const HEADINGS: &[&str] = &[
            "CASE",
            "STATUS",
            "ID",
            "NAME",
            "STORED (UTC)",
            "RETENTION ENDED (UTC)",
            "WHY",
        ];
        let mut rows = Vec::new();
        for (index, document) in self.documents.iter().enumerate() {
            let due = self.due.get(index);
            if output.is_json {
                // The document's own JSON is kept as it came, with one more field.
                let fields = document
                    .json
                    .get()
                    .trim_end()
                    .strip_suffix('}')
                    .unwrap_or_default();
                output::json(format_args!(
                    "{fields},\"due\":{}}}",
                    serde_json::to_string(&due)?
                ))?;
                continue;
            }
            let cell = |of: fn(&Due) -> String| due.map(of).unwrap_or_default();
            rows.push(vec![
                document.value.case.to_string(),
                cell(|due| output::word(due.case_status)),
                document.value.id.to_string(),
                document.value.path(),
                cell(|due| output::time(due.stored_at)),
                cell(|due| output::time(due.retention_ended_at)),
                cell(|due| {
                    if due.is_late {
                        format!("{}; it was stored after that", due.reason)
                    } else {
                        due.reason.to_string()
                    }
                }),
            ]);
        }
        output::table(if with_headings { HEADINGS } else { &[] }, rows)
    }
}

const REPORT_HEADINGS: &[&str] = &[
    "case",
    "id",
    "name",
    "external_id",
    "sha256",
    "retention_ended_at",
    "why",
    "outcome",
    "purged_at",
];

/// What is confirmed is what was shown, so each document is kept, and kept on disk.
#[derive(Serialize, Deserialize)]
struct Shown {
    case: CaseId,
    id: DocumentId,
    revision: u64,
    /// Its row of the report, up to the outcome.
    cells: Vec<String>,
}

impl Shown {
    fn new(document: &Document, due: Option<&Due>) -> Self {
        Self {
            case: document.case.clone(),
            id: document.id,
            revision: document.revision,
            cells: vec![
                document.case.to_string(),
                document.id.to_string(),
                document.path(),
                document.external_id.clone().unwrap_or_default(),
                document
                    .content
                    .as_ref()
                    .map(|content| content.sha256.clone())
                    .unwrap_or_default(),
                due.map(|due| format!("{:.0}", due.retention_ended_at))
                    .unwrap_or_default(),
                due.map(|due| due.reason.clone()).unwrap_or_default(),
            ],
        }
    }
}

impl Dispose {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let create = |path| ReportFile::create(path, REPORT_HEADINGS);
        let mut report = self.report.as_deref().map(create).transpose()?;
        let mut spool = BufWriter::new(tempfile::tempfile()?);
        let total = self.list(client, output, &mut spool).await?;

        let is_confirmed = total > 0 && (self.yes || confirm("purge", "them")?);
        if total > 0 && !is_confirmed {
            note("nothing was purged; add --yes to purge them");
        }
        let mut list = spool.into_inner()?;
        list.rewind()?;
        let mut purged = 0;
        for shown in serde_json::Deserializer::from_reader(BufReader::new(list)).into_iter() {
            let shown: Shown = shown?;
            let mut outcome = ["due".to_owned(), String::new()];
            if is_confirmed {
                match self.purge(client, &shown).await {
                    Ok(()) => {
                        purged += 1;
                        outcome = ["purged".to_owned(), format!("{:.0}", Timestamp::now())];
                    }
                    Err(error) => {
                        note(format_args!("{}: {error}", shown.id));
                        outcome[0] = format!("failed: {error}");
                    }
                }
            }
            if let Some(report) = &mut report {
                report.add(&[&shown.cells[..], &outcome].concat())?;
            }
        }
        report.map(ReportFile::finish).transpose()?;

        if is_confirmed {
            note(format_args!("purged {purged}"));
            ensure!(
                purged == total,
                "{} could not be purged",
                count(total - purged, "document")
            );
        }
        Ok(())
    }

    /// Shows what is due, writes it to `spool`, and says how many there were.
    async fn list(&self, client: &Client, output: Output, spool: &mut impl Write) -> Result<u64> {
        if self.case.is_some() || self.query.is_some() {
            // An older server would ignore the scope, and list everything. It lacks this route too.
            let knows_scopes = client.get(&["retention-rules"]).send().await;
            knows_scopes.context("the server cannot dispose by case or query")?;
        }
        let mut total = 0;
        let mut late = 0;
        let mut cursor = None;
        loop {
            let request = client
                .get(&["disposals"])
                .query("include_late", self.include_late.then_some(true))
                .query("case", &self.case)
                .query("q", &self.query)
                .query("tz", &self.time_zone.name)
                .query("limit", 1000)
                .query("cursor", &cursor);
            let page: Disposals = request.json().await?;
            page.print(output, total == 0)?;
            for (index, document) in page.documents.iter().enumerate() {
                serde_json::to_writer(
                    &mut *spool,
                    &Shown::new(&document.value, page.due.get(index)),
                )?;
            }
            total += page.documents.len() as u64;
            late += page.late_left_out;
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        note(format_args!("{} past retention", count(total, "document")));
        if late > 0 {
            note(format_args!(
                "left out {} stored after retention ended; --include-late lists those too",
                count(late, "document")
            ));
        }
        Ok(total)
    }

    async fn purge(&self, client: &Client, shown: &Shown) -> casestore_core::Result<()> {
        client
            .post(&[
                "cases",
                shown.case.as_str(),
                "documents",
                &shown.id.to_string(),
                "dispose",
            ])
            .if_revision(Some(shown.revision))
            .query("lane", "bulk")
            .query("include_late", self.include_late.then_some(true))
            .send()
            .await?;
        Ok(())
    }
}

//! `audit`.

use std::io::Write;

use anyhow::Result;
use casestore_core::{AccessKind, AuditEvent, CaseId, DocumentId};
use clap::Args;
use reqwest::Method;

use super::protection::Subject;
use crate::{
    client::{Client, Reply, Request},
    output::{self, Output, Row, list, word},
};

/// Print who did what and when: in the whole repository, to a case, or to a document
#[derive(Args)]
#[command(after_help = "Examples:
  casestore audit CLM-2024-0001 --csv > audit.csv
  casestore audit --since 2026-11 --until 2026-11 --action downloaded
  casestore audit --since 7d --by desk-14")]
pub struct Audit {
    /// Without it, the whole repository, which needs an admin
    case: Option<CaseId>,
    /// Without it, the whole case
    id: Option<DocumentId>,
    /// From this time, UTC day or month; or for this long, such as 30d
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    since: Option<String>,
    /// Up to and including this time, UTC day or month
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    until: Option<String>,
    /// Only what this person did
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Only this action, such as downloaded or signed_in. Repeat it for several
    #[arg(long = "action", value_name = "ACTION")]
    actions: Vec<String>,
    /// Everything in this case, with its exports, refused deletions, notes and links
    #[arg(long = "case", value_name = "CASE", conflicts_with = "case")]
    in_case: Option<CaseId>,
    /// For a spreadsheet
    #[arg(long)]
    csv: bool,
}

fn detail(event: &AuditEvent) -> String {
    let route = event.from_case.as_ref().map(|from| {
        let to = event.case.as_ref().map_or("another case", CaseId::as_str);
        format!("from {from} to {to}")
    });
    let view = (event.access == Some(AccessKind::View)).then(|| "view".to_owned());
    let parts: Vec<_> = route
        .into_iter()
        .chain(view)
        .chain(event.changed.clone())
        .chain(event.reason.clone())
        .chain(event.subject.clone())
        .chain(event.query.clone())
        .collect();
    parts.join(", ")
}

impl Row for AuditEvent {
    const HEADINGS: &[&str] = &["AT", "BY", "ACTION", "DOCUMENT", "VERSION", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let document = self.document.map(|id| id.to_string());
        let version = self.version.map(|version| version.to_string());
        vec![
            format!("{:.3}", self.at),
            self.by.clone(),
            word(self.action),
            document.unwrap_or_default(),
            version.unwrap_or_default(),
            detail(self),
        ]
    }
}

/// An event among those of many cases.
#[derive(serde::Deserialize)]
pub struct EventWithCase(AuditEvent);

impl Row for EventWithCase {
    const HEADINGS: &[&str] = &[
        "AT", "BY", "ACTION", "CASE", "DOCUMENT", "VERSION", "DETAIL",
    ];

    fn cells(&self) -> Vec<String> {
        let mut cells = self.0.cells();
        let case = self.0.case.as_ref().map_or("", CaseId::as_str);
        cells.insert(3, case.to_owned());
        cells
    }
}

impl Audit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let is_filtered = self.since.is_some()
            || self.until.is_some()
            || self.by.is_some()
            || !self.actions.is_empty();
        if let Some(case) = self.case.clone().filter(|_| !is_filtered) {
            let subject = Subject { case, id: self.id };
            let request = subject
                .request(client, Method::GET, &["audit"])
                .query("all", self.id.map(|_| true));
            return match self.csv {
                true => trail_as_csv(request).await,
                false => list::<AuditEvent>(request, output, "no events").await,
            };
        }

        let request = client
            .get(&["audit"])
            .query("since", self.since)
            .query("until", self.until)
            .query("by", self.by)
            .query("action", self.actions.join(","))
            .query("case", self.case.or(self.in_case))
            .query("document", self.id);
        if !self.csv {
            return list::<EventWithCase>(request, output, "no events").await;
        }
        let mut is_start = true;
        let write = |page: Vec<Reply<AuditEvent>>| {
            let events: Vec<_> = page.into_iter().map(|event| event.value).collect();
            let is_start = std::mem::take(&mut is_start);
            let mut csv = Vec::new();
            casestore_transfer::write_events(&mut csv, &events, is_start)?;
            output::written(std::io::stdout().write_all(&csv))
        };
        request.pages(write).await
    }
}

/// With the table's columns, which programs written for a case's trail expect.
async fn trail_as_csv(request: Request) -> Result<()> {
    let mut table = casestore_transfer::csv_writer(std::io::stdout())?;
    let headings = AuditEvent::HEADINGS.iter();
    table.write_record(headings.map(|heading| heading.to_lowercase()))?;
    let write = |events: Vec<Reply<AuditEvent>>| {
        for event in &events {
            let cells = event.value.cells();
            table.write_record(cells.iter().map(|cell| casestore_transfer::inert(cell)))?;
        }
        anyhow::Ok(())
    };
    request.pages(write).await?;
    output::written(table.flush())
}

//! `audit`.

use anyhow::Result;
use casestore_core::AuditEvent;
use clap::Args;
use reqwest::Method;

use super::protection::Subject;
use crate::{
    client::{Client, Reply},
    output::{self, Output, Row, list, word},
};

/// Print who did what to a case or a document, and when
#[derive(Args)]
#[command(after_help = "Example:\n  casestore audit CLM-2024-0001 --csv > audit.csv")]
pub struct Audit {
    #[command(flatten)]
    subject: Subject,
    /// For a spreadsheet
    #[arg(long)]
    csv: bool,
}

impl Row for AuditEvent {
    const HEADINGS: &[&str] = &["AT", "BY", "ACTION", "DOCUMENT", "VERSION", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let route = self.from_case.as_ref().map(|from| {
            let to = self
                .case
                .as_ref()
                .map_or("another case", |case| case.as_str());
            format!("from {from} to {to}")
        });
        let detail: Vec<_> = route
            .into_iter()
            .chain(self.changed.clone())
            .chain(self.reason.clone())
            .collect();
        let document = self.document.map(|id| id.to_string());
        let version = self.version.map(|version| version.to_string());
        vec![
            format!("{:.3}", self.at),
            self.by.clone(),
            word(self.action),
            document.unwrap_or_default(),
            version.unwrap_or_default(),
            detail.join(", "),
        ]
    }
}

impl Audit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let request = self.subject.request(client, Method::GET, &["audit"]);
        if !self.csv {
            return list::<AuditEvent>(request, output, "no events").await;
        }
        let mut table = casestore_transfer::csv_writer(std::io::stdout())?;
        table.write_record(
            AuditEvent::HEADINGS
                .iter()
                .map(|heading| heading.to_lowercase()),
        )?;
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
}

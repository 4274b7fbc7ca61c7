//! `hold` and `dispose`, and the options for groups and retention that other commands share.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use casestore_core::{CaseId, Document, DocumentId, Due};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    client::{Client, Reply, Request},
    commands::arguments::Address,
    output::{self, Output, Row, count},
    terminal::note,
};

/// What an admin can set on a case or a document.
#[derive(Args)]
pub struct Guards {
    /// Let only this group see it, beside admins. Repeat it for several; they replace the old ones
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Remove all its groups
    #[arg(long, conflicts_with = "groups")]
    no_groups: bool,
    /// Keep it through this date. It can never be brought forward
    #[arg(long, value_name = "DATE")]
    retain_until: Option<String>,
}

impl Guards {
    pub fn patch(self) -> Map<String, Value> {
        let mut patch = Map::new();
        if self.no_groups || !self.groups.is_empty() {
            patch.insert("groups".to_owned(), self.groups.into());
        }
        if let Some(date) = self.retain_until {
            patch.insert("retain_until".to_owned(), date.into());
        }
        patch
    }
}

pub fn facts(
    groups: &[String],
    retain_until: Option<Timestamp>,
    holds: &[casestore_core::Hold],
) -> Vec<(&'static str, Option<String>)> {
    let mut facts = vec![
        ("groups", (!groups.is_empty()).then(|| groups.join(", "))),
        (
            "retained until",
            retain_until.map(|end| format!("{end:.0}")),
        ),
    ];
    for hold in holds {
        facts.push(("hold", Some(format!("{}: {}", hold.id, hold.reason))));
    }
    facts
}

/// A case, or one document in it.
#[derive(Args)]
pub struct Subject {
    case: CaseId,
    /// Without it, the whole case
    id: Option<DocumentId>,
}

impl Subject {
    pub fn request(&self, client: &Client, method: Method, under: &[&str]) -> Request {
        match self.id {
            Some(id) => Address {
                case: self.case.clone(),
                id,
            }
            .request(client, method, under),
            None => client.request(method, &[&["cases", self.case.as_str()], under].concat()),
        }
    }
}

#[derive(Subcommand)]
pub enum Hold {
    /// Keep a case or a document from being deleted, purged or moved out
    #[command(
        alias = "add",
        after_help = "Example:\n  casestore hold place CLM-2024-0001 --reason 'Subpoena of 3 May'"
    )]
    Place {
        #[command(flatten)]
        subject: Subject,
        #[arg(long)]
        reason: String,
    },
    /// List the holds on a case or a document
    #[command(alias = "ls")]
    List(Subject),
    /// Release one hold
    Release {
        #[command(flatten)]
        subject: Subject,
        /// The hold's ID
        #[arg(long)]
        hold: String,
    },
}

#[derive(Deserialize)]
struct Held {
    #[serde(default)]
    holds: Vec<Reply<casestore_core::Hold>>,
}

impl Row for casestore_core::Hold {
    const HEADINGS: &[&str] = &["HOLD", "PLACED (UTC)", "BY", "REASON"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.clone(),
            output::time(self.placed_at),
            self.placed_by.clone(),
            self.reason.clone(),
        ]
    }
}

impl Hold {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let request = match self {
            Self::Place { subject, reason } => {
                let reply: Reply<casestore_core::Hold> = subject
                    .request(client, Method::POST, &["holds"])
                    .body(&json!({ "reason": reason }))
                    .json()
                    .await?;
                return output.row(reply);
            }
            Self::List(subject) => subject.request(client, Method::GET, &[]),
            Self::Release { subject, hold } => {
                subject.request(client, Method::DELETE, &["holds", &hold])
            }
        };
        let holds = request.json::<Held>().await?.holds;
        note(count(holds.len() as u64, "hold"));
        output.rows(&holds, true)
    }
}

/// List what is past its retention, and purge it if you confirm
#[derive(Args)]
pub struct Dispose {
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

impl Dispose {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        // What is confirmed is what was shown, so the list is kept, and kept on disk.
        let mut shown = csv::Writer::from_writer(tempfile::tempfile()?);
        let mut total = 0;
        let mut cursor = None;
        let include_late = self.include_late.then_some(true);
        let mut late = 0;
        loop {
            let request = client
                .get(&["disposals"])
                .query("include_late", include_late);
            let page: Disposals = request
                .query("limit", 1000)
                .query("cursor", &cursor)
                .json()
                .await?;
            page.print(output, total == 0)?;
            for reply in &page.documents {
                let document = &reply.value;
                shown.serialize((
                    document.case.as_str(),
                    document.id.to_string(),
                    document.revision,
                ))?;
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
        if total == 0 || !(self.yes || confirm()?) {
            return Ok(());
        }

        let mut list = shown.into_inner()?;
        std::io::Seek::rewind(&mut list)?;
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(list);
        let mut purged = 0;
        for row in reader.deserialize() {
            let (case, id, revision): (String, String, u64) = row?;
            let request = client
                .post(&["cases", &case, "documents", &id, "dispose"])
                .if_revision(Some(revision))
                .query("lane", "bulk")
                .query("include_late", include_late);
            match request.send().await {
                Ok(_) => purged += 1,
                Err(error) => note(format_args!("{id}: {error}")),
            }
        }
        note(format_args!("purged {purged}"));
        ensure!(
            purged == total,
            "{} could not be purged",
            count(total - purged, "document")
        );
        Ok(())
    }
}

fn confirm() -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        note("nothing was purged; add --yes to purge them");
        return Ok(false);
    }
    note("Type `purge` to erase them for good:");
    let answer = std::io::stdin().lines().next().transpose()?;
    Ok(answer.is_some_and(|answer| answer.trim() == "purge"))
}

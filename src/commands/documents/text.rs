//! `text`: reading and redoing extracted text.

use anyhow::{Result, bail};
use casestore_core::{Document, DocumentText, Job, JobState, TextStatus, UnreadPart};
use casestore_crawler::Status;
use clap::Subcommand;
use reqwest::Method;

use crate::{
    client::{Client, Page, Reply},
    commands::{arguments::Address, bulk::follow, search::index},
    output::{self, Output, word},
    terminal::note,
};

pub const EXAMPLES: &str = "Examples:
  casestore text get CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21
  casestore search '' --facet @text
  casestore text retry '@text:failed'
  casestore text upgrade --rate 10";

#[derive(Subcommand)]
pub enum Text {
    /// Print a document's text, or say why it has none
    Get(Address),
    /// Extract again the text of every document that a search finds
    Retry {
        #[arg(
            default_value = "@text:failed OR @text:needs_ocr",
            allow_hyphen_values = true
        )]
        query: String,
    },
    /// Extract text again wherever a newer filter, or a program installed since, would read more
    Upgrade {
        /// The most documents to take in a second [default: as many as the workers have time for]
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
        rate: Option<u32>,
        /// Only count them
        #[arg(long)]
        dry_run: bool,
    },
}

impl Text {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Get(address) => {
                let request = address.request(client, Method::GET, &["text"]);
                print(request.json().await?, output)
            }
            Self::Retry { query } => retry(client, &query, output).await,
            Self::Upgrade { rate, dry_run } => upgrade(client, rate, dry_run, output).await,
        }
    }
}

fn print(reply: Reply<DocumentText>, output: Output) -> Result<()> {
    if output.is_json {
        return output::json(reply.json);
    }
    let DocumentText {
        status,
        reason,
        text,
        unread,
        ..
    } = reply.value;
    let explanation = match reason {
        Some(reason) => format!("{}: {reason}", word(status)),
        None => word(status),
    };
    if text.is_empty() {
        bail!("the document has no text ({explanation})");
    }
    if unread.len() > 1 {
        note(format_args!("{}; these parts were not read:", word(status)));
        for UnreadPart { part, reason, .. } in unread {
            let part = if part.is_empty() { "the file" } else { &part };
            note(format_args!("  {part}: {reason}"));
        }
    } else if status != TextStatus::Done {
        note(explanation);
    }
    output::line(text.trim_end())
}

async fn retry(client: &Client, query: &str, output: Output) -> Result<()> {
    let mut queued = 0;
    let mut cursor = None;
    loop {
        // An order that retrying cannot change, so that no page skips or repeats a document.
        let search = client
            .get(&["search"])
            .query("q", query)
            .query("sort", "created_at")
            .query("limit", 1000);
        let page: Page<Document> = search.query("cursor", &cursor).json().await?;
        for hit in page.items {
            let Document {
                case, id, content, ..
            } = hit.value;
            if content.is_none() {
                continue;
            }
            Address { case, id }
                .request(client, Method::POST, &["text", "retry"])
                .query("lane", "bulk")
                .send()
                .await?;
            queued += 1;
        }
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }

    if output.is_json {
        output::line(serde_json::json!({ "queued": queued }))
    } else if queued == 0 {
        output::line("No document with content matches.")
    } else {
        output::line(format_args!(
            "Queued {}; `casestore index wait` returns when they are done.",
            output::count(queued, "document")
        ))
    }
}

async fn upgrade(client: &Client, rate: Option<u32>, dry_run: bool, output: Output) -> Result<()> {
    let request = client.post(&["text", "upgrade"]);
    let started = request
        .query("rate", rate)
        .query("dry_run", dry_run)
        .json()
        .await?;
    let reply: Reply<Job> = follow::wait(client, started).await?;
    let job = &reply.value;
    let documents = output::count(job.done, "document");
    if job.state != JobState::Done {
        bail!(
            "the job was {} after {documents}; run this again to go on",
            word(job.state)
        );
    }
    let status: Reply<Status> = client.get(&["status"]).json().await?;
    let outcome = if dry_run {
        "would be read again"
    } else if status.value.search_is_on {
        index::wait(client, None).await?;
        "read again"
    } else {
        "queued to be read again"
    };
    let current = job.unchanged;
    output.say(
        &reply,
        format_args!("{documents} {outcome}; {current} up to date."),
    )
}

use super::arguments::Address;
use anyhow::{Result, bail};
use casestore_core::{Document, DocumentText, TextStatus};
use clap::Subcommand;
use reqwest::Method;

use crate::{
    client::{Client, Page, Reply},
    output::{self, Output, note, word},
};

pub const EXAMPLES: &str = "Examples:
  casestore text get CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21
  casestore search '' --facet @text
  casestore text retry '@text:needs_ocr'";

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
}

impl Text {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Get(address) => print(
                address
                    .request(client, Method::GET, &["text"])
                    .json()
                    .await?,
                output,
            ),
            Self::Retry { query } => retry(client, &query, output).await,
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
        ..
    } = reply.value;
    let verdict = [Some(word(status)), reason]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(": ");
    if text.is_empty() {
        bail!("the document has no text ({verdict})");
    }
    if status != TextStatus::Done {
        note(verdict);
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
        for Document { case, id, .. } in page
            .items
            .into_iter()
            .map(|hit| hit.value)
            .filter(|document| document.content.is_some())
        {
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
    match output.is_json {
        true => output::line(serde_json::json!({ "queued": queued })),
        false if queued == 0 => output::line("No document with content matches."),
        false => output::line(format_args!(
            "Queued {}; `casestore index wait` returns when they are done.",
            output::count(queued, "document")
        )),
    }
}

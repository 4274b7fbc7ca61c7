//! `bundle`: one PDF of several documents.

use anyhow::Result;
use casestore_core::{CaseId, Document};
use casestore_pages::{BundleItem, BundleRequest};
use clap::Args;
use serde::Deserialize;

use crate::{
    client::{self, Client, Reply},
    output::Output,
};

/// Make one searchable PDF of a case's documents, with bookmarks, Bates numbers and redactions
#[derive(Args)]
#[command(after_help = "Example:
  casestore bundle CLM-2024-0001 --name 'For counsel' --stamp CLM --redact 4417-2290-8853 \\
    018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21:1-2 018e2c5b-0c00-7a10-8f52-1b9e0d3c4a77")]
pub struct Bundle {
    case: CaseId,
    /// The documents, in order. Without pages, all of them
    #[arg(required = true, value_name = "ID[:PAGES]", value_parser = item)]
    items: Vec<BundleItem>,
    /// The new document's name
    #[arg(long)]
    name: String,
    #[arg(long)]
    folder: Option<String>,
    /// A word or phrase to black out everywhere. Repeat it for several
    #[arg(long, value_name = "WORDS")]
    redact: Vec<String>,
    /// Number the pages after this prefix, as in ABC000001
    #[arg(long, value_name = "PREFIX")]
    stamp: Option<String>,
    /// The first page's number [default: 1]
    #[arg(long, value_name = "N")]
    first_number: Option<u32>,
}

fn item(text: &str) -> casestore_core::Result<BundleItem> {
    let (id, pages) = text.split_once(':').unwrap_or((text, ""));
    let mut item = BundleItem::new(id.parse()?);
    item.pages = Some(pages.to_owned());
    Ok(item)
}

#[derive(Deserialize)]
struct Warnings {
    warnings: Vec<String>,
}

impl Bundle {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let mut bundle = BundleRequest::default();
        bundle.name = self.name;
        bundle.folder = self.folder;
        bundle.items = self.items;
        bundle.redact = self.redact;
        bundle.stamp = self.stamp;
        bundle.first_number = self.first_number;
        let request = client.post(&["cases", self.case.as_str(), "bundles"]);
        let answer = request.body(&bundle).send().await?.bytes().await?;

        client::warn(&serde_json::from_slice::<Warnings>(&answer)?.warnings);
        output.row::<Document>(serde_json::from_slice::<Reply<_>>(&answer)?)
    }
}

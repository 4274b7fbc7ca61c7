//! `put` and `get`: storing and fetching files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use casestore_core::{CaseId, Document, NewDocument};
use clap::Args;
use reqwest::Method;

use crate::{
    client::{Client, Reply},
    commands::{
        arguments::{Address, AttributeOptions},
        files::{open_source, save},
    },
    output::{self, Output},
    terminal::note,
};

/// Store files in a case
#[derive(Args)]
#[command(after_help = "Examples:
  casestore put CLM-2024-0001 photo1.jpg photo2.jpg --folder photos
  casestore put 2024/CV/17 order.pdf --attr type=order --attr filed=2024-03-01")]
pub struct Put {
    case: CaseId,
    /// Files to store; - reads standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    attributes: AttributeOptions,
    /// The document's name [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// A folder inside the case
    #[arg(long)]
    folder: Option<String>,
    /// Your own ID for it, which makes repeating the command safe
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// Let only this group see it, among those who may see the case
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Return once it is searchable
    #[arg(long)]
    wait: bool,
}

impl Put {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let mut stored = Vec::new();
        for path in &self.files {
            match self.store(client, path).await {
                Ok(document) => stored.push(document),
                Err(error) => note(format_args!("{}: {error:#}", path.display())),
            }
        }
        output.rows(&stored, true)?;
        let failed = self.files.len() - stored.len();
        ensure!(
            failed == 0,
            "{failed} of {} could not be stored",
            output::count(self.files.len() as u64, "file")
        );
        if self.wait {
            client
                .post(&["wait"])
                .query("index", casestore_search::DEFAULT_INDEX)
                .send()
                .await
                .context("stored, but not yet searchable")?;
        }
        Ok(())
    }

    async fn store(&self, client: &Client, path: &Path) -> Result<Reply<Document>> {
        let content = open_source(path).await?;
        let name = match &self.name {
            Some(name) => name.clone(),
            None => path
                .file_name()
                .filter(|name| *name != "-")
                .context("standard input has no name; give one with --name")?
                .to_string_lossy()
                .into_owned(),
        };
        let mut new = NewDocument::named(name);
        new.folder = self.folder.clone();
        new.external_id = self.external_id.clone();
        new.attributes = self.attributes.attributes();
        new.groups.clone_from(&self.groups);
        Ok(client.upload(&self.case, &new, content)?.json().await?)
    }
}

/// Fetch a document's content
#[derive(Args)]
#[command(
    after_help = "Example:\n  casestore get CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 -o estimate.pdf"
)]
pub struct Get {
    #[command(flatten)]
    address: Address,
    /// Write it here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An older version
    #[arg(long, value_name = "N")]
    version: Option<u64>,
}

impl Get {
    pub async fn run(self, client: &Client) -> Result<()> {
        let response = self
            .address
            .request(client, Method::GET, &["content"])
            .query("version", self.version)
            .send()
            .await?;
        save(response, self.output.as_deref(), |_| {}).await
    }
}

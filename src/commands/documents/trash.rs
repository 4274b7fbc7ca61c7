//! `rm` and `trash`.

use anyhow::Result;
use casestore_core::Document;
use clap::{Args, Subcommand};
use reqwest::Method;

use crate::{
    client::Client,
    commands::arguments::Address,
    output::{Output, list},
    terminal::note,
};

/// Move a document to the trash
#[derive(Args)]
#[command(
    after_help = "Example:\n  casestore rm CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21"
)]
pub struct Remove {
    #[command(flatten)]
    address: Address,
}

impl Remove {
    pub async fn run(self, client: &Client) -> Result<()> {
        self.address
            .request(client, Method::DELETE, &[])
            .send()
            .await?;
        note("moved to the trash; `casestore trash restore` brings it back");
        Ok(())
    }
}

#[derive(Subcommand)]
pub enum Trash {
    /// Bring a document back
    Restore(Address),
    /// List a case's trash
    #[command(alias = "ls")]
    List { case: casestore_core::CaseId },
    /// Erase a document in the trash for good: every version, its text and its index entries
    Purge(Address),
}

impl Trash {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List { case } => {
                let request = client.get(&["cases", case.as_str(), "trash"]);
                list::<Document>(request, output, "the trash is empty").await
            }
            Self::Purge(address) => {
                let request = address.request(client, Method::POST, &["purge"]);
                request.send().await?;
                note("purged");
                Ok(())
            }
            Self::Restore(address) => {
                let request = address.request(client, Method::POST, &["restore"]);
                output.row::<Document>(request.json().await?)
            }
        }
    }
}

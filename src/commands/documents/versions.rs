//! `version`: versions and check-outs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use casestore_core::Document;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use crate::{
    client::{Client, Reply, Request, streamed},
    commands::{
        arguments::{Address, moment},
        files::open_source,
    },
    output::{self, Output, Row, list},
};

pub const EXAMPLES: &str = "Examples:
  casestore version add CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 estimate.pdf -m 'Adds the gutters'
  casestore get CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 --version 1 -o first.pdf";

#[derive(Args)]
pub struct NewContent {
    #[command(flatten)]
    address: Address,
    file: PathBuf,
    #[arg(short = 'm', long)]
    comment: Option<String>,
}

#[derive(Subcommand)]
pub enum Version {
    /// Replace a document's content, and keep the old
    Add(NewContent),
    /// List a document's versions
    #[command(alias = "ls")]
    List(Address),
    /// Make an old version's content the newest version
    Revert {
        #[command(flatten)]
        address: Address,
        version: u64,
        #[arg(short = 'm', long)]
        comment: Option<String>,
    },
    /// Keep others from changing a document
    Checkout {
        #[command(flatten)]
        address: Address,
        /// A date, a time, or a length such as 2h [default: 7d]
        #[arg(long, value_name = "WHEN", value_parser = moment)]
        expires: Option<Timestamp>,
    },
    /// Add a version, and end your check-out
    Checkin(NewContent),
    /// End a check-out with no new version: your own, or as an admin anyone's
    CancelCheckout(Address),
}

impl Row for casestore_core::Version {
    const HEADINGS: &[&str] = &["VERSION", "CREATED (UTC)", "BY", "SIZE", "COMMENT"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.version.to_string(),
            output::time(self.created_at),
            self.created_by.clone(),
            output::size(self.content.size),
            self.comment.clone().unwrap_or_default(),
        ]
    }
}

impl NewContent {
    async fn request(self, client: &Client, method: Method, route: &str) -> Result<Request> {
        let content = open_source(&self.file)
            .await
            .with_context(|| self.file.display().to_string())?;
        Ok(self
            .address
            .request(client, method, &[route])
            .query("comment", self.comment)
            .query(
                "file_name",
                self.file
                    .file_name()
                    .filter(|name| *name != "-")
                    .map(|name| name.to_string_lossy()),
            )
            .with(|request| request.body(streamed(content))))
    }
}

impl Version {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let request = match self {
            Self::Add(new) => new.request(client, Method::PUT, "content").await?,
            Self::List(address) => {
                let request = address.request(client, Method::GET, &["versions"]);
                return list::<casestore_core::Version>(request, output, "no versions").await;
            }
            Self::Revert {
                address,
                version,
                comment,
            } => address
                .request(client, Method::POST, &["revert"])
                .body(&json!({"version": version, "comment": comment})),
            Self::Checkout { address, expires } => address
                .request(client, Method::POST, &["checkout"])
                .body(&json!({ "expires_at": expires })),
            Self::Checkin(new) => new.request(client, Method::POST, "checkin").await?,
            Self::CancelCheckout(address) => address.request(client, Method::DELETE, &["checkout"]),
        };
        let reply: Reply<Document> = request.json().await?;
        let Document {
            name,
            version,
            checkout,
            ..
        } = &reply.value;
        let checkout = checkout.as_ref().map(|checkout| {
            format!(
                ", checked out by {} until {:.0}",
                checkout.by, checkout.expires_at
            )
        });
        output.say(
            &reply,
            format_args!(
                "{name} is at version {version}{}.",
                checkout.unwrap_or_default()
            ),
        )
    }
}

//! `share`: links for people who cannot sign in.

use anyhow::{Context, Result};
use clap::Args;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::{
    client::{Client, Reply},
    commands::arguments::{Address, path_segment},
    output::{self, Output, Row, unpaged_list},
    terminal::note,
};

/// Make a link that gives a document to an outsider, or list or revoke its links
#[derive(Args)]
#[command(after_help = "Examples:
  casestore share CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 --expires 14d -m 'Outside counsel'
  casestore share CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 --revoke 5d41402abc4b2a76")]
pub struct Share {
    #[command(flatten)]
    address: Address,
    /// A length such as 12h, a time, or the last UTC day [default: 7d]
    #[arg(long, value_name = "WHEN")]
    expires: Option<String>,
    /// An older version
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// Whom it is for
    #[arg(short = 'm', long)]
    comment: Option<String>,
    /// List the links that have not ended
    #[arg(long, conflicts_with_all = ["expires", "version", "comment", "revoke"])]
    list: bool,
    /// Stop the link with this ID
    #[arg(long, value_name = "LINK", conflicts_with_all = ["expires", "version", "comment"])]
    revoke: Option<String>,
}

#[derive(Deserialize)]
struct Created {
    id: String,
    url: String,
    expires_at: jiff::Timestamp,
}

impl Row for casestore_core::Share {
    const HEADINGS: &[&str] = &["LINK", "VERSION", "BY", "EXPIRES (UTC)", "COMMENT"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.clone(),
            self.version.to_string(),
            self.created_by.clone(),
            output::time(self.expires_at),
            self.comment.clone().unwrap_or_default(),
        ]
    }
}

impl Share {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let address = &self.address;
        if self.list {
            let request = address.request(client, Method::GET, &["shares"]);
            return unpaged_list::<casestore_core::Share>(request, output, "no links").await;
        }
        if let Some(id) = &self.revoke {
            let id = path_segment(id).context("that is not a link's ID; find it with --list")?;
            address
                .request(client, Method::DELETE, &["shares", &id])
                .send()
                .await?;
            return output.summary(&json!({ "revoked": id }), "The link is revoked.");
        }

        let new =
            json!({"expires": self.expires, "version": self.version, "comment": self.comment});
        let reply: Reply<Created> = address
            .request(client, Method::POST, &["shares"])
            .body(&new)
            .json()
            .await?;
        let Created {
            id,
            url,
            expires_at,
        } = &reply.value;
        note(format_args!(
            "the link {id} works until {} UTC, and is shown only now",
            output::time(*expires_at)
        ));
        output.say(&reply, url)
    }
}

//! `show`, `mv` and `edit`: a document's record.

use std::collections::BTreeMap;

use anyhow::Result;
use casestore_core::{AttributeValue, CaseId, Document, DocumentId};
use clap::Args;
use reqwest::Method;
use serde::Serialize;

use crate::{
    client::{Client, Reply},
    commands::{
        arguments::{Address, AttributeOptions, Past},
        governance::{
            protection::{self, Guards},
            retention,
        },
    },
    output::{self, Output},
};

/// Show a document's record, as it is or as it was
#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Show {
    /// The ID alone is enough
    case: Option<CaseId>,
    id: DocumentId,
    #[command(flatten)]
    past: Past,
}

impl Show {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let request = match self.case {
            Some(case) => Address { case, id: self.id }.request(client, Method::GET, &[]),
            None => client.get(&["documents", &self.id.to_string()]),
        };
        let reply: Reply<Document> = self.past.add_to(request).json().await?;
        if output.is_json {
            return output::json(reply.json);
        }

        let document = reply.value;
        let content = document.content.as_ref();
        let type_and_size = content
            .map(|content| format!("{}, {}", content.media_type, output::size(content.size)));
        let version = format!("{} (revision {})", document.version, document.revision);
        let created = format!("{:.0} by {}", document.created_at, document.created_by);
        let modified = format!("{:.0} by {}", document.modified_at, document.modified_by);
        let checkout = document
            .checkout
            .as_ref()
            .map(|checkout| format!("by {} until {:.0}", checkout.by, checkout.expires_at));
        let facts = [
            ("case", Some(document.case.to_string())),
            ("id", Some(document.id.to_string())),
            ("name", Some(document.path())),
            ("external ID", document.external_id.clone()),
            ("content", type_and_size),
            ("sha256", content.map(|content| content.sha256.clone())),
            ("version", Some(version)),
            ("created", Some(created)),
            ("modified", Some(modified)),
            ("checked out", checkout),
        ];
        let mut guards =
            protection::facts(&document.groups, document.retain_until, &document.holds);
        guards.push(("retained after closing", document.period_in_words()));
        // The rules cover the document as it is now.
        if !self.past.is_given() {
            guards.extend(retention::facts(client, &document).await?);
        }
        output::facts(facts.into_iter().chain(guards), &document.attributes)
    }
}

/// Move a document to another case, with its ID, versions and history
#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    address: Address,
    to: CaseId,
    /// Move it even though it is retained. Its retention goes along. This needs an admin
    #[arg(long)]
    refile: bool,
}

impl Move {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let reply: Reply<Document> = self
            .address
            .request(client, Method::POST, &["move"])
            .query("refile", self.refile.then_some(true))
            .body(&serde_json::json!({"case": self.to}))
            .json()
            .await?;
        output.say(
            &reply,
            format_args!("{} is now in {}.", reply.value.name, reply.value.case),
        )
    }
}

/// Change a document's name, folder, attributes, groups or retention
#[derive(Args)]
#[command(
    after_help = "Example:\n  casestore edit CLM-2024-0001 018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21 --attr status=approved --remove draft"
)]
pub struct Edit {
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    changes: Changes,
    /// Refuse if the document is no longer at this revision
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,
}

/// What an edit of one document, or of many, can change.
#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    attributes: AttributeOptions,
    /// An attribute to remove
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    folder: Option<String>,
    #[command(flatten)]
    guards: Guards,
}

#[derive(Serialize)]
pub struct Patch {
    #[serde(flatten)]
    guards: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    attributes: BTreeMap<String, Option<AttributeValue>>,
}

impl Changes {
    pub fn patch(self) -> Patch {
        Patch {
            guards: self.guards.patch(),
            name: self.name,
            folder: self.folder,
            attributes: self.attributes.edits(&self.remove),
        }
    }
}

impl Edit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let patch = self.changes.patch();
        let reply: Reply<Document> = self
            .address
            .request(client, Method::PATCH, &[])
            .if_revision(self.if_revision)
            .body(&patch)
            .json()
            .await?;
        output.row(reply)
    }
}

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use casestore_core::{
    AttributeValue, CaseId, CaseSummary, Document, DocumentId, NewDocument, query::Sort,
};
use clap::Args;
use reqwest::Method;
use serde::Serialize;

use super::{
    arguments::{Address, AttributeOptions},
    files::{open_source, save},
    sorted,
};
use crate::{
    client::{Client, Reply},
    output::{self, Output, list, note},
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

/// Show a document's record
#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Show {
    /// The ID alone is enough
    case: Option<CaseId>,
    id: DocumentId,
}

impl Show {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let request = match self.case {
            Some(case) => Address { case, id: self.id }.request(client, Method::GET, &[]),
            None => client.get(&["documents", &self.id.to_string()]),
        };
        let reply: Reply<Document> = request.json().await?;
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
        let guards =
            super::protection::facts(&document.groups, document.retain_until, &document.holds);
        output::facts(facts.into_iter().chain(guards), &document.attributes)
    }
}

/// Move a document to another case, with its ID, versions and history
#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    address: Address,
    to: CaseId,
}

impl Move {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let reply: Reply<Document> = self
            .address
            .request(client, Method::POST, &["move"])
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
    attributes: AttributeOptions,
    /// An attribute to remove
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    folder: Option<String>,
    #[command(flatten)]
    guards: super::protection::Guards,
    /// Refuse if the document is no longer at this revision
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,
}

#[derive(Serialize)]
struct Patch {
    #[serde(flatten)]
    guards: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    attributes: BTreeMap<String, Option<AttributeValue>>,
}

impl Edit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let patch = Patch {
            guards: self.guards.patch(),
            name: self.name,
            folder: self.folder,
            attributes: self.attributes.edits(&self.remove),
        };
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

/// List a case's documents, or the cases
#[derive(Args)]
#[command(
    after_help = "Examples:\n  casestore ls --prefix CLM-2024\n  casestore ls CLM-2024-0001 --query type:estimate --sort=-amount"
)]
pub struct List {
    case: Option<CaseId>,
    /// Only documents whose name or attributes match
    #[arg(short, long, requires = "case", allow_hyphen_values = true)]
    query: Option<String>,
    /// Order by this field or attribute; -FIELD for descending
    #[arg(
        long,
        value_name = "FIELD",
        requires = "case",
        allow_hyphen_values = true
    )]
    sort: Option<String>,
    /// Only cases whose IDs begin so
    #[arg(long, conflicts_with = "case")]
    prefix: Option<String>,
}

impl List {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Some(case) = &self.case else {
            let request = client.get(&["cases"]).query("prefix", &self.prefix);
            return list::<CaseSummary>(request, output, "no cases").await;
        };
        let listing = |query: Option<&str>| {
            client
                .get(&["cases", case.as_str(), "documents"])
                .query("q", query)
        };
        let query = self.query.as_deref();
        let sort = match self.sort.as_deref() {
            Some(field) => Sort::parse(field)?,
            None => None,
        };
        match sort {
            Some(sort) => sorted::list(listing, query, &sort, output).await,
            None => list::<Document>(listing(query), output, "no documents").await,
        }
    }
}

//! `case`: creating, showing, editing and closing cases.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use casestore_core::{AttributeValue, CaseId, CaseSummary, ErrorKind};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use super::{
    arguments::{AttributeOptions, Past},
    governance::{
        erase,
        protection::{self, Guards},
    },
    merge,
};
use crate::{
    client::{Client, Reply, Request},
    output::{self, Output, Row, word},
};

pub const EXAMPLES: &str = "Examples:
  casestore case create CLM-2024-0001 --title 'Hail damage' --group claims
  casestore case edit CLM-2024-0001 --attr policy=P-123 --retain-after-close 7y
  casestore case close CLM-2024-0001
  casestore case merge CLM-2024-0007 CLM-2024-0001

To list or find cases, use `casestore ls`, as in: casestore ls --query 'status:open adjuster:lee'";

#[derive(Subcommand)]
pub enum Case {
    /// Show a case's record, with its holds, as it is or as it was
    Show {
        case: CaseId,
        #[command(flatten)]
        past: Past,
    },
    /// Start a case that does not exist yet. A writer may give it groups that they belong to
    Create(Edit),
    /// Change a case's title, attributes, groups or retention, or start a case
    Edit(Edit),
    /// Close a case, which starts its retention after closing
    Close {
        case: CaseId,
    },
    /// Open a closed case again
    Reopen {
        case: CaseId,
    },
    /// Move all of one case's documents and trash into another, or follow that job
    Merge {
        from: CaseId,
        into: CaseId,
    },
    /// Stop a case's merge. What has moved stays where it is
    CancelMerge {
        from: CaseId,
    },
    Erase(erase::Erase),
}

#[derive(Args)]
pub struct Edit {
    case: CaseId,
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    attributes: AttributeOptions,
    /// An attribute to remove
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
    #[command(flatten)]
    guards: Guards,
    /// Keep its documents while it is open and this long after, such as 7y. It can never be shortened
    #[arg(long, value_name = "PERIOD")]
    retain_after_close: Option<String>,
}

#[derive(Serialize)]
struct Patch {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    attributes: BTreeMap<String, Option<AttributeValue>>,
    #[serde(flatten)]
    guards: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retain_after_close: Option<String>,
}

impl Row for CaseSummary {
    const HEADINGS: &[&str] = &["CASE", "CREATED (UTC)", "STATUS", "TITLE", "ATTRIBUTES"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.case.to_string(),
            output::time(self.created_at),
            word(self.status),
            self.title.clone().unwrap_or_default(),
            output::shortened(output::attributes(&self.attributes), 70),
        ]
    }
}

impl Case {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Show { case, past } => {
                let reply = past
                    .add_to(client.get(&["cases", case.as_str()]))
                    .json()
                    .await?;
                show(reply, output)
            }
            Self::Create(edit) => edit.create(client, output).await,
            Self::Edit(edit) => show(edit.request(client).json().await?, output),
            Self::Erase(erase) => erase.run(client, output).await,
            Self::Close { case } => set_status(client, &case, "closed", output).await,
            Self::Reopen { case } => set_status(client, &case, "open", output).await,
            Self::Merge { from, into } => merge::run(client, &from, &into, output).await,
            Self::CancelMerge { from } => merge::cancel(client, &from, output).await,
        }
    }
}

impl Edit {
    async fn create(self, client: &Client, output: Output) -> Result<()> {
        let case = self.case.clone();
        match self.request(client).if_revision(Some(0)).json().await {
            Err(error) if error.kind() == ErrorKind::Stale => {
                bail!("{case} exists already; change it with `casestore case edit`")
            }
            reply => show(reply?, output),
        }
    }

    fn request(self, client: &Client) -> Request {
        let patch = Patch {
            title: self.title,
            attributes: self.attributes.edits(&self.remove),
            guards: self.guards.patch(),
            retain_after_close: self.retain_after_close,
        };
        client
            .request(Method::PATCH, &["cases", self.case.as_str()])
            .body(&patch)
    }
}

async fn set_status(client: &Client, case: &CaseId, status: &str, output: Output) -> Result<()> {
    let route = ["cases", case.as_str()];
    // Read it first: a patch would start a case whose ID is mistyped.
    client.get(&route).send().await?;

    let patch = json!({ "status": status });
    let request = client.request(Method::PATCH, &route).body(&patch);
    show(request.json().await?, output)
}

fn show(reply: Reply<casestore_core::Case>, output: Output) -> Result<()> {
    if output.is_json {
        return output::json(reply.json);
    }

    let case = reply.value;
    let period = case.period_in_words();
    let status = match case.closed_at {
        Some(at) => format!("closed at {at:.0}"),
        None => "open".to_owned(),
    };
    let mut facts = vec![
        ("case", Some(case.case.to_string())),
        ("title", case.title),
        ("status", Some(status)),
        ("created", Some(format!("{:.0}", case.created_at))),
        ("erasure", case.erasure.map(word)),
        ("retained after closing", period),
    ];
    facts.extend(protection::facts(
        &case.groups,
        case.retain_until,
        &case.holds,
    ));
    output::facts(facts, &case.attributes)
}

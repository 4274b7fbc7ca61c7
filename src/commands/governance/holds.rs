//! `hold`.

use anyhow::{Result, bail};
use casestore_core::{BulkAction, BulkRequest, CaseId, DocumentId, NewHold, PlacedHold};
use clap::Subcommand;
use reqwest::Method;
use serde::Deserialize;

use super::protection::{Subject, reason_and_name};
use crate::{
    client::{Client, Reply, Request},
    commands::bulk::follow::{self, Reporting},
    output::{self, Output, Row, count, list},
    terminal::note,
};

pub const EXAMPLES: &str = "Examples:
  casestore hold place CLM-2024-0001 --reason 'Subpoena of 3 May' --name 'Smith v Acme'
  casestore hold list --name 'Smith v Acme'
  casestore hold release --name 'Smith v Acme'";

#[derive(Subcommand)]
pub enum Hold {
    /// Keep a case or a document from being deleted, purged or moved out
    #[command(alias = "add")]
    Place {
        #[command(flatten)]
        subject: Subject,
        #[arg(long)]
        reason: String,
        /// The matter that it belongs to. Holds of one name are listed and released together
        #[arg(long, visible_alias = "matter")]
        name: Option<String>,
    },
    /// List the holds on a case or a document or, with neither, those in all cases
    #[command(alias = "ls")]
    List {
        case: Option<CaseId>,
        /// Without it, the whole case
        id: Option<DocumentId>,
        /// Only the holds of this matter, and those with no name that have it as their reason
        #[arg(long, visible_alias = "matter", conflicts_with = "case")]
        name: Option<String>,
    },
    /// Release one hold, or all the holds of one matter
    Release {
        #[arg(required_unless_present = "name", requires = "hold")]
        case: Option<CaseId>,
        /// Without it, the whole case
        id: Option<DocumentId>,
        /// The hold's ID
        #[arg(long, requires = "case")]
        hold: Option<String>,
        /// Release every hold of this matter, in all cases
        #[arg(long, visible_alias = "matter", conflicts_with_all = ["case", "hold"])]
        name: Option<String>,
        #[command(flatten)]
        reporting: Reporting,
    },
}

#[derive(Deserialize)]
struct Held {
    #[serde(default)]
    holds: Vec<Reply<casestore_core::Hold>>,
}

impl Row for casestore_core::Hold {
    const HEADINGS: &[&str] = &["HOLD", "PLACED (UTC)", "BY", "REASON"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.id.clone(),
            output::time(self.placed_at),
            self.placed_by.clone(),
            reason_and_name(self),
        ]
    }
}

impl Row for PlacedHold {
    const HEADINGS: &[&str] = &["CASE", "DOCUMENT", "HOLD", "PLACED (UTC)", "BY", "REASON"];

    fn cells(&self) -> Vec<String> {
        let document = self
            .document
            .map_or("the whole case".to_owned(), |id| id.to_string());
        [vec![self.case.to_string(), document], self.hold.cells()].concat()
    }
}

impl Hold {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Place {
                subject,
                reason,
                name,
            } => {
                let request = subject.request(client, Method::POST, &["holds"]);
                output.row::<casestore_core::Hold>(
                    request.body(&NewHold::new(reason, name)).json().await?,
                )
            }
            Self::List {
                case: Some(case),
                id,
                ..
            } => {
                show_holds(
                    Subject { case, id }.request(client, Method::GET, &[]),
                    output,
                )
                .await
            }
            Self::List {
                case: None, name, ..
            } => {
                list::<PlacedHold>(
                    client.get(&["holds"]).query("name", name),
                    output,
                    "no holds",
                )
                .await
            }
            Self::Release {
                case: Some(case),
                id,
                hold: Some(hold),
                reporting,
                ..
            } => {
                if !reporting.is_default() {
                    bail!(
                        "--dry-run and --report go with --name; leave them out to release one hold"
                    );
                }
                let request =
                    Subject { case, id }.request(client, Method::DELETE, &["holds", &hold]);
                show_holds(request, output).await
            }
            Self::Release {
                name, reporting, ..
            } => {
                let mut request = BulkRequest::new(BulkAction::Release);
                request.matter = name;
                follow::run(client, request, None, &reporting, output).await
            }
        }
    }
}

/// Those of the record that the request answers with.
async fn show_holds(request: Request, output: Output) -> Result<()> {
    let holds = request.json::<Held>().await?.holds;
    note(count(holds.len() as u64, "hold"));
    output.rows(&holds, true)
}

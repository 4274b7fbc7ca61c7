//! `bulk`: which documents to change, and how.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use casestore_core::{BulkAction, BulkRequest, CaseId, DocumentId, NewHold};
use clap::{ArgGroup, Args, Subcommand};

use super::follow::{self, Reporting};
use crate::{
    client::Client,
    commands::time_zone::TimeZone,
    commands::{documents::record::Changes, files::read_text},
    output::Output,
};

pub const EXAMPLES: &str = "Examples:
  casestore bulk edit --query 'type:estimate @case.adjuster:lee' --attr reviewed=true --dry-run
  casestore bulk move --case CLM-2024-0007 --query folder:photos CLM-2024-0001
  casestore bulk delete --ids duplicates.txt
  casestore bulk hold --query '@case.policy:P-123 OR asbestos' --reason 'Subpoena of 3 May' --name 'Smith v Acme'";

#[derive(Subcommand)]
pub enum Bulk {
    /// Change their folder, attributes, groups or retention
    Edit {
        #[command(flatten)]
        chosen: Chosen,
        #[command(flatten)]
        changes: Changes,
    },
    /// Move them to another case
    #[command(alias = "mv")]
    Move {
        #[command(flatten)]
        chosen: Chosen,
        #[arg(required_unless_present = "to_option")]
        to: Option<CaseId>,
        #[arg(long = "to", value_name = "CASE", conflicts_with = "to", hide = true)]
        to_option: Option<CaseId>,
        /// Move retained ones too. Their retention goes along. This needs an admin
        #[arg(long)]
        refile: bool,
    },
    /// Move them to the trash
    #[command(alias = "rm")]
    Delete {
        #[command(flatten)]
        chosen: Chosen,
    },
    /// Place a legal hold on them, in the trash too. It reads the store, and does not rely on an index
    Hold {
        #[command(flatten)]
        chosen: Chosen,
        #[arg(long)]
        reason: String,
        /// The matter that it belongs to. Holds of one name are listed and released together
        #[arg(long, visible_alias = "matter")]
        name: Option<String>,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("documents").required(true).multiple(true))]
pub struct Chosen {
    /// The documents that match, as in a search. * takes all
    #[arg(short, long, allow_hyphen_values = true, group = "documents")]
    query: Option<String>,
    /// Only the documents of this case
    #[arg(long, group = "documents")]
    case: Option<CaseId>,
    /// A file of document IDs, one a line, or - for standard input
    #[arg(long, value_name = "FILE", group = "documents", conflicts_with_all = ["query", "case"])]
    ids: Option<PathBuf>,
    /// A document's ID. Repeat it for several
    #[arg(long, group = "documents", conflicts_with_all = ["query", "case"])]
    id: Vec<DocumentId>,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    reporting: Reporting,
}

impl Bulk {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let mut request = BulkRequest::new(BulkAction::Delete);
        let chosen = match self {
            Self::Edit { chosen, changes } => {
                request.action = BulkAction::Edit;
                let patch = serde_json::to_string(&changes.patch())?;
                request.patch =
                    Some(serde_json::from_str(&patch).context("the edit cannot be used")?);
                chosen
            }
            Self::Move {
                chosen,
                to,
                to_option,
                refile,
            } => {
                request.action = BulkAction::Move;
                request.to = to.or(to_option);
                request.refile = refile;
                chosen
            }
            Self::Delete { chosen } => chosen,
            Self::Hold {
                chosen,
                reason,
                name,
            } => {
                request.action = BulkAction::Hold;
                request.hold = Some(NewHold::new(reason, name));
                chosen
            }
        };
        request.query = chosen.query;
        request.case = chosen.case;
        request.ids = chosen.id;
        if let Some(path) = &chosen.ids {
            request.ids.extend(read_ids(path)?);
        }
        follow::run(
            client,
            request,
            chosen.time_zone.name.as_deref(),
            &chosen.reporting,
            output,
        )
        .await
    }
}

fn read_ids(path: &Path) -> Result<Vec<DocumentId>> {
    let text = read_text(path)?;
    ids_in(&text).with_context(|| format!("cannot use {}", path.display()))
}

/// A column saved from a spreadsheet has a heading, and perhaps quotes and empty cells.
fn ids_in(text: &str) -> Result<Vec<DocumentId>> {
    let mut ids = Vec::new();
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let cell = line.trim_matches(|c: char| c.is_whitespace() || "\",;".contains(c));
        let is_heading = ids.is_empty() && !cell.contains(|c: char| c.is_ascii_digit());
        match cell.parse() {
            Ok(id) => ids.push(id),
            Err(_) if cell.is_empty() || is_heading => {}
            Err(_) => bail!(
                "line {number} is {cell:?}, and not a document's ID; give one ID a line, and nothing else"
            ),
        }
    }
    ensure!(!ids.is_empty(), "it has no document IDs; give one a line");
    Ok(ids)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_ids_reads_the_same_however_it_was_saved() {
        let id = "018e2c5a-7b00-7c3e-9a41-5d0f6b7e8c21";
        let upper = id.to_uppercase();
        for text in [
            format!("{id}\n{id}"),
            format!("Document ID\r\n\"{id}\";\r\n\r\n {upper},\r\n"),
            format!("{id}\r{id}\r"),
        ] {
            assert_eq!(ids_in(&text).unwrap(), [id.parse().unwrap(); 2], "{text}");
        }
        let error = ids_in(&format!("{id}\n{}", &id[1..])).unwrap_err();
        assert!(error.to_string().contains("line 2"), "{error}");
        assert!(ids_in("id\n").is_err());
    }
}

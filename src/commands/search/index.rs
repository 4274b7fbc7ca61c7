//! `index`.

use anyhow::Result;
use casestore_core::CaseId;
use casestore_crawler::CrawlStatus;
use casestore_search::{DEFAULT_INDEX, DeadLetter, Definition, EntryExplanation, IndexStatus};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;

use super::crawls::follow;
use crate::{
    client::{Client, Reply, Request},
    commands::arguments::Address,
    output::{self, Output, Row, at_least, count, list, unpaged_list, word},
    terminal::note,
};

pub const EXAMPLES: &str = "Examples:
  casestore index rebuild
  casestore index verify --repair
  casestore index add estimates --filter type:estimate --attribute amount --no-text";

#[derive(Args)]
pub struct IndexName {
    #[arg(default_value = DEFAULT_INDEX)]
    name: String,
}

#[derive(Subcommand)]
pub enum Index {
    /// List the indexes
    #[command(alias = "ls")]
    List,
    /// Add an index and fill it
    Add {
        name: String,
        /// Take only documents whose name or attributes match this query
        #[arg(long, value_name = "QUERY", allow_hyphen_values = true)]
        filter: Option<String>,
        /// Take only these attributes
        #[arg(long = "attribute", alias = "attr", value_name = "NAME")]
        attributes: Option<Vec<String>>,
        /// Leave out the text inside documents
        #[arg(long)]
        no_text: bool,
    },
    /// Remove an index. No document is touched
    Drop { name: String },
    /// Stop an index taking changes; it still answers searches
    Pause(IndexName),
    /// Let a paused index catch up
    Resume(IndexName),
    /// Fill a new copy of an index while the old one serves, or follow the rebuild under way
    Rebuild {
        #[command(flatten)]
        index: IndexName,
        /// Only queue this case's documents, for every index
        #[arg(long)]
        case: Option<CaseId>,
    },
    /// Compare an index with the store; exits 1 if differences are left
    Verify {
        #[command(flatten)]
        index: IndexName,
        /// Mend what differs
        #[arg(long)]
        repair: bool,
    },
    /// Return when all earlier changes are searchable
    Wait {
        /// Without it, every index
        name: Option<String>,
    },
    /// Say where a document stands in each index
    Why(Address),
    /// List the documents that an index refused
    #[command(name = "set-aside")]
    DeadLetters(IndexName),
    /// Offer an index the documents that it refused again
    Retry(IndexName),
    /// Pause, resume or cancel a rebuild or a verify
    Crawl {
        #[arg(value_parser = ["pause", "resume", "cancel"])]
        action: String,
        /// As `casestore status` shows it
        id: String,
    },
}

#[derive(Deserialize)]
struct Queued {
    queued: u64,
}

impl Row for IndexStatus {
    const HEADINGS: &[&str] = &["INDEX", "STATE", "LAG", "QUEUED", "SET ASIDE", "HOLDS"];

    fn cells(&self) -> Vec<String> {
        let definition = &self.definition;
        let mut contents = Vec::new();
        if definition.filter.is_empty() {
            contents.push("all documents".to_owned());
        } else {
            contents.push(definition.filter.clone());
        }
        if let Some(names) = &definition.attributes {
            contents.push(format!("attributes {}", names.join(", ")));
        }
        if !definition.text {
            contents.push("no text".to_owned());
        }
        if let Some(problem) = &self.problem {
            contents.push(problem.clone());
        }

        vec![
            self.name.clone(),
            word(self.state),
            format!("{:.1} s", self.lag_seconds),
            at_least(self.queued, self.is_deeper),
            at_least(self.set_aside, self.has_more_set_aside),
            contents.join("; "),
        ]
    }
}

impl Row for EntryExplanation {
    const HEADINGS: &[&str] = &["INDEX", "STANDING", "WHY"];

    fn cells(&self) -> Vec<String> {
        vec![self.index.clone(), word(self.standing), self.reason.clone()]
    }
}

impl Row for DeadLetter {
    const HEADINGS: &[&str] = &["CASE", "ID", "REFUSED (UTC)", "WHY"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.case.as_str().to_owned(),
            self.id.to_string(),
            output::time(self.at),
            self.reason.clone(),
        ]
    }
}

impl Index {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let post = |index: &IndexName, action| client.post(&["indexes", &index.name, action]);
        match self {
            Self::List => {
                unpaged_list::<IndexStatus>(client.get(&["indexes"]), output, "no indexes").await
            }
            Self::Add {
                name,
                filter,
                attributes,
                no_text,
            } => {
                let mut definition = Definition::default();
                definition.filter = filter.unwrap_or_default();
                definition.attributes = attributes;
                definition.text = !no_text;
                let request = client.request(Method::PUT, &["indexes", &name]);
                follow(client, request.body(&definition), output).await
            }
            Self::Drop { name } => {
                let request = client.request(Method::DELETE, &["indexes", &name]);
                request.send().await?;
                if name == DEFAULT_INDEX {
                    note(
                        "warning: `default` is built again whenever search is on and there is no index; to do without one, set kind = \"none\" under [search]",
                    );
                }
                Ok(())
            }
            Self::Pause(index) => output.row::<IndexStatus>(post(&index, "pause").json().await?),
            Self::Resume(index) => output.row::<IndexStatus>(post(&index, "resume").json().await?),
            Self::Rebuild { index, case: None } => {
                follow(client, post(&index, "rebuild"), output).await
            }
            Self::Rebuild {
                index,
                case: Some(case),
            } => {
                let request = client.post(&["cases", case.as_str(), "reindex"]);
                requeue(client, request, &index.name, output).await
            }
            Self::Verify { index, repair } => {
                let request = post(&index, "verify").query("repair", repair);
                follow(client, request, output).await
            }
            Self::Wait { name } => wait(client, name.as_deref()).await,
            Self::Why(address) => {
                let request = address.request(client, Method::GET, &["indexes"]);
                unpaged_list::<EntryExplanation>(request, output, "no indexes").await
            }
            Self::DeadLetters(index) => {
                let request = client.get(&["indexes", &index.name, "set-aside"]);
                list::<DeadLetter>(request, output, "nothing is set aside").await
            }
            Self::Retry(index) => requeue(client, post(&index, "retry"), &index.name, output).await,
            Self::Crawl { action, id } => {
                let request = client.post(&["crawls", &id, &action]);
                output.row::<CrawlStatus>(request.json().await?)
            }
        }
    }
}

pub async fn wait(client: &Client, index: Option<&str>) -> Result<()> {
    let _bar = output::progress("{spinner} waiting for the index to catch up ({elapsed})");
    client.post(&["wait"]).query("index", index).send().await?;
    Ok(())
}

async fn requeue(client: &Client, request: Request, index: &str, output: Output) -> Result<()> {
    let reply: Reply<Queued> = request.json().await?;
    wait(client, Some(index)).await?;
    output.say(
        &reply,
        format_args!(
            "Offered {} to the index again.",
            count(reply.value.queued, "document")
        ),
    )
}

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use casestore_core::CaseId;
use casestore_crawler::{CrawlKind, CrawlState, CrawlStatus};
use casestore_search::{DEFAULT_INDEX, Definition, IndexStatus, SetAside, StandingIn};
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;

use super::arguments::Address;
use super::status::pace;
use crate::output::list;
use crate::{
    client::{Client, Reply, Request},
    output::{self, Output, Row, count, note, word},
};

pub const EXAMPLES: &str = "Examples:
  casestore index rebuild
  casestore index verify --repair
  casestore index add estimates --filter type:estimate --attribute amount --no-text";

#[derive(Args)]
pub struct Named {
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
    Pause(Named),
    /// Let a paused index catch up
    Resume(Named),
    /// Fill a new copy of an index while the old one serves, or follow the rebuild under way
    Rebuild {
        #[command(flatten)]
        index: Named,
        /// Only queue this case's documents, for every index
        #[arg(long)]
        case: Option<CaseId>,
    },
    /// Compare an index with the store; exits 1 if differences are left
    Verify {
        #[command(flatten)]
        index: Named,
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
    SetAside(Named),
    /// Offer an index the documents that it refused again
    Retry(Named),
    /// Pause, resume or cancel a rebuild or a verify
    Crawl {
        #[arg(value_parser = ["pause", "resume", "cancel"])]
        action: String,
        /// As `casestore status` shows it
        id: String,
    },
}

#[derive(Deserialize)]
pub struct Queued {
    pub queued: u64,
}

impl Row for StandingIn {
    const HEADINGS: &[&str] = &["INDEX", "STANDING", "WHY"];

    fn cells(&self) -> Vec<String> {
        vec![self.index.clone(), word(self.standing), self.reason.clone()]
    }
}

impl Row for SetAside {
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
        let order = |index: &Named, verb| client.post(&["indexes", &index.name, verb]);
        match self {
            Self::List => list::<IndexStatus>(client.get(&["indexes"]), output, "no indexes").await,
            Self::Add {
                name,
                filter,
                attributes,
                no_text,
            } => {
                let mut definition = Definition::default();
                (definition.filter, definition.attributes, definition.text) =
                    (filter.unwrap_or_default(), attributes, !no_text);
                follow(
                    client,
                    client
                        .request(Method::PUT, &["indexes", &name])
                        .body(&definition),
                    output,
                )
                .await
            }
            Self::Drop { name } => Ok(client
                .request(Method::DELETE, &["indexes", &name])
                .send()
                .await
                .map(drop)?),
            Self::Pause(index) => output.row::<IndexStatus>(order(&index, "pause").json().await?),
            Self::Resume(index) => output.row::<IndexStatus>(order(&index, "resume").json().await?),
            Self::Rebuild { index, case: None } => {
                follow(client, order(&index, "rebuild"), output).await
            }
            Self::Rebuild {
                index,
                case: Some(case),
            } => {
                requeue(
                    client,
                    client.post(&["cases", case.as_str(), "reindex"]),
                    &index.name,
                    output,
                )
                .await
            }
            Self::Verify { index, repair } => {
                follow(
                    client,
                    order(&index, "verify").query("repair", repair),
                    output,
                )
                .await
            }
            Self::Wait { name } => wait(client, name.as_deref()).await,
            Self::Why(address) => {
                list::<StandingIn>(
                    address.request(client, Method::GET, &["indexes"]),
                    output,
                    "no indexes",
                )
                .await
            }
            Self::SetAside(index) => {
                list::<SetAside>(
                    client.get(&["indexes", &index.name, "set-aside"]),
                    output,
                    "nothing is set aside",
                )
                .await
            }
            Self::Retry(index) => {
                requeue(client, order(&index, "retry"), &index.name, output).await
            }
            Self::Crawl { action, id } => {
                output.row::<CrawlStatus>(client.post(&["crawls", &id, &action]).json().await?)
            }
        }
    }
}

async fn wait(client: &Client, index: Option<&str>) -> Result<()> {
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

/// Starts a crawl, and shows its progress until it is over.
async fn follow(client: &Client, start: Request, output: Output) -> Result<()> {
    let bar = output::progress("{wide_bar} {pos}/{len} groups, {msg}");
    let (mut reply, mut pause, mut problem): (Reply<CrawlStatus>, _, _) =
        (start.json().await?, Duration::from_millis(20), None);
    while reply.value.crawl.state == CrawlState::Running {
        let crawl = &reply.value.crawl;
        bar.set_length(crawl.groups.max(1));
        bar.set_position(crawl.groups_done);
        bar.set_message(pace(&reply.value));
        if let Some(new) = crawl.problem.as_ref().filter(|_| crawl.problem != problem) {
            bar.suspend(|| note(format_args!("interrupted, and trying again: {new}")));
        }
        problem.clone_from(&crawl.problem);
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(100));
        reply = client.get(&["crawls", &crawl.id]).json().await?;
    }
    drop(bar);
    conclude(&reply, output)
}

fn conclude(reply: &Reply<CrawlStatus>, output: Output) -> Result<()> {
    let crawl = &reply.value.crawl;
    let findings = &reply.value.crawl.findings;
    match crawl.state {
        CrawlState::Done => {}
        CrawlState::Paused => bail!(
            "the crawl is paused; run `casestore index crawl resume {}`",
            crawl.id
        ),
        state => bail!(
            "the crawl {}: {}",
            word(state),
            crawl.problem.as_deref().unwrap_or("an admin stopped it")
        ),
    }
    let seconds = crawl
        .finished_at
        .unwrap_or(crawl.started_at)
        .duration_since(crawl.started_at)
        .as_secs_f64();
    let size = format!(
        "{} in {}, {seconds:.1} s",
        count(crawl.documents, "document"),
        count(crawl.groups, "group")
    );
    if crawl.kind == CrawlKind::Rebuild {
        return output.say(
            reply,
            format_args!("Built the index {}: {size}.", crawl.index),
        );
    }
    if !output.is_json {
        let cells = findings.examples.iter().map(|example| {
            vec![
                example.case.as_str().to_owned(),
                example.id.to_string(),
                word(example.standing),
            ]
        });
        output::table(&["CASE", "ID", "FOUND"], cells)?;
    }
    let found = format!(
        "{} missing, {} stale, {} orphaned; {} repaired",
        findings.missing, findings.stale, findings.orphaned, findings.repaired
    );
    output.say(reply, format_args!("Checked {size}: {found}."))?;
    ensure!(
        findings.left() == 0,
        "{} left; run `casestore index verify {} --repair`",
        count(findings.left(), "difference"),
        crawl.index
    );
    Ok(())
}

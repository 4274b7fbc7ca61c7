use std::time::Duration;

use anyhow::Result;
use casestore_crawler::{CrawlKind, CrawlStatus, Status};
use casestore_search::IndexStatus;
use indicatif::HumanDuration;

use crate::{
    client::{Client, Reply},
    output::{self, Output, Row, line, word},
};

const CRAWLS_SHOWN: usize = 5;

impl Row for IndexStatus {
    const HEADINGS: &[&str] = &["INDEX", "STATE", "LAG", "QUEUED", "SET ASIDE", "HOLDS"];

    fn cells(&self) -> Vec<String> {
        let definition = &self.definition;
        let holds = [
            Some(if definition.filter.is_empty() {
                "all documents".to_owned()
            } else {
                definition.filter.clone()
            }),
            definition
                .attributes
                .as_ref()
                .map(|names| format!("attributes {}", names.join(", "))),
            (!definition.text).then(|| "no text".to_owned()),
            self.problem.clone(),
        ];
        let holds = holds.into_iter().flatten().collect::<Vec<_>>().join("; ");
        vec![
            self.name.clone(),
            word(self.state),
            format!("{:.1} s", self.lag_seconds),
            self.queued.to_string(),
            self.set_aside.to_string(),
            holds,
        ]
    }
}

pub fn pace(status: &CrawlStatus) -> String {
    let left = status.seconds_left.map(|seconds| {
        format!(
            ", about {} left",
            HumanDuration(Duration::from_secs(seconds))
        )
    });
    format!(
        "{}, {:.0}/s{}",
        output::count(status.documents_read, "document"),
        status.documents_per_second,
        left.unwrap_or_default()
    )
}

impl Row for CrawlStatus {
    const HEADINGS: &[&str] = &[
        "CRAWL",
        "INDEX",
        "STATE",
        "STARTED (UTC)",
        "GROUPS",
        "PROGRESS",
    ];

    fn cells(&self) -> Vec<String> {
        let crawl = &self.crawl;
        let differences = (crawl.kind == CrawlKind::Verify).then(|| {
            format!(
                "{} left",
                output::count(crawl.findings.left(), "difference")
            )
        });
        let progress = [Some(pace(self)), differences, crawl.problem.clone()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("; ");
        let groups = format!("{}/{}", crawl.groups_done, crawl.groups);
        vec![
            crawl.id.clone(),
            crawl.index.clone(),
            word(crawl.state),
            output::time(crawl.started_at),
            groups,
            progress,
        ]
    }
}

pub async fn run(client: &Client, output: Output) -> Result<()> {
    let reply: Reply<Status> = client.get(&["status"]).json().await?;
    if output.is_json {
        return output::json(reply.json);
    }
    let Status {
        repository,
        is_restoring,
        search_is_on,
        indexes,
        queues,
        crawls,
        workers,
        throttle_delay_ms,
        diagnosis,
        nodes,
        ..
    } = reply.value;
    line(format_args!("Repository {repository}\n"))?;
    if is_restoring {
        line(
            "A restore has not finished, so only part of the repository is here, and changes are refused.",
        )?;
        line("If it was interrupted, run `casestore restore` again.\n")?;
    }
    match (indexes.is_empty(), search_is_on) {
        (true, true) => line("There is no index yet. The first search, or a server, builds it.")?,
        (true, false) => line("Search is turned off.")?,
        (false, _) => output::table(IndexStatus::HEADINGS, indexes.iter().map(Row::cells))?,
    }
    if !crawls.is_empty() {
        line("")?;
        let shown = crawls
            .iter()
            .enumerate()
            .filter(|(age, status)| *age < CRAWLS_SHOWN || !status.crawl.state.is_over());
        output::table(
            CrawlStatus::HEADINGS,
            shown.map(|(_, status)| status.cells()),
        )?;
    }
    line("")?;
    let queues: Vec<_> = queues
        .iter()
        .map(|queue| {
            format!(
                "{} {}{}",
                queue.lane,
                queue.depth,
                if queue.is_deeper { "+" } else { "" }
            )
        })
        .collect();
    let states = format!(
        "{} idle, {} waiting on a source, {} filtering, {} writing to an index",
        workers.idle, workers.waiting_on_source, workers.filtering, workers.writing
    );
    let facts = [
        ("Queues", Some(queues.join(", "))),
        ("Workers", Some(states)),
        (
            "Throttle",
            Some(format!(
                "{throttle_delay_ms:.0} ms between steps; reads take {:.1} ms",
                workers.read_latency_ms
            )),
        ),
        (
            "Nodes",
            (!nodes.is_empty()).then(|| format!("{} running workers", nodes.len())),
        ),
        ("Diagnosis", Some(diagnosis.finding)),
        ("Remedy", diagnosis.remedy),
    ];
    output::facts(facts, &Default::default())
}

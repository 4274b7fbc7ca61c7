//! Showing a rebuild or a verify: its progress while it runs, and its result.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use casestore_crawler::{CrawlKind, CrawlState, CrawlStatus};
use indicatif::HumanDuration;

use crate::{
    client::{Client, Reply, Request},
    output::{self, Output, Row, count, word},
    terminal::note,
};

const FIRST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_millis(100);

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
        let mut progress = progress_in_words(self);
        if crawl.kind == CrawlKind::Verify {
            progress += &format!("; {} left", count(crawl.findings.left(), "difference"));
        }
        if let Some(problem) = &crawl.problem {
            progress += &format!("; {problem}");
        }

        vec![
            crawl.id.clone(),
            crawl.index.clone(),
            word(crawl.state),
            output::time(crawl.started_at),
            format!("{}/{}", crawl.groups_done, crawl.groups),
            progress,
        ]
    }
}

fn progress_in_words(status: &CrawlStatus) -> String {
    let read = count(status.documents_read, "document");
    let mut words = format!("{read}, {:.0}/s", status.documents_per_second);
    if let Some(seconds) = status.seconds_left {
        let left = HumanDuration(Duration::from_secs(seconds));
        words += &format!(", about {left} left");
    }
    words
}

/// Starts a crawl, and shows its progress until it is over.
pub async fn follow(client: &Client, start: Request, output: Output) -> Result<()> {
    let bar = output::progress("{wide_bar} {pos}/{len} groups, {msg}");
    let mut reply: Reply<CrawlStatus> = start.json().await?;
    let mut pause = FIRST_POLL;
    let mut last_problem = None;
    while reply.value.crawl.state == CrawlState::Running {
        let crawl = &reply.value.crawl;
        bar.set_length(crawl.groups.max(1));
        bar.set_position(crawl.groups_done);
        bar.set_message(progress_in_words(&reply.value));
        if crawl.problem != last_problem
            && let Some(problem) = &crawl.problem
        {
            bar.suspend(|| note(format_args!("interrupted, and trying again: {problem}")));
        }
        last_problem.clone_from(&crawl.problem);

        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_POLL);
        reply = client.get(&["crawls", &crawl.id]).json().await?;
    }
    drop(bar);
    show_result(&reply, output)
}

fn show_result(reply: &Reply<CrawlStatus>, output: Output) -> Result<()> {
    let crawl = &reply.value.crawl;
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

    let finished_at = crawl.finished_at.unwrap_or(crawl.started_at);
    let seconds = finished_at.duration_since(crawl.started_at).as_secs_f64();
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

    let findings = &crawl.findings;
    if !output.is_json {
        let rows = findings.examples.iter().map(|example| {
            vec![
                example.case.as_str().to_owned(),
                example.id.to_string(),
                word(example.standing),
            ]
        });
        output::table(&["CASE", "ID", "FOUND"], rows)?;
    }
    let mut found = format!(
        "{} missing, {} stale, {} orphaned; {} repaired",
        findings.missing, findings.stale, findings.orphaned, findings.repaired
    );
    if findings.waiting > 0 {
        found += &format!(
            "; {} waiting for the paused index, and so not compared: resume it, and verify again",
            findings.waiting
        );
    }
    output.say(reply, format_args!("Checked {size}: {found}."))?;
    ensure!(
        findings.left() == 0,
        "{} left; run `casestore index verify {} --repair`",
        count(findings.left(), "difference"),
        crawl.index
    );
    Ok(())
}

//! Waiting for a bulk job, and showing its report.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use casestore_core::{BulkAction, BulkItem, BulkRequest, CaseId, ErrorKind, Job, JobState};
use clap::Args;

use crate::{
    client::{Client, Reply},
    commands::report_file::ReportFile,
    output::{self, Output, Row, count, word},
    terminal::note,
};

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Reporting {
    /// List what would happen to each document, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Write what became of each document to this new file, as CSV
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Reporting {
    pub fn is_default(&self) -> bool {
        !self.dry_run && self.report.is_none()
    }
}

impl Row for BulkItem {
    const HEADINGS: &[&str] = &["CASE", "ID", "NAME", "OUTCOME", "WHY"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.case
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
            self.id.map(|id| id.to_string()).unwrap_or_default(),
            self.name.clone().unwrap_or_default(),
            word(self.outcome),
            self.problem.clone().unwrap_or_default(),
        ]
    }
}

/// Starts a job, and returns when it has ended. It fails if anything was refused.
pub async fn run(
    client: &Client,
    mut request: BulkRequest,
    time_zone: Option<&str>,
    reporting: &Reporting,
    output: Output,
) -> Result<()> {
    request.dry_run = reporting.dry_run;
    // First, so that a path that cannot be written stops the change.
    let file = reporting.report.as_deref().map(create_file).transpose()?;
    if let Some(to) = &request.to {
        warn_of_new_case(client, to).await;
    }
    let started: Reply<Job> = client
        .post(&["jobs"])
        .query("tz", time_zone)
        .body(&request)
        .json()
        .await?;
    let reply = wait(client, started).await?;
    let job = &reply.value;

    match file {
        Some(file) => write_items(client, &job.id, file).await?,
        // With --json, standard output holds the job and nothing else.
        None if output.is_json => {}
        None => print_items(client, &job.id, !job.dry_run, output).await?,
    }
    output.say(&reply, sentence(job, request.action))?;
    if job.unsearched > 0 {
        note(format_args!(
            "warning: {} might match and {} not held, since not all the text could be searched; `casestore job report {}` lists them",
            count(job.unsearched, "document"),
            if job.unsearched == 1 { "is" } else { "are" },
            job.id
        ));
    }
    if job.widened > 0 {
        note(format_args!(
            "warning: the move shows {} to more people; `casestore job report {}` says which",
            count(job.widened, "document"),
            job.id
        ));
    }
    if job.state == JobState::Done && job.done + job.unchanged + job.refused == 0 {
        note("warning: no document matched; check the query with `casestore search`");
    }
    let problem = job.problem.as_deref().unwrap_or_default();
    if job.state != JobState::Done {
        bail!("the job ended early: {problem}");
    }
    ensure!(
        job.refused == 0,
        "{} refused; the first reason is that {problem}",
        count(job.refused, "document")
    );
    Ok(())
}

/// It may be a typo. Any other fault is the job's to report.
async fn warn_of_new_case(client: &Client, case: &CaseId) {
    let found = client.get(&["cases", case.as_str()]).send().await;
    if found.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        note(format_args!(
            "warning: there is no case {case}, so the move starts it"
        ));
    }
}

/// `job report`.
pub async fn report(client: &Client, id: &str, csv: Option<&Path>, output: Output) -> Result<()> {
    let file = csv.map(create_file).transpose()?;
    wait(client, client.get(&["jobs", id]).json().await?).await?;
    match file {
        Some(file) => write_items(client, id, file).await,
        None => print_items(client, id, false, output).await,
    }
}

pub async fn wait(client: &Client, mut reply: Reply<Job>) -> Result<Reply<Job>> {
    let bar = output::progress("{spinner} {human_pos} documents so far, in job {msg}");
    bar.set_message(reply.value.id.clone());
    while reply.value.state == JobState::Running {
        let job = &reply.value;
        bar.set_position(job.done + job.unchanged + job.refused);
        tokio::time::sleep(POLL).await;
        reply = client.get(&["jobs", &job.id]).json().await?;
    }
    Ok(reply)
}

fn create_file(path: &Path) -> Result<ReportFile> {
    ReportFile::create(path, &["case", "id", "name", "outcome", "problem"])
}

async fn write_items(client: &Client, job: &str, mut file: ReportFile) -> Result<()> {
    let write = |items: Vec<Reply<BulkItem>>| {
        items
            .iter()
            .try_for_each(|item| file.add(&item.value.cells()))
    };
    client.get(&["jobs", job, "report"]).pages(write).await?;
    file.finish()
}

async fn print_items(
    client: &Client,
    job: &str,
    only_problems: bool,
    output: Output,
) -> Result<()> {
    let mut is_first = true;
    let print = |items: Vec<Reply<BulkItem>>| {
        let with_headings = is_first;
        is_first &= items.is_empty();
        output.rows(&items, with_headings)
    };
    client
        .get(&["jobs", job, "report"])
        .query("only_problems", only_problems)
        .pages(print)
        .await
}

fn sentence(job: &Job, action: BulkAction) -> String {
    let (verb, noun) = match action {
        BulkAction::Move => ("moved", "document"),
        BulkAction::Delete => ("moved to the trash", "document"),
        BulkAction::Hold => ("held", "document"),
        BulkAction::Release => ("released", "hold"),
        _ => ("changed", "document"),
    };
    let mut sentence = match job.dry_run {
        true => format!(
            "Dry run: nothing was changed. {} would be {verb}",
            count(job.done, noun)
        ),
        false => format!("{} {verb}", count(job.done, noun)),
    };
    for (number, what) in [
        (job.unchanged, "already so"),
        (job.refused, "refused"),
        (job.unsearched, "not searched"),
    ] {
        if number > 0 {
            sentence += &format!(", {} {what}", indicatif::HumanCount(number));
        }
    }
    format!("{sentence} (job {}).", job.id)
}

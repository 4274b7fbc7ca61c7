//! `job`: listing and cancelling background jobs, and their reports.

use std::path::PathBuf;

use anyhow::Result;
use casestore_core::JobState;
use clap::Subcommand;
use reqwest::Method;

use crate::{
    client::{Client, Reply},
    commands::{arguments::path_segment, bulk::follow},
    output::{self, Output, Row, list, word},
};

pub const EXAMPLES: &str = "Examples:
  casestore job list
  casestore job report 19b2f6c81d05d0f6b7e --csv report.csv
  casestore job cancel 5d0f6b7e8c219a41";

#[derive(Subcommand)]
pub enum Job {
    /// List the jobs under way, and then those that have ended
    #[command(alias = "ls")]
    List,
    /// Wait for a bulk job, and list what it did to each document
    Report {
        /// As `casestore job list` shows it
        #[arg(value_parser = job_id)]
        id: String,
        /// Write it to this new file as CSV
        #[arg(long, value_name = "FILE")]
        csv: Option<PathBuf>,
    },
    /// Stop a job. What it has done stays done
    Cancel {
        /// As `casestore job list` shows it
        #[arg(value_parser = job_id)]
        id: String,
    },
}

fn job_id(text: &str) -> Result<String, &'static str> {
    path_segment(text).ok_or("give a job's ID, as `casestore job list` shows it")
}

impl Row for casestore_core::Job {
    const HEADINGS: &[&str] = &[
        "JOB",
        "KIND",
        "SUBJECT",
        "STATE",
        "STARTED (UTC)",
        "BY",
        "PROGRESS",
    ];

    fn cells(&self) -> Vec<String> {
        let mut progress = format!("{} done", self.done);
        if self.dry_run {
            progress += " in a dry run";
        }
        if self.refused > 0 {
            progress += &format!(", {} refused", self.refused);
        }
        if let Some(problem) = &self.problem {
            progress += &format!("; {problem}");
        }
        vec![
            self.id.clone(),
            word(self.kind),
            self.subject.clone(),
            word(self.state),
            output::time(self.started_at),
            self.by.clone(),
            progress,
        ]
    }
}

impl Job {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List => {
                list::<casestore_core::Job>(client.get(&["jobs"]), output, "no jobs").await
            }
            Self::Report { id, csv } => follow::report(client, &id, csv.as_deref(), output).await,
            Self::Cancel { id } => cancel(client, &id, output).await,
        }
    }
}

async fn cancel(client: &Client, id: &str, output: Output) -> Result<()> {
    let request = client.request(Method::DELETE, &["jobs", id]);
    let reply: Reply<casestore_core::Job> = request.json().await?;

    let job = &reply.value;
    let outcome = match job.state {
        JobState::Cancelled => "is cancelled. What it had done stays done",
        JobState::Failed => "had already failed",
        _ => "had already finished",
    };
    let kind = word(job.kind);
    output.say(
        &reply,
        format_args!("Job {id} ({kind} {}) {outcome}.", job.subject),
    )
}

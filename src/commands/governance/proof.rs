//! `events checkpoint` and `events verify`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use casestore_core::{Checkpoint, Error, ErrorKind, Verification};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use crate::{
    client::{Client, Reply},
    commands::files::read_text,
    output::{self, Output},
    terminal::{harmless, note},
};

#[derive(Deserialize)]
struct NewCheckpoint {
    checkpoint: String,
}

pub async fn checkpoint(client: &Client, output: Output) -> Result<()> {
    let reply: Reply<NewCheckpoint> = client.get(&["events", "checkpoint"]).json().await?;
    output.say(&reply, &reply.value.checkpoint)
}

pub async fn verify(client: &Client, output: Output, file: Option<&Path>) -> Result<()> {
    let checkpoints = file.map(read_checkpoints).transpose()?.unwrap_or_default();
    let report = verification(client, &checkpoints).await?;
    if output.is_json {
        output::json(serde_json::to_string(&report)?)?;
    } else {
        for line in fault_lines(&report).chain([summary(&report)]) {
            output::line(harmless(&line))?;
        }
    }
    ensure!(
        report.faults.is_empty(),
        "the repository is not as its event log says; keep it as evidence, and compare it with a backup"
    );
    if checkpoints.is_empty() {
        note(
            "without --checkpoint, a repository that was rolled back or rewritten as a whole passes too",
        );
    }
    Ok(())
}

/// For a command whose own work is something else: shows the log's faults on standard error, and counts them.
pub async fn warn_of_faults(client: &Client) -> Result<u64> {
    let report = match verification(client, &[]).await {
        // An older server has no log.
        Err(error) if error.downcast_ref().map(Error::kind) == Some(ErrorKind::NotFound) => {
            return Ok(0);
        }
        report => report?,
    };
    for line in fault_lines(&report) {
        note(format_args!("warning: {line}"));
    }
    Ok(fault_count(&report))
}

fn fault_count(report: &Verification) -> u64 {
    report.faults.len() as u64 + report.more_faults
}

async fn verification(client: &Client, checkpoints: &[Checkpoint]) -> Result<Verification> {
    let request = client.post(&["events", "verify"]);
    let body = request
        .body(&json!({"checkpoints": checkpoints}))
        .bytes()
        .await?;
    let mut lines = StreamReader::new(body.map_err(std::io::Error::other)).lines();
    let bar = output::progress("{spinner} {human_pos} events");
    while let Some(line) = lines.next_line().await? {
        let report: Verification = serde_json::from_str(&line)?;
        bar.set_position(report.events);
        if let Some(error) = &report.error {
            bail!("the verification could not finish: {error}");
        }
        if report.finished {
            return Ok(report);
        }
    }
    bail!("the server stopped before the verification had finished; run it again")
}

fn fault_lines(report: &Verification) -> impl Iterator<Item = String> {
    let faults = report.faults.iter();
    faults.map(|fault| format!("{}: {}", fault.place, fault.problem))
}

fn summary(report: &Verification) -> String {
    let mut sentence = format!("Verified {}", output::count(report.events, "event"));
    if report.events_before_log > 0 {
        sentence += &format!(" ({} sealed at an upgrade)", report.events_before_log);
    }
    if report.checkpoints > 0 {
        sentence += &format!(
            " against {}",
            output::count(report.checkpoints, "checkpoint")
        );
    }
    format!(
        "{sentence}: {}.",
        output::count(fault_count(report), "fault")
    )
}

/// Finds them among whatever else the file holds, such as dates, JSON or the rest of an email.
fn read_checkpoints(path: &Path) -> Result<Vec<Checkpoint>> {
    let text = read_text(path)?;
    let mut checkpoints = Vec::new();
    for (start, _) in text.match_indices(Checkpoint::PREFIX) {
        let is_part = |c: char| c.is_ascii_alphanumeric() || c == ':' || c == '-';
        let word = text[start..].split(|c| !is_part(c)).next();
        let line = text[..start].matches('\n').count() + 1;
        let checkpoint = word.unwrap_or_default().parse();
        checkpoints.push(checkpoint.with_context(|| format!("{}, line {line}", path.display()))?);
    }
    ensure!(
        !checkpoints.is_empty(),
        "{} holds no checkpoint; save what `casestore events checkpoint` prints",
        path.display()
    );
    Ok(checkpoints)
}

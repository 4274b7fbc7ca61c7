//! `events`: the feed, and the commands of the event log.

use std::{io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use casestore_core::ErrorKind;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;

use super::{audit::EventWithCase, proof};
use crate::{
    client::{Client, Reply},
    commands::files::read_text,
    output::Output,
    terminal::note,
};

const WAIT_SECONDS: u64 = 30;
const RECONNECT_AFTER: Duration = Duration::from_secs(2);

/// Print every change and access in order, follow new ones, and prove that none was tampered with
#[derive(Args)]
#[command(after_help = "Examples:
  casestore events --follow --from-now --json
  casestore events checkpoint >> /elsewhere/checkpoints.txt
  casestore events verify --checkpoint /elsewhere/checkpoints.txt")]
pub struct Events {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    feed: Feed,
}

#[derive(Args, Default, PartialEq)]
struct Feed {
    /// Keep printing events as they come
    #[arg(short, long)]
    follow: bool,
    /// Leave out those that there are already
    #[arg(long)]
    from_now: bool,
    /// Only this action, such as created. Repeat it for several
    #[arg(long = "action", value_name = "ACTION")]
    actions: Vec<String>,
    /// Go on from the place that this file holds, if it exists, and keep it up to date
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Print a small value that fixes the log so far. Keep it where this repository's admins cannot change it
    Checkpoint,
    /// Check the log, and every history, trail and record against it. It exits 1 on a fault
    Verify {
        /// A file with one or more checkpoints, or - for standard input
        #[arg(long, value_name = "FILE")]
        checkpoint: Option<PathBuf>,
    },
    /// Erase the words of audited searches. Who searched, and when, stays
    ForgetSearches {
        /// Up to and including this time, UTC day or month; or until this long ago, such as 90d
        #[arg(long, value_name = "TIME")]
        until: String,
    },
}

#[derive(Deserialize)]
struct Page {
    events: Vec<Reply<EventWithCase>>,
    next: String,
    more: bool,
}

#[derive(Deserialize)]
struct Forgotten {
    searches: u64,
}

impl Events {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Some(command) = self.command else {
            return self.feed.print(client, output).await;
        };
        ensure!(
            self.feed == Feed::default(),
            "--follow, --from-now, --action and --cursor-file are for `events` alone; leave them out"
        );
        match command {
            Command::Checkpoint => proof::checkpoint(client, output).await,
            Command::Verify { checkpoint } => {
                proof::verify(client, output, checkpoint.as_deref()).await
            }
            Command::ForgetSearches { until } => {
                let request = client.request(Method::DELETE, &["audit", "search-words"]);
                let reply: Reply<Forgotten> = request.query("until", until).json().await?;
                let count = reply.value.searches;
                let searches = if count == 1 { "search" } else { "searches" };
                output.say(
                    &reply,
                    format_args!("Erased the words of {count} {searches}."),
                )
            }
        }
    }
}

impl Feed {
    async fn print(&self, client: &Client, output: Output) -> Result<()> {
        let mut cursor = self.saved_cursor()?;
        let mut has_printed = false;
        let mut is_connected = None;
        loop {
            let is_waiting = self.follow && is_connected.is_some();
            let request = client
                .get(&["events"])
                .query("cursor", &cursor)
                .query("from_now", self.from_now)
                .query("action", self.actions.join(","))
                .query("limit", casestore_core::limits::PAGE_ITEMS)
                .query("wait", is_waiting.then_some(WAIT_SECONDS));
            let page: Page = match request.json().await {
                // A follower outlasts a restart of the server.
                Err(error) if is_waiting && error.kind() == ErrorKind::Unavailable => {
                    if is_connected.replace(false) == Some(true) {
                        note(format_args!("{error}; trying again"));
                    }
                    tokio::time::sleep(RECONNECT_AFTER).await;
                    continue;
                }
                page => page?,
            };
            is_connected = Some(true);

            output.rows(&page.events, !has_printed)?;
            has_printed |= !page.events.is_empty();
            self.save_cursor(&page.next)?;
            cursor = Some(page.next);
            if !self.follow && !page.more {
                break;
            }
        }
        if !has_printed && !output.is_json {
            note("no events");
        }
        Ok(())
    }

    fn saved_cursor(&self) -> Result<Option<String>> {
        let Some(path) = self.cursor_file.as_ref().filter(|path| path.exists()) else {
            return Ok(None);
        };
        Ok(Some(read_text(path)?.trim().to_owned()))
    }

    /// The file is replaced whole, so a kill leaves the old place or the new.
    fn save_cursor(&self, cursor: &str) -> Result<()> {
        let Some(path) = &self.cursor_file else {
            return Ok(());
        };
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            writeln!(file, "{cursor}")?;
            file.persist(path)?;
            anyhow::Ok(())
        };
        save().with_context(|| format!("cannot write {}", path.display()))
    }
}

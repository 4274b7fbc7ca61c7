//! `check` and `gc`.

use anyhow::{Result, ensure};
use casestore_core::{CheckPage, Garbage};
use clap::Args;
use serde_json::json;

use crate::{
    client::{Client, Reply},
    commands::governance::proof,
    output::{self, Output},
};

/// Confirm that the content of every version is there, and that each record agrees with its history and the event log
#[derive(Args)]
pub struct Check {
    /// Also read it all, and compare its SHA-256
    #[arg(long, visible_alias = "hash")]
    hashes: bool,
}

impl Check {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let bar = output::progress("{spinner} {human_pos} versions");
        let mut bytes = 0;
        let mut faults = 0;
        let mut cursor = None;
        let mut has_wrong_record = false;
        loop {
            let page: CheckPage = client
                .get(&["check"])
                .query("hashes", self.hashes)
                .query("cursor", cursor)
                .json()
                .await?;
            for fault in &page.faults {
                let subject = format!("{} {}, version {}", fault.case, fault.id, fault.version);
                let object = if fault.object.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", fault.object)
                };
                bar.suspend(|| {
                    output.summary(fault, format_args!("{subject}: {}{object}", fault.problem))
                })?;
                has_wrong_record |= object.is_empty();
            }
            bar.inc(page.checked);
            bytes += page.bytes;
            faults += page.faults.len() as u64;
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }

        let checked = bar.position();
        let how = if self.hashes { "by hash" } else { "by size" };
        drop(bar);
        // The log would only name a record that is wrong a second time.
        let log_faults = if has_wrong_record {
            0
        } else {
            proof::warn_of_faults(client).await?
        };
        faults += log_faults;
        let sentence = format!(
            "Checked {} ({}) {how}: {}.",
            output::count(checked, "version"),
            output::size(bytes),
            output::count(faults, "fault")
        );
        output.summary(
            &json!({"checked": checked, "bytes": bytes, "faults": faults}),
            sentence,
        )?;
        ensure!(
            !has_wrong_record,
            "some records disagree with their histories; keep your backups, and restore one from before the damage into a new repository"
        );
        ensure!(
            log_faults == 0,
            "the repository is not as its event log says; run `casestore events verify` with a checkpoint"
        );
        ensure!(
            faults == 0,
            "some content is missing or damaged; copy it back from a backup"
        );
        Ok(())
    }
}

/// Remove content that no record names, such as a crash can leave, and every trace of purged documents
#[derive(Args)]
pub struct Gc {
    /// Count it, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Gc {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let reply: Reply<Garbage> = client
            .post(&["gc"])
            .query("dry_run", self.dry_run)
            .json()
            .await?;
        let garbage = &reply.value;
        let verb = if self.dry_run {
            "Would remove"
        } else {
            "Removed"
        };
        let removed = output::count(garbage.unreferenced, "unreferenced object");
        let size = output::size(garbage.unreferenced_bytes);
        output.say(
            &reply,
            format_args!(
                "{verb} {removed} ({size}) of {}; {} under a day old were not judged.",
                garbage.objects_seen, garbage.spared
            ),
        )?;
        for warning in &garbage.warnings {
            crate::terminal::note(warning);
        }
        ensure!(
            garbage.warnings.is_empty(),
            "not everything could be erased"
        );
        Ok(())
    }
}

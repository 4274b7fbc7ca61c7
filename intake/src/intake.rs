//! [`Intake`]: one folder or mailbox, watched by one node at a time.

use std::{path::Path, time::Duration};

use casestore_core::{CaseId, IntakeStatus, Repository, Result};
use casestore_pages::Pages;
use tokio::time::sleep;

use crate::{
    clerk::{Arrival, Clerk, Content, Outcome},
    folder::watch::FolderWatch,
    mailbox::{sign_in, watch::MailboxWatch},
    report::Report,
    settings::IntakeSettings,
};

/// Between tries for the lease, and between reports.
const PAUSE: Duration = Duration::from_secs(5);

/// A folder or a mailbox whose arrivals are filed into cases.
pub struct Intake {
    repository: Repository,
    settings: IntakeSettings,
    clerk: Clerk,
    report: Report,
}

impl Intake {
    /// Nothing is watched until [`Self::run`] is called.
    pub fn new(repository: &Repository, pages: &Pages, settings: IntakeSettings) -> Result<Self> {
        Ok(Self {
            repository: repository.clone(),
            clerk: Clerk::new(repository, pages, &settings)?,
            report: Report::new(repository, settings.label()),
            settings,
        })
    }

    /// The case that takes whatever names no other.
    pub fn unfiled_case(&self) -> &CaseId {
        &self.clerk.unfiled
    }

    /// Fails if a variable or a `ca_file` that it needs is missing.
    pub fn check_secrets(&self) -> Result<()> {
        sign_in::check_secrets(&self.settings)
    }

    /// How it is doing, whichever node watches it.
    pub async fn status(&self) -> Result<IntakeStatus> {
        self.report.read().await
    }

    /// Files what arrives while this node holds the intake's lease, until this future is dropped.
    pub async fn run(&self) {
        loop {
            if let Err(error) = self.watch().await {
                // If this fails too the store is down, which the log has just said.
                let _ = self.report.save_absence(error.to_string()).await;
            }
            sleep(PAUSE).await;
        }
    }

    /// For the simulation, which can have no real folder: files `content` as if it lay at `path`, and says
    /// whether it may be moved aside as filed.
    #[doc(hidden)]
    pub async fn file_from_memory(&self, path: &str, content: Vec<u8>) -> Result<bool> {
        let arrival = Arrival::at(Path::new(path), path.to_owned(), Content::Memory(content));
        let outcome = self.clerk.file(&arrival, || true).await?;
        Ok(matches!(outcome, Outcome::Filed))
    }

    async fn watch(&self) -> Result<()> {
        let Self {
            settings,
            clerk,
            report,
            ..
        } = self;
        match &settings.folder {
            Some(root) => {
                let folder =
                    FolderWatch::open(root, settings, clerk, report, self.repository.environment())
                        .await?;
                self.while_leased(&folder.id, folder.run()).await
            }
            None => {
                self.while_leased(
                    &settings.source(),
                    MailboxWatch {
                        settings,
                        clerk,
                        report,
                    }
                    .run(),
                )
                .await
            }
        }
    }

    async fn while_leased(
        &self,
        source: &str,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        // The status must stay fresh while one large file is stored.
        let keep_reporting = async {
            loop {
                self.report.save().await?;
                sleep(PAUSE).await;
            }
        };
        let watch = async {
            self.report.take_over().await?;
            self.report.set_problem(None);
            tokio::select! {
                failed = keep_reporting => failed,
                ended = work => ended,
            }
        };
        self.repository
            .leases()
            .while_held(&format!("intake/{source}"), watch)
            .await
    }
}

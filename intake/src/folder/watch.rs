//! Looking into a folder every second, and taking the files that have settled.

use std::{
    fs::Metadata,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use casestore_core::{Environment, Error, Result};
use futures::{StreamExt, stream};
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};

use super::{
    failed, filed,
    files::{self, Stamp},
    settling::Settling,
    writers::Writers,
};
use crate::{
    clerk::{Arrival, Clerk, Content, Outcome},
    report::Report,
    settings::IntakeSettings,
};

/// A network file system tells of no changes, so the folder is listed.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(10);
/// A large `.filed` is swept less often, so that sweeps take only one part in this many of the time.
const SWEEP_SHARE: u32 = 50;
const AT_ONCE: usize = 4;

pub(crate) struct FolderWatch<'a> {
    pub id: String,
    root: PathBuf,
    settings: &'a IntakeSettings,
    clerk: &'a Clerk,
    report: &'a Report,
    environment: &'a Environment,
}

impl<'a> FolderWatch<'a> {
    pub async fn open(
        root: &Path,
        settings: &'a IntakeSettings,
        clerk: &'a Clerk,
        report: &'a Report,
        environment: &'a Environment,
    ) -> Result<Self> {
        // It is not made here, since a share that is not mounted would then look empty.
        let root = tokio::fs::canonicalize(root).await.map_err(|cause| {
            Error::io(
                format!(
                    "cannot open the folder {}; make or mount it",
                    root.display()
                ),
                &cause,
            )
        })?;
        let mut watch = Self {
            id: String::new(),
            root,
            settings,
            clerk,
            report,
            environment,
        };
        watch.id = watch.in_folder(filed::folder_id).await??;
        Ok(watch)
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path, &Environment) -> T + Send + 'static,
    ) -> Result<T> {
        let (root, environment) = (self.root.clone(), self.environment.clone());
        Ok(spawn_blocking(move || work(&root, &environment)).await?)
    }

    /// Returns if another folder takes this one's place.
    pub async fn run(&self) -> Result<()> {
        let mut writers = Writers::new();
        let mut settling = Settling::default();
        let mut next_sweep = Instant::now();
        let mut sweep_problem = None;
        while self.in_folder(filed::folder_id).await?? == self.id {
            if next_sweep <= Instant::now() {
                let started = Instant::now();
                let keep_days = self.settings.keep_days();
                sweep_problem = self
                    .in_folder(move |root, environment| filed::sweep(root, keep_days, environment))
                    .await?;
                self.in_folder(|root, _| failed::put_back_filled(root))
                    .await?;
                self.report_failed().await?;
                next_sweep = Instant::now() + SWEEP_EVERY.max(started.elapsed() * SWEEP_SHARE);
            }

            let listing = self.in_folder(|root, _| files::list(root)).await?;
            writers = spawn_blocking(move || {
                writers.watch(listing.folders);
                writers
            })
            .await?;
            let mut due = settling.due(listing.files);
            due.retain(|(_, metadata)| !writers.has_open(metadata));
            let take = |(path, metadata): (PathBuf, Metadata)| async move {
                (self.take(&path, &metadata).await, path)
            };
            let mut taken = stream::iter(due).map(take).buffer_unordered(AT_ONCE);
            while let Some((outcome, path)) = taken.next().await {
                if let Err(error) = outcome {
                    settling.retry_later(&path, format!("{}: {error}", path.display()));
                }
            }

            self.report.set_problem(
                settling
                    .problem()
                    .or(listing.problem)
                    .or(sweep_problem.clone()),
            );
            self.report.save().await?;
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    async fn take(&self, path: &Path, metadata: &Metadata) -> Result<()> {
        let (path, stamp) = (path.to_owned(), Stamp::of(metadata));
        // In a backlog, it may have been listed a while ago.
        let now = tokio::fs::symlink_metadata(self.root.join(&path)).await;
        if !now.is_ok_and(|now| Stamp::of(&now) == stamp) {
            return Ok(());
        }
        if let Some(reason) = self.fault(metadata) {
            return self.set_aside(path, reason).await;
        }
        let whole_path = self.root.join(&path);
        let open =
            move || files::open(&whole_path).and_then(|file| Ok((files::short_hash(&file)?, file)));
        let (hash, file) = match spawn_blocking(open).await? {
            Ok(opened) => opened,
            Err(cause) if files::is_gone(&cause) => return Ok(()),
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                return self
                    .set_aside(
                        path,
                        "casestore may not read it; change its permissions".to_owned(),
                    )
                    .await;
            }
            Err(cause) => return Err(Error::io("cannot read it", &cause)),
        };

        let key = format!(
            "intake {} {} {}",
            stamp.label(),
            stamp.inode,
            path.display()
        );
        let copy = file.try_clone();
        let copy = copy.map_err(|cause| Error::io("cannot read it", &cause))?;
        let arrival = Arrival::at(&path, key, Content::File(copy));
        let is_unchanged = || file.metadata().is_ok_and(|now| Stamp::of(&now) == stamp);
        match self.clerk.file(&arrival, is_unchanged).await? {
            Outcome::Filed => {
                self.report.note_filed();
                self.in_folder(move |root, environment| {
                    filed::put(root, &path, stamp, &hash, environment)
                })
                .await?
            }
            Outcome::Refused(reason) if is_unchanged() => self.set_aside(path, reason).await,
            Outcome::Refused(_) | Outcome::Changed => Ok(()),
        }
    }

    async fn set_aside(&self, path: PathBuf, reason: String) -> Result<()> {
        self.in_folder(move |root, environment| failed::put(root, &path, &reason, environment))
            .await??;
        self.report_failed().await
    }

    fn fault(&self, metadata: &Metadata) -> Option<String> {
        if !metadata.is_file() {
            return Some(
                "it is a link, or something else that is not a file; put the file itself there"
                    .to_owned(),
            );
        }
        if metadata.len() == 0 {
            return Some(failed::EMPTY.to_owned());
        }
        self.settings.excess(metadata.len())
    }

    async fn report_failed(&self) -> Result<()> {
        let (count, newest) = self.in_folder(|root, _| failed::list(root)).await?;
        self.report
            .edit(|status| (status.failed, status.failures) = (count, newest));
        Ok(())
    }
}

//! Looking into a mailbox every few seconds, and taking its messages.

use std::{fs::File, time::Duration};

use casestore_core::{Error, ErrorKind, FailedItem, Result};
use tokio::{
    io::AsyncWriteExt,
    time::{Instant, sleep},
};

use super::{
    connection::{Connection, Summary},
    names::encoded,
};
use crate::{
    clerk::{Arrival, Clerk, Content, Outcome},
    report::{LISTED_FAILURES, Report},
    settings::IntakeSettings,
};

const LOOK_EVERY: Duration = Duration::from_secs(5);
/// There may be one for each case.
const CHILDREN_EVERY: Duration = Duration::from_secs(60);
/// Trying a wrong password often would lock the account.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct MailboxWatch<'a> {
    pub settings: &'a IntakeSettings,
    pub clerk: &'a Clerk,
    pub report: &'a Report,
}

impl MailboxWatch<'_> {
    /// Returns only if the status cannot be saved.
    pub async fn run(self) -> Result<()> {
        let mut wait = LOOK_EVERY;
        loop {
            let mut has_worked = false;
            let Err(error) = self.follow(&mut has_worked).await;
            // Servers end a connection when its token expires, which is no fault.
            if has_worked {
                wait = LOOK_EVERY;
            } else {
                self.report.set_problem(Some(error.to_string()));
                self.report.save().await?;
                sleep(wait).await;
                wait = LONGEST_WAIT.min(wait * 2);
            }
        }
    }

    async fn follow(&self, has_worked: &mut bool) -> Result<std::convert::Infallible> {
        let mut connection = Connection::open(self.settings).await?;
        let [inbox, filed, failed] = [
            self.settings.mailbox(),
            self.settings.filed_mailbox(),
            self.settings.failed_mailbox(),
        ]
        .map(encoded);
        connection.create_if_missing(&filed).await?;
        connection.create_if_missing(&failed).await?;

        let mut children_due = Instant::now();
        let mut child_problem = None;
        loop {
            let problem = self.empty(&mut connection, &inbox, None).await?;
            if children_due <= Instant::now() {
                child_problem = None;
                for (mailbox, name) in connection.children(&inbox).await? {
                    if mailbox != filed
                        && mailbox != failed
                        && !self.clerk.pattern.find(&name, 1).is_empty()
                    {
                        child_problem = self
                            .empty(&mut connection, &mailbox, Some(&name))
                            .await?
                            .or(child_problem);
                    }
                }
                children_due = Instant::now() + CHILDREN_EVERY;
            }

            let count = connection.count(&failed).await?;
            self.report.edit(|status| {
                status.failed = count.into();
                status.failures.truncate(count as usize);
            });
            self.report.set_problem(problem.or(child_problem.clone()));
            self.report.save().await?;
            *has_worked = true;
            sleep(LOOK_EVERY).await;
        }
    }

    /// Takes each message in a mailbox. It says why one has stayed, if one has.
    async fn empty(
        &self,
        connection: &mut Connection,
        mailbox: &str,
        folder: Option<&str>,
    ) -> Result<Option<String>> {
        let (validity, uids) = connection.select(mailbox).await?;
        let mut problem = None;
        for uid in uids {
            let Some(summary) = connection.summary(uid).await? else {
                problem = Some(format!(
                    "the mail server does not hand out message {uid} in {mailbox}; move it elsewhere"
                ));
                continue;
            };
            let message = format!("the message of {}", summary.received_at);
            let key = format!(
                "intake {} {mailbox} {validity} {uid} {}",
                self.settings.username.as_deref().unwrap_or_default(),
                summary.received_at
            );
            match self.file(connection, uid, &summary, key, folder).await {
                Ok(Outcome::Filed) => {
                    self.report.note_filed();
                    connection
                        .move_to(uid, &encoded(self.settings.filed_mailbox()))
                        .await?;
                }
                Ok(Outcome::Refused(reason)) => {
                    self.set_aside(connection, uid, &message, reason).await?
                }
                Ok(Outcome::Changed) => {
                    problem = Some(format!(
                        "the mail server does not hand out {message} in {mailbox}; move it elsewhere"
                    ))
                }
                // The others would fare no better.
                Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Full) => {
                    return Err(error);
                }
                Err(error) => problem = Some(format!("{message} in {mailbox}: {error}")),
            }
        }
        Ok(problem)
    }

    async fn file(
        &self,
        connection: &mut Connection,
        uid: u32,
        summary: &Summary,
        key: String,
        folder: Option<&str>,
    ) -> Result<Outcome> {
        let file = match self.download(connection, uid, summary.size).await? {
            Ok(file) => file,
            Err(outcome) => return Ok(outcome),
        };
        let arrival = Arrival {
            key,
            folders: folder.into_iter().map(str::to_owned).collect(),
            name: None,
            content: Content::File(file),
        };
        self.clerk.file(&arrival, || true).await
    }

    /// The message in a file with no name, or else why there is nothing to file.
    async fn download(
        &self,
        connection: &mut Connection,
        uid: u32,
        stated_size: u64,
    ) -> Result<Result<File, Outcome>> {
        let unwritable = |cause| Error::io("cannot write a temporary file", &cause);
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(unwritable)?);
        let mut size = 0;
        loop {
            if let Some(reason) = self.settings.excess(stated_size.max(size)) {
                return Ok(Err(Outcome::Refused(reason)));
            }
            let Some(part) = connection.part(uid, size).await? else {
                return Ok(Err(Outcome::Changed));
            };
            file.write_all(&part.bytes).await.map_err(unwritable)?;
            size += part.bytes.len() as u64;
            if part.is_last {
                file.flush().await.map_err(unwritable)?;
                return Ok(Ok(file.into_std().await));
            }
        }
    }

    /// A message cannot carry its reason, so that is saved before it moves.
    async fn set_aside(
        &self,
        connection: &mut Connection,
        uid: u32,
        message: &str,
        reason: String,
    ) -> Result<()> {
        let mailbox = self.settings.failed_mailbox();
        let mut failure = FailedItem::default();
        failure.item = format!("{message} in {mailbox}");
        failure.reason = reason;
        tracing::warn!(
            item = failure.item,
            reason = failure.reason,
            "a message is set aside"
        );
        self.report.edit(|status| {
            status.failures.retain(|known| *known != failure);
            status.failures.insert(0, failure);
            status.failures.truncate(LISTED_FAILURES);
        });
        self.report.save().await?;
        connection.move_to(uid, &encoded(mailbox)).await
    }
}

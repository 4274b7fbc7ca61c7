//! [`Backup`], and the beginning and end of a restore.

use std::sync::Arc;

use futures::future::try_join_all;

use crate::{
    Action, Actor, AuditEvent, CaseIds, Error, EventLog, Outbox, Result, Role, Row,
    kv::Write,
    limits,
    storage::{
        keys,
        restore_state::{IN_USE, RESTORING},
        stores::Stores,
        tables::REPOSITORY,
    },
    system::history::History,
};

/// Dumps the whole repository, and fills an empty one from a dump. All but the questions need an admin.
#[derive(Clone)]
pub struct Backup {
    pub(super) stores: Arc<Stores>,
    pub(super) history: History,
    pub(super) outbox: Outbox,
    pub(super) event_log: EventLog,
}

/// A restore that is under way. Its row names the backup.
pub(super) struct Restore(Row<String>);

impl Restore {
    /// Keeps a slow step from landing after the restore has ended, on top of people's changes.
    pub fn condition(&self) -> Write {
        REPOSITORY.unchanged(&self.0)
    }
}

fn not_empty() -> Error {
    Error::conflict("the repository is not empty; restore into a new data folder, or new tables")
}

impl Backup {
    pub(crate) fn new(stores: &Arc<Stores>, event_log: &EventLog) -> Self {
        Self {
            stores: stores.clone(),
            history: History::new(stores),
            outbox: Outbox::new(stores),
            event_log: event_log.clone(),
        }
    }

    /// Whether a restore has begun and not finished, so that only part of the repository is there.
    pub async fn is_restoring(&self) -> Result<bool> {
        self.stores.is_restoring().await
    }

    /// The same question, as an error that says what to do.
    pub async fn check_not_restoring(&self) -> Result<()> {
        self.stores.check_not_restoring().await
    }

    /// Calling it again for the same backup carries an interrupted restore on.
    pub async fn begin_restore(
        &self,
        actor: &Actor,
        backup: &str,
        case_ids: CaseIds,
    ) -> Result<()> {
        actor.require(Role::Admin)?;
        limits::check_line("the backup's name", backup, limits::LABEL_BYTES)?;
        if self.has_begun(backup).await? {
            return Ok(());
        }
        // A repository that an earlier release wrote is in use without saying so.
        if self.has_cases().await? {
            return Err(not_empty());
        }
        if case_ids != self.stores.identity.case_ids {
            return Err(Error::conflict(format!(
                "the backup needs a repository created with store.case_ids = \"{case_ids}\"; restore into one"
            )));
        }
        let writes = vec![
            REPOSITORY.replace(RESTORING, None, &backup)?,
            REPOSITORY.absent(IN_USE),
        ];
        if self.stores.commit_rows(writes).await? || self.has_begun(backup).await? {
            return Ok(());
        }
        Err(not_empty())
    }

    /// Puts the repository into use.
    pub async fn finish_restore(&self, actor: &Actor) -> Result<()> {
        let restore = self.require_restoring(actor).await?;
        let (mut writes, displaced) = self.adopt_log(&restore).await?;
        let Restore(row) = restore;
        let subject = format!("backup {}", row.value);
        let now = self.stores.now();
        let event = AuditEvent::of_repository(now, &actor.name, Action::BackupRestored, &subject);
        writes.extend(self.stores.event_writes(event)?);
        writes.extend([REPOSITORY.remove(&row), REPOSITORY.put(IN_USE, &())?]);
        // If this is rejected, another command has just finished the same restore.
        if !self.stores.commit_even_in_restore(writes).await? {
            return self.stores.check_not_restoring().await;
        }
        match displaced {
            Some(head) => self.remove_log(&head).await?,
            None => self.event_log.begin_old_events().await,
        }
        Ok(())
    }

    /// Without this, the routes of a restore could rewrite an audit trail.
    pub(super) async fn require_restoring(&self, actor: &Actor) -> Result<Restore> {
        actor.require(Role::Admin)?;
        self.restore_under_way().await?.ok_or_else(|| {
            Error::conflict(
                "no restore is under way: another command has just finished it, or none was begun",
            )
        })
    }

    async fn restore_under_way(&self) -> Result<Option<Restore>> {
        let row = REPOSITORY.read(self.stores.kv.as_ref(), RESTORING).await?;
        Ok(row.map(Restore))
    }

    async fn has_begun(&self, backup: &str) -> Result<bool> {
        let restore = self.restore_under_way().await?;
        Ok(restore.is_some_and(|Restore(row)| row.value == backup))
    }

    async fn has_cases(&self) -> Result<bool> {
        let scans = (0..keys::DIRECTORY_SHARDS)
            .map(|shard| self.stores.scan_fully(keys::directory(shard, 1)));
        Ok(try_join_all(scans)
            .await?
            .iter()
            .any(|cases| !cases.is_empty()))
    }
}

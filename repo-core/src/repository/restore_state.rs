//! Keeping a restore and ordinary writes apart.
//!
//! A repository starts empty, may then be restored into, and is in use from then on. A restore cannot
//! begin once it is in use, so only the first write need look, and no later commit shares a key for this.

use super::{Repository, Row, Table};
use crate::{Actor, CaseIds, Error, Result, Role, keys, kv::Write, limits};

const STATE: Table = Table::new("repository");
/// Names the backup that is being restored, so that only that one can carry on.
const RESTORING: &str = "restoring";
const IN_USE: &str = "in-use";

fn unfinished() -> Error {
    Error::conflict(
        "a restore into this repository has not finished; wait for it, or if it was interrupted, run `casestore restore` again",
    )
}

/// A restore that is under way.
pub(super) struct Restore(Row<String>);

impl Restore {
    /// Keeps a slow step from landing after the restore has ended, on top of people's changes.
    pub fn condition(&self) -> Write {
        STATE.unchanged(&self.0)
    }
}

/// For a commit that a restore would undo.
pub(super) fn no_restore_condition() -> Write {
    STATE.absent(RESTORING)
}

impl Repository {
    /// Calling it again for the same backup carries an interrupted restore on.
    pub async fn begin_restore(
        &self,
        actor: &Actor,
        backup: &str,
        case_ids: CaseIds,
    ) -> Result<()> {
        actor.require(Role::Admin)?;
        limits::check_line("the backup's name", backup, limits::LABEL_BYTES)?;
        let is_begun = async || {
            self.restore_under_way()
                .await
                .map(|begun| begun.is_some_and(|begun| begun.0.value == backup))
        };
        if is_begun().await? {
            return Ok(());
        }
        let not_empty = || {
            Error::conflict(
                "the repository is not empty; restore into a new data folder, or new tables",
            )
        };
        // A repository that an earlier release wrote is in use without saying so.
        if !self.list_cases(actor, "", 1, None).await?.cases.is_empty() {
            return Err(not_empty());
        }
        if case_ids != self.case_ids() {
            return Err(Error::conflict(format!(
                "the backup needs a repository created with store.case_ids = \"{case_ids}\"; restore into one"
            )));
        }
        let writes = vec![
            STATE.replace(RESTORING, None, &backup)?,
            STATE.absent(IN_USE),
        ];
        if self.write_rows(writes).await? || is_begun().await? {
            Ok(())
        } else {
            Err(not_empty())
        }
    }

    pub async fn finish_restore(&self, actor: &Actor) -> Result<()> {
        let Restore(row) = self.require_restoring(actor).await?;
        // If this is rejected, another command has just finished the same restore.
        self.write_rows(vec![STATE.remove(&row), STATE.put(IN_USE, &())?])
            .await
            .map(drop)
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
        Ok(self.row(&STATE, RESTORING).await?.map(Restore))
    }

    /// Whether a restore has begun and not finished, so that only part of the repository is there.
    pub async fn is_restoring(&self) -> Result<bool> {
        if self.shared.in_use.initialized() {
            return Ok(false);
        }
        let [restoring, in_use] = [RESTORING, IN_USE].map(|name| keys::control(&STATE, name));
        // In this order: the last commit of a restore changes both, and may be half visible.
        let was_in_use = self.kv().get(&in_use).await?.is_some();
        let is_restoring = self.kv().get(&restoring).await?.is_some();
        if was_in_use && !is_restoring {
            let _ = self.shared.in_use.set(());
        }
        Ok(is_restoring)
    }

    pub async fn check_not_restoring(&self) -> Result<()> {
        if self.is_restoring().await? {
            Err(unfinished())
        } else {
            Ok(())
        }
    }

    /// Comes before every ordinary commit. From then on, no restore is under way and none can begin.
    pub(super) async fn put_in_use(&self) -> Result<()> {
        let mark = async || {
            let is_marked = self
                .write_rows(vec![no_restore_condition(), STATE.put(IN_USE, &())?])
                .await?;
            if is_marked { Ok(()) } else { Err(unfinished()) }
        };
        self.shared.in_use.get_or_try_init(mark).await.copied()
    }
}

//! Keeping a restore and ordinary writes apart.
//!
//! A repository starts empty, may then be restored into, and is in use from then on. A restore cannot
//! begin once it is in use, so only the first write need look, and no later commit shares a key for this.

use super::{stores::Stores, tables::REPOSITORY};
use crate::{Error, Result, kv::Write};

/// Names the backup that is being restored, so that only that one can carry on.
pub(crate) const RESTORING: &str = "restoring";
pub(crate) const IN_USE: &str = "in-use";

fn restore_unfinished() -> Error {
    Error::conflict(
        "a restore into this repository has not finished; wait for it, or if it was interrupted, run `casestore restore` again",
    )
}

/// For a commit that a restore would undo.
pub(crate) fn no_restore_condition() -> Write {
    REPOSITORY.absent(RESTORING)
}

impl Stores {
    /// Whether a restore has begun and not finished, so that only part of the repository is there.
    pub async fn is_restoring(&self) -> Result<bool> {
        if self.in_use.initialized() {
            return Ok(false);
        }
        let [restoring, in_use] = [RESTORING, IN_USE].map(|name| REPOSITORY.key(name));
        // In this order: the last commit of a restore changes both, and may be half visible.
        let was_in_use = self.kv.get(&in_use).await?.is_some();
        let is_restoring = self.kv.get(&restoring).await?.is_some();
        if was_in_use && !is_restoring {
            let _ = self.in_use.set(());
        }
        Ok(is_restoring)
    }

    pub async fn check_not_restoring(&self) -> Result<()> {
        if self.is_restoring().await? {
            Err(restore_unfinished())
        } else {
            Ok(())
        }
    }

    /// Comes before every ordinary commit. From then on, no restore is under way and none can begin.
    pub async fn mark_in_use(&self) -> Result<()> {
        let mark = async || {
            let writes = vec![no_restore_condition(), REPOSITORY.put(IN_USE, &())?];
            if !self.commit_rows(writes).await? {
                return Err(restore_unfinished());
            }
            Ok(())
        };
        self.in_use.get_or_try_init(mark).await.copied()
    }
}

//! Background work on the repository that follows the queue shards: fences, purges and merges.

use std::time::Duration;

use casestore_core::Result;
use tokio::sync::watch;

use crate::Indexes;

const POLL: Duration = Duration::from_secs(1);

impl Indexes {
    /// Whoever holds the first shard does the work that has no shards.
    pub(crate) async fn do_chores(&self, shards: watch::Receiver<Vec<u16>>) {
        let repository = self.repository();
        let leads = || shards.borrow().contains(&0);
        let erase = || async {
            let held = shards.borrow().clone();
            let mut has_more = false;
            for shard in held {
                has_more |= repository.erase_purged(shard).await?;
            }
            Ok(has_more)
        };
        tokio::join!(
            self.repeat("erase purged documents", erase),
            self.repeat("carry a merge on", || async {
                Ok(leads() && repository.advance_merges().await?)
            }),
            self.repeat("tend the fences", || async {
                Ok(leads() && self.tend_fences().await?)
            }),
        );
    }

    /// `step` says whether there is more to do at once.
    async fn repeat<F: Future<Output = Result<bool>>>(&self, what: &str, step: impl Fn() -> F) {
        let mut was_failing = false;
        loop {
            tokio::task::yield_now().await;
            let outcome = step().await;
            match &outcome {
                Err(error) if !was_failing => tracing::warn!(%error, "cannot {what}; trying again"),
                _ => {}
            }
            was_failing = outcome.is_err();
            if outcome.unwrap_or(false) {
                self.repository().pace().give_way().await
            } else {
                tokio::time::sleep(POLL).await
            }
        }
    }
}

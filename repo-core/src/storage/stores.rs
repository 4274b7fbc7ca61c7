//! The two stores of an open repository, as every part of it shares them. Nothing here checks access.

use std::sync::{Arc, atomic::AtomicBool};

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::{identity::Identity, objects::Objects, queue_watchers::QueueWatchers};
use crate::{
    CaseId, CaseKey, Environment, Result, Signal, Throttle,
    kv::{KvStore, Outcome, Write},
    retry_on_conflict,
};

pub(crate) struct Stores {
    pub kv: Arc<dyn KvStore>,
    pub objects: Objects,
    pub environment: Environment,
    pub identity: Identity,
    /// Names this process in leases.
    pub node: String,
    pub throttle: Throttle,
    pub queue_watchers: QueueWatchers,
    /// Raised when this process seals events.
    pub log_growth: Signal,
    /// Whether this process may have committed an event.
    pub has_made_events: AtomicBool,
    /// Set once the repository is known to be in use, so that no restore is under way or can begin.
    pub in_use: OnceCell<()>,
}

impl Stores {
    pub fn now(&self) -> Timestamp {
        self.environment.now()
    }

    pub fn case_key(&self, case: &CaseId) -> CaseKey {
        self.identity.case_ids.key(case)
    }

    /// See [`retry_on_conflict`].
    pub fn retry<T, F>(&self, attempt: impl FnMut() -> F) -> impl Future<Output = Result<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        retry_on_conflict(&self.environment, attempt)
    }

    /// An ordinary commit, which is refused during a restore. It says whether its conditions held.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<bool> {
        self.mark_in_use().await?;
        self.commit_even_in_restore(writes).await
    }

    /// For what a restore neither undoes nor depends on: the events of accesses, and extracted text.
    pub async fn commit_even_in_restore(&self, writes: Vec<Write>) -> Result<bool> {
        let outcome = self.commit_each(vec![writes]).await.pop();
        Ok(outcome.transpose()?.is_some_and(Outcome::is_committed))
    }

    /// Makes independent commits, and wakes the queues that gained an entry. It ignores a restore.
    pub async fn commit_each(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        let _wake = self.queue_watchers.wake_on_drop(commits.iter().flatten());
        self.kv.commit_many(commits).await
    }

    /// For control rows and bare conditions, which wake no queue. It ignores a restore.
    pub async fn commit_rows(&self, writes: Vec<Write>) -> Result<bool> {
        Ok(self.kv.commit(writes).await?.is_committed())
    }
}

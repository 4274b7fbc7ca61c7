//! Something scarce, such as permits or bytes, shared out so that no caller can take it all.

use std::{collections::HashMap, sync::Arc};

use casestore_core::{Actor, Role};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Beyond this many, callers that hold nothing are forgotten.
const CALLERS_KEPT: usize = 1024;

/// Besides one caller's share it has some to spare for the other callers, and as much again for
/// admins alone.
pub(crate) struct Pool {
    share: usize,
    callers: Mutex<HashMap<String, Arc<Semaphore>>>,
    all_but_admins: Arc<Semaphore>,
    all: Arc<Semaphore>,
}

/// What was taken goes back when this is dropped.
pub(crate) struct Permit {
    _held: Vec<OwnedSemaphorePermit>,
}

impl Pool {
    pub fn new(share: usize) -> Self {
        Self::with_spare(share, share.div_ceil(4))
    }

    pub fn with_spare(share: usize, spare: usize) -> Self {
        Self {
            share,
            callers: Mutex::default(),
            all_but_admins: Arc::new(Semaphore::new(share + spare)),
            all: Arc::new(Semaphore::new(share + 2 * spare)),
        }
    }

    pub fn try_take(&self, actor: &Actor, amount: u32) -> Option<Permit> {
        let mut held = Vec::new();
        for limit in self.limits(actor) {
            held.push(limit.try_acquire_many_owned(amount).ok()?);
        }
        Some(Permit { _held: held })
    }

    /// Callers are served in the order that they came.
    pub async fn take(&self, actor: &Actor, amount: u32) -> Option<Permit> {
        let mut held = Vec::new();
        for limit in self.limits(actor) {
            held.push(limit.acquire_many_owned(amount).await.ok()?);
        }
        Some(Permit { _held: held })
    }

    /// The narrowest first, so that a caller waiting for their own share keeps nobody else waiting.
    fn limits(&self, actor: &Actor) -> Vec<Arc<Semaphore>> {
        let share = self.share_of(&actor.name);
        if actor.role == Role::Admin {
            vec![share, self.all.clone()]
        } else {
            vec![share, self.all_but_admins.clone(), self.all.clone()]
        }
    }

    fn share_of(&self, caller: &str) -> Arc<Semaphore> {
        let mut callers = self.callers.lock();
        if let Some(share) = callers.get(caller) {
            return share.clone();
        }
        if callers.len() >= CALLERS_KEPT {
            callers.retain(|_, share| Arc::strong_count(share) > 1);
        }
        callers
            .entry(caller.to_owned())
            .or_insert_with(|| Arc::new(Semaphore::new(self.share)))
            .clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_caller_takes_everything_and_only_admins_take_the_last() {
        let pool = Pool::new(8);
        let take_all =
            |actor: Actor| std::iter::from_fn(|| pool.try_take(&actor, 1)).collect::<Vec<_>>();
        let writer = |name| Actor::new(name, Role::Writer, Vec::new());
        let held = [writer("a"), writer("b"), writer("c"), Actor::admin("d")].map(take_all);
        assert_eq!(held.each_ref().map(Vec::len), [8, 2, 0, 2]);
        drop(held);
        assert_eq!(take_all(writer("c")).len(), 8);
    }
}

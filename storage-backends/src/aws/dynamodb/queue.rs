//! DynamoDB cancels transactions that share an item, even if both only check it. So commits that
//! share a key take turns here, and only those of other nodes can conflict.

use std::{collections::HashMap, sync::Arc};

use casestore_core::kv::{Key, Operation, Write};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

type Lock = Arc<tokio::sync::Mutex<()>>;

/// Commits that only check a key first queue among themselves. So one that changes it, such as a hold
/// on a case, waits for one of them and not for all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    AmongChecks,
    AmongAll,
}

/// Holds a lock only for the keys that some commit has or waits for.
#[derive(Default)]
pub(super) struct KeyQueues(Mutex<HashMap<(Stage, Key), Lock>>);

pub(super) struct Turn<'a> {
    queues: &'a KeyQueues,
    wanted: Vec<(Stage, Key)>,
    guards: Vec<OwnedMutexGuard<()>>,
}

impl KeyQueues {
    pub async fn turn(&self, writes: &[Write]) -> Turn<'_> {
        let checks = writes
            .iter()
            .filter(|write| write.operation == Operation::Check);
        let mut wanted: Vec<_> = checks
            .map(|write| (Stage::AmongChecks, write.key.clone()))
            .collect();
        wanted.extend(
            writes
                .iter()
                .map(|write| (Stage::AmongAll, write.key.clone())),
        );
        // In one order for everyone, so that no two wait for each other.
        wanted.sort_unstable();
        let mut turn = Turn {
            queues: self,
            wanted,
            guards: Vec::new(),
        };
        for name in &turn.wanted {
            let lock = self.0.lock().entry(name.clone()).or_default().clone();
            turn.guards.push(lock.lock_owned().await);
        }
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.guards.clear();
        let mut locks = self.queues.0.lock();
        for name in &self.wanted {
            if locks
                .get(name)
                .is_some_and(|lock| Arc::strong_count(lock) == 1)
            {
                locks.remove(name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use casestore_core::kv::{Expect, Keyspace};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_change_goes_ahead_of_the_checks_that_wait() {
        let queues = KeyQueues::default();
        let order = Mutex::new(Vec::new());
        let key = Key::new(Keyspace::Cases, "a", "c");
        let commit = async |number: usize| {
            let write = if number < 9 {
                Write::check(key.clone(), Expect::Absent)
            } else {
                Write::put(key.clone(), "")
            };
            let _turn = queues.turn(&[write]).await;
            order.lock().push(number);
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        };
        futures::future::join_all((0..10).map(commit)).await;
        assert_eq!(*order.lock(), [0, 9, 1, 2, 3, 4, 5, 6, 7, 8]);
        assert!(queues.0.lock().is_empty());
    }
}

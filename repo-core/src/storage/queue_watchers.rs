//! Wakes whoever drains a queue, or waits for it to drain, when this process changes it.

use std::{collections::HashMap, fmt::Display};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::keys;
use crate::{Signal, kv::Write};

/// A signal for each queue that is watched, by the queue's name.
#[derive(Default)]
pub(crate) struct QueueWatchers(Mutex<HashMap<Vec<u8>, Signal>>);

impl QueueWatchers {
    pub fn watch(&self, queue: impl Display) -> watch::Receiver<()> {
        let mut signals = self.0.lock();
        signals.retain(|_, signal| signal.is_watched());
        signals
            .entry(queue.to_string().into_bytes())
            .or_default()
            .watch()
    }

    pub fn wake(&self, queue_name: &[u8]) {
        if let Some(signal) = self.0.lock().get(queue_name) {
            signal.raise(());
        }
    }

    /// Wakes the queues that these writes touch. On drop, since a commit can land after its caller has hung up.
    pub fn wake_on_drop<'w>(&self, writes: impl Iterator<Item = &'w Write>) -> WakeGuard<'_> {
        let mut queues: Vec<Vec<u8>> = Vec::new();
        for write in writes {
            if let Some(queue) = keys::queue_name(&write.key)
                && !queues.iter().any(|known| known == queue)
            {
                queues.push(queue.to_vec());
            }
        }
        WakeGuard {
            watchers: self,
            queues,
        }
    }
}

pub(crate) struct WakeGuard<'a> {
    watchers: &'a QueueWatchers,
    queues: Vec<Vec<u8>>,
}

impl Drop for WakeGuard<'_> {
    fn drop(&mut self) {
        for queue in &self.queues {
            self.watchers.wake(queue);
        }
    }
}

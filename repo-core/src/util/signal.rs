//! A value whose changes wake those who watch it.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

/// Each watcher has a channel of its own. On a shared one they would wake in random order, and a
/// simulation would not replay.
#[derive(Clone, Default)]
pub struct Signal<T = ()>(Arc<Mutex<(T, Vec<watch::Sender<T>>)>>);

impl<T: Clone> Signal<T> {
    /// The latest value.
    pub fn value(&self) -> T {
        self.0.lock().0.clone()
    }

    /// A receiver that wakes at each later [`Self::raise`].
    pub fn watch(&self) -> watch::Receiver<T> {
        let (value, watchers) = &mut *self.0.lock();
        let (sender, receiver) = watch::channel(value.clone());
        watchers.retain(|watcher| !watcher.is_closed());
        watchers.push(sender);
        receiver
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.0.lock().1.iter().any(|watcher| !watcher.is_closed())
    }

    /// Sets the value, and wakes every watcher.
    pub fn raise(&self, new: T) {
        let (value, watchers) = &mut *self.0.lock();
        for watcher in watchers {
            watcher.send_replace(new.clone());
        }
        *value = new;
    }
}

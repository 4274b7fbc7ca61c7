//! Tells whether small reads are coming from the system's page cache or from the disk.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Instant,
};

/// Up to here, a read takes no longer than handing it to another thread and back.
const QUICK_MICROSECONDS: u32 = 120;
/// The mean is of about this many reads, so one that waits for a hard disk outweighs them all.
const WINDOW: u32 = 32;

pub(super) struct Tempo(AtomicU32);

impl Default for Tempo {
    /// Slow until shown otherwise.
    fn default() -> Self {
        Self(AtomicU32::new(4 * QUICK_MICROSECONDS * WINDOW))
    }
}

impl Tempo {
    pub fn is_quick(&self) -> bool {
        self.0.load(Ordering::Relaxed) < QUICK_MICROSECONDS * WINDOW
    }

    pub fn time<T>(&self, read: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = read();
        self.observe(started.elapsed().as_micros().min(20_000) as u32);
        result
    }

    /// Two threads may lose each other's reading, which a mean can bear.
    fn observe(&self, microseconds: u32) {
        let sum = self.0.load(Ordering::Relaxed);
        self.0
            .store(sum - sum / WINDOW + microseconds, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wait_for_a_disk_sends_reads_back_to_other_threads() {
        let tempo = Tempo::default();
        assert!(!tempo.is_quick());
        (0..100).for_each(|_| tempo.observe(30));
        assert!(tempo.is_quick());
        tempo.observe(5000);
        assert!(!tempo.is_quick());
    }
}

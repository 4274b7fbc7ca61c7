//! Tells whether small reads are coming from the system's page cache or from the disk.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Instant,
};

/// Up to here, a read takes no longer than handing it to another thread and back.
const FAST_MICROSECONDS: u32 = 120;
/// The mean is of about this many reads, so one that waits for a hard disk outweighs them all.
const WINDOW: u32 = 32;

/// An exponential moving average of read times in microseconds, multiplied by [`WINDOW`].
pub(super) struct ReadLatency(AtomicU32);

impl Default for ReadLatency {
    /// Slow until shown otherwise.
    fn default() -> Self {
        Self(AtomicU32::new(4 * FAST_MICROSECONDS * WINDOW))
    }
}

impl ReadLatency {
    pub fn is_fast(&self) -> bool {
        self.0.load(Ordering::Relaxed) < FAST_MICROSECONDS * WINDOW
    }

    pub fn time<T>(&self, read: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = read();
        self.observe(started.elapsed().as_micros().min(20_000) as u32);
        result
    }

    /// Racing threads may overwrite each other's sample, which an average tolerates.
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
        let latency = ReadLatency::default();
        assert!(!latency.is_fast());
        for _ in 0..100 {
            latency.observe(30);
        }
        assert!(latency.is_fast());
        latency.observe(5000);
        assert!(!latency.is_fast());
    }
}

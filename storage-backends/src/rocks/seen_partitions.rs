//! Which partitions have been scanned lately. Most cases are opened once, and keeping their blocks would take
//! longer than reading them, and push out those that are read again and again.

use std::{
    hash::BuildHasher,
    sync::atomic::{AtomicU32, Ordering},
};

use foldhash::quality::RandomState;

/// 1 MiB, for several times as many cases as the default cache holds.
const SLOTS: usize = 1 << 18;

/// A slot has part of the hash of the last partition that fell into it.
pub(super) struct SeenPartitions {
    slots: Vec<AtomicU32>,
    hasher: RandomState,
}

impl Default for SeenPartitions {
    fn default() -> Self {
        Self {
            slots: (0..SLOTS).map(|_| AtomicU32::new(0)).collect(),
            hasher: RandomState::default(),
        }
    }
}

impl SeenPartitions {
    /// Notes a scan, and says whether there was one before.
    pub fn is_repeat(&self, partition: &[u8]) -> bool {
        let hash = self.hasher.hash_one(partition);
        let mark = (hash >> 32) as u32 | 1;
        self.slots[hash as usize % SLOTS].swap(mark, Ordering::Relaxed) == mark
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_second_scan_is_a_repeat() {
        let seen = SeenPartitions::default();
        let scans = ["a", "a", "b", "b"].map(|case| seen.is_repeat(case.as_bytes()));
        assert_eq!(scans, [false, true, false, true]);
    }
}

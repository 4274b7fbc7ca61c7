//! Comparing two huge sets in fixed memory.

use std::{
    collections::HashSet,
    hash::{BuildHasher, Hash, RandomState},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

const BUCKETS: usize = 1 << 16;

/// Which of the two sets an item is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Expected,
    Found,
}

/// For each bucket, the hashes of one set less those of the other. The hash has a new secret key each time,
/// so nobody can prepare two sets with the same sums.
pub(super) struct Tally {
    hasher: RandomState,
    buckets: Vec<Bucket>,
}

#[derive(Default)]
struct Bucket {
    sum: AtomicU64,
    items: AtomicU64,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            hasher: RandomState::new(),
            buckets: std::iter::repeat_with(Bucket::default)
                .take(BUCKETS)
                .collect(),
        }
    }
}

pub(super) fn bucket_of(digest: u64) -> usize {
    digest as usize % BUCKETS
}

impl Tally {
    pub fn digest(&self, item: impl Hash) -> u64 {
        self.hasher.hash_one(item)
    }

    pub fn add(&self, side: Side, item: impl Hash) {
        let digest = self.digest(item);
        self.add_to(bucket_of(digest), side, digest);
    }

    /// Adds a value to the bucket of its key.
    pub fn add_at(&self, side: Side, key: impl Hash, value: impl Hash) {
        let key = self.digest(key);
        self.add_to(bucket_of(key), side, self.digest((key, value)));
    }

    fn add_to(&self, bucket: usize, side: Side, digest: u64) {
        let bucket = &self.buckets[bucket];
        match side {
            Side::Expected => bucket.sum.fetch_add(digest, Relaxed),
            Side::Found => bucket.sum.fetch_sub(digest, Relaxed),
        };
        bucket.items.fetch_add(1, Relaxed);
    }

    /// The buckets in which the sets differ, in groups that each hold about this many items.
    pub fn differing(&self, items_each: u64) -> Vec<HashSet<usize>> {
        let mut groups = Vec::<HashSet<usize>>::new();
        let mut items = 0;
        for (number, bucket) in self.buckets.iter().enumerate() {
            if bucket.sum.load(Relaxed) == 0 {
                continue;
            }
            match groups.last_mut().filter(|_| items < items_each) {
                Some(group) => drop(group.insert(number)),
                None => {
                    groups.push(HashSet::from([number]));
                    items = 0;
                }
            }
            items += bucket.items.load(Relaxed);
        }
        groups
    }
}

//! Remembers where each queue's live keys begin. Without it, every read of a queue's front would
//! walk over the tombstones of all the notes drained since the last compaction.

use std::{collections::HashMap, ops::Bound};

use casestore_core::{
    Result,
    kv::{Page, Scan},
};
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Floors(Mutex<HashMap<Vec<u8>, Floor>>);

struct Floor {
    /// No live key lies below it. `None` means that the partition is empty.
    lowest: Option<Vec<u8>>,
    /// While one scan is finding the front: the lowest key written meanwhile, which it may miss.
    raising: Option<Option<Vec<u8>>>,
}

fn lower(floor: &mut Option<Vec<u8>>, sort: &[u8]) {
    if floor.as_deref().is_none_or(|floor| sort < floor) {
        *floor = Some(sort.to_vec());
    }
}

impl Floors {
    /// Called once the keys can be read, and before their commits are acknowledged.
    pub fn written(&self, keys: impl Iterator<Item = (Vec<u8>, Vec<u8>)>) {
        let mut floors = self.0.lock();
        for (partition, sort) in keys {
            if let Some(floor) = floors.get_mut(&partition) {
                lower(&mut floor.lowest, &sort);
                floor
                    .raising
                    .iter_mut()
                    .for_each(|meanwhile| lower(meanwhile, &sort));
            }
        }
    }

    /// Runs `read` from the floor, and raises the floor if the scan shows the queue's front.
    pub fn scan(&self, scan: &Scan, read: impl FnOnce(&[u8]) -> Result<Page>) -> Result<Page> {
        let mut floors = self.0.lock();
        let floor = floors.entry(scan.partition.clone()).or_insert(Floor {
            lowest: Some(Vec::new()),
            raising: None,
        });
        let Some(start) = floor.lowest.clone() else {
            return Ok(Page::default());
        };
        let raises = !scan.reverse
            && scan.lower == Bound::Unbounded
            && scan.upper == Bound::Unbounded
            && floor.raising.is_none();
        if raises {
            floor.raising = Some(None);
        }
        drop(floors);
        let page = read(&start);
        if let Some(floor) = self.0.lock().get_mut(&scan.partition).filter(|_| raises) {
            let mut front = floor.raising.take().flatten();
            if let Ok(page) = &page {
                page.items
                    .iter()
                    .take(1)
                    .for_each(|item| lower(&mut front, &item.key.sort));
                floor.lowest = front;
            }
        }
        page
    }
}

//! Remembers where each queue's live keys begin. Without it, every read of a queue's front would
//! walk over the tombstones of all the entries deleted since the last compaction.

use std::{collections::HashMap, ops::Bound};

use casestore_core::{
    Result,
    kv::{Page, Scan},
};
use parking_lot::Mutex;

/// A low-water mark for each partition of the queues' keyspace.
#[derive(Default)]
pub(super) struct LowWaterMarks(Mutex<HashMap<Vec<u8>, Mark>>);

struct Mark {
    /// No live key lies below it. `None` means that the partition is empty.
    lowest: Option<Vec<u8>>,
    /// While one scan is finding the front: the lowest key written meanwhile, which it may miss.
    raising: Option<Option<Vec<u8>>>,
}

fn lower(mark: &mut Option<Vec<u8>>, sort: &[u8]) {
    if mark.as_deref().is_none_or(|mark| sort < mark) {
        *mark = Some(sort.to_vec());
    }
}

impl LowWaterMarks {
    /// Called once the keys can be read, and before their commits are acknowledged.
    pub fn record_writes(&self, keys: impl Iterator<Item = (Vec<u8>, Vec<u8>)>) {
        let mut marks = self.0.lock();
        for (partition, sort) in keys {
            if let Some(mark) = marks.get_mut(&partition) {
                lower(&mut mark.lowest, &sort);
                if let Some(meanwhile) = &mut mark.raising {
                    lower(meanwhile, &sort);
                }
            }
        }
    }

    /// Runs `read` from the mark, and raises the mark if the scan shows the queue's front.
    pub fn scan(&self, scan: &Scan, read: impl FnOnce(&[u8]) -> Result<Page>) -> Result<Page> {
        let mut marks = self.0.lock();
        let mark = marks.entry(scan.partition.clone()).or_insert(Mark {
            lowest: Some(Vec::new()),
            raising: None,
        });
        let Some(start) = mark.lowest.clone() else {
            return Ok(Page::default());
        };
        let raises = !scan.reverse
            && scan.lower == Bound::Unbounded
            && scan.upper == Bound::Unbounded
            && mark.raising.is_none();
        if raises {
            mark.raising = Some(None);
        }
        drop(marks);

        let page = read(&start);

        if raises && let Some(mark) = self.0.lock().get_mut(&scan.partition) {
            let mut front = mark.raising.take().flatten();
            if let Ok(page) = &page {
                if let Some(first) = page.items.first() {
                    lower(&mut front, &first.key.sort);
                }
                mark.lowest = front;
            }
        }
        page
    }
}

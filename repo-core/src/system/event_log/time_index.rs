//! Which segments hold the events of each minute, so that a search by time reads no others.
//!
//! The chain is only roughly in order of time: commits land late, clocks differ, and the events from
//! before an upgrade come after some later ones.

use std::{collections::BTreeMap, ops::Bound};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::segment::Segment;
use crate::{
    Result, Table,
    kv::{Scan, Write},
    limits,
    storage::tables::SEGMENT_TIMES,
};

/// The times of the events that one segment has in one minute.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TimeSpan {
    pub segment: u64,
    pub first: Timestamp,
    pub last: Timestamp,
}

/// Counted from 1970.
pub(crate) fn minute(time: Timestamp) -> i64 {
    time.as_second().max(0) / 60
}

pub(crate) fn table(log: &str) -> Table {
    SEGMENT_TIMES.shard(log)
}

/// The rows that lead to a segment whose events have these times.
pub(crate) fn writes(
    log: &str,
    segment: u64,
    times: impl IntoIterator<Item = Timestamp>,
) -> Result<Vec<Write>> {
    let mut spans = BTreeMap::new();
    for time in times {
        let span = spans.entry(minute(time)).or_insert(TimeSpan {
            segment,
            first: time,
            last: time,
        });
        span.first = span.first.min(time);
        span.last = span.last.max(time);
    }
    let table = table(log);
    spans
        .iter()
        .map(|(minute, span)| table.put(&format!("{minute:010}.{segment:012}"), span))
        .collect()
}

/// The same, for a segment that has been stored. Events that cannot be read are left out.
pub(crate) fn writes_of(segment: &Segment) -> Result<Vec<Write>> {
    let times = segment.events().flatten().map(|event| event.at);
    writes(&segment.header.log, segment.header.number, times)
}

/// The rows of the minutes from that of `first` through that of `last`.
pub(crate) fn scan(log: &str, first: Timestamp, last: Timestamp) -> Scan {
    Scan {
        lower: Bound::Included(format!("{:010}", minute(first)).into()),
        upper: Bound::Excluded(format!("{:010}", minute(last) + 1).into()),
        ..table(log).scan(limits::PAGE_ITEMS)
    }
}

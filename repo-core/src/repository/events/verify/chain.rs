//! Checking the chain itself: its links, its head, its time index, and the checkpoints.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::{facts, tally::Side, verifier::Verifier};
use crate::{
    AuditEvent, Checkpoint, ErrorKind, Result, Row,
    kv::{Expect, Operation, Write},
    storage::{log_state::Head, tables::LOG},
    system::event_log::{
        segment::{self, Segment},
        time_index,
    },
};

const AT_ONCE: usize = 64;
/// A head that claims far more segments than there are must not keep the search going for ever.
const MOST_MISSING_IN_A_ROW: u64 = 10_000;

const HEAD: &str = "the head of the log";

fn segment_place(number: u64, events_before: u64) -> String {
    format!(
        "segment {number} of the log, from event {}",
        events_before + 1
    )
}

/// How far the chain has been followed.
struct Link {
    /// `None` after a segment that is missing.
    hash: Option<String>,
    events: u64,
    events_before_last: u64,
}

impl Verifier {
    /// `None` if it is missing or damaged.
    pub async fn head(&self) -> Result<Option<Row<Head>>> {
        match Head::read(self.stores()).await {
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
            head => head.map(Some),
        }
    }

    /// The stored segments, a few at a time, each with its number.
    pub fn segments<'a>(
        &'a self,
        head: &'a Head,
    ) -> impl Stream<Item = Result<Vec<(u64, Option<Bytes>)>>> + 'a {
        let mut missing = 0;
        let read = move |numbers: Vec<u64>| async move {
            self.stores().throttle.back_off().await;
            let keys: Vec<_> = numbers
                .iter()
                .map(|number| segment::key(&head.log, *number))
                .collect();
            let mut values = self.stores().kv.get_many(&keys).await?;
            for (key, value) in keys
                .iter()
                .zip(&mut values)
                .filter(|(_, value)| value.is_none())
            {
                *value = self.stores().read_surely(key).await?;
            }
            Ok(numbers.into_iter().zip(values).collect::<Vec<_>>())
        };
        let goes_on = move |chunk: &Vec<(u64, Option<Bytes>)>| {
            for (_, value) in chunk {
                missing = if value.is_some() { 0 } else { missing + 1 };
            }
            std::future::ready(Ok(missing < MOST_MISSING_IN_A_ROW))
        };
        let chunks = stream::iter(1..=head.segments).chunks(AT_ONCE);
        chunks.then(read).try_take_while(goes_on)
    }

    pub async fn check_chain(&self, checkpoints: Vec<Checkpoint>) -> Result<()> {
        let Some(row) = self.head().await? else {
            self.report.fault(HEAD, "it is missing or damaged");
            return Ok(());
        };
        let head = &row.value;
        let checkpoints = self.within_reach(head, checkpoints);

        let mut link = Link {
            hash: Some(head.log.clone()),
            events: 0,
            events_before_last: 0,
        };
        let mut chunks = self.segments(head).boxed();
        while let Some(chunk) = chunks.try_next().await? {
            let mut time_rows = Vec::new();
            for (number, value) in chunk {
                time_rows.extend(self.check_segment(head, number, value, &mut link)?);
                for checkpoint in checkpoints.get(&number).into_iter().flatten() {
                    if link.hash.as_ref() != Some(&checkpoint.hash) {
                        let problem = format!(
                            "the log up to here is not the one that the checkpoint of {} events fixes: it was rewritten, or rolled back and then written to",
                            checkpoint.events
                        );
                        self.report
                            .fault(segment_place(number, link.events_before_last), problem);
                    }
                }
            }
            self.check_time_rows(time_rows).await?;
        }
        self.check_head(&row, &link).await
    }

    /// The checkpoints by their last segment, without those that the log is too short for or has nothing to do with.
    fn within_reach(
        &self,
        head: &Head,
        checkpoints: Vec<Checkpoint>,
    ) -> BTreeMap<u64, Vec<Checkpoint>> {
        let mut by_segment = BTreeMap::<u64, Vec<Checkpoint>>::new();
        for checkpoint in checkpoints {
            if checkpoint.log != head.log {
                let problem = format!(
                    "this is the log {}, and the checkpoint is of the log {}: it belongs to another repository, or the log was replaced",
                    head.log, checkpoint.log
                );
                self.report.fault(HEAD, problem);
            } else if checkpoint.segments > head.segments {
                let problem = format!(
                    "the log ends at segment {} with {} events, and the checkpoint reaches segment {} with {}: the repository was rolled back, or the log was cut short",
                    head.segments, head.events, checkpoint.segments, checkpoint.events
                );
                self.report.fault(HEAD, problem);
            } else {
                by_segment
                    .entry(checkpoint.segments)
                    .or_default()
                    .push(checkpoint);
            }
        }
        by_segment
    }

    /// Follows one link, and counts the rows that its events imply. It gives its rows of the time index.
    fn check_segment(
        &self,
        head: &Head,
        number: u64,
        value: Option<Bytes>,
        link: &mut Link,
    ) -> Result<Vec<(u64, Write)>> {
        let place = segment_place(number, link.events);
        let previous = link.hash.take();
        let Some(Ok(segment)) = value.map(Segment::decode) else {
            self.report.fault(place, "it is missing, or cannot be read");
            return Ok(Vec::new());
        };
        let header = &segment.header;
        if header.number != number || header.log != head.log {
            self.report.fault(&place, "it belongs somewhere else");
        } else if previous.is_some_and(|previous| previous != header.previous) {
            let before = segment_place(number.saturating_sub(1).max(1), link.events_before_last);
            let problem =
                format!("it was altered, or else the hash of it that segment {number} holds");
            self.report.fault(before, problem);
        }

        let events: Vec<AuditEvent> = segment.events().flatten().collect();
        if events.len() < segment.lines.len() {
            self.report.fault(place, "one of its events cannot be read");
        }
        for event in &events {
            facts::implied_by(self.stores(), event, |fact| {
                self.count(Side::Expected, fact)
            });
        }
        *link = Link {
            hash: Some(segment.hash()),
            events: link.events + segment.lines.len() as u64,
            events_before_last: link.events,
        };
        let mut report = self.report.0.lock();
        report.events = link.events;
        report.events_before_log += events.iter().filter(|event| event.before_log).count() as u64;
        drop(report);

        let rows = time_index::writes(&head.log, number, events.iter().map(|event| event.at))?;
        Ok(rows.into_iter().map(|write| (number, write)).collect())
    }

    /// Without its rows, a segment would be missing from every audit.
    async fn check_time_rows(&self, rows: Vec<(u64, Write)>) -> Result<()> {
        let keys: Vec<_> = rows.iter().map(|(_, write)| write.key.clone()).collect();
        let values = self.stores().kv.get_many(&keys).await?;
        for ((number, write), mut value) in rows.into_iter().zip(values) {
            if value.is_none() {
                value = self.stores().read_surely(&write.key).await?;
            }
            if value.map(Operation::Put) != Some(write.operation) {
                let place = format!("segment {number} of the log");
                self.report
                    .fault(place, "the index of its times does not match its events");
            }
        }
        Ok(())
    }

    async fn check_head(&self, row: &Row<Head>, link: &Link) -> Result<()> {
        let head = &row.value;
        if link.hash.as_ref().is_some_and(|hash| *hash != head.hash) {
            let place = segment_place(head.segments, link.events_before_last);
            self.report.fault(
                place,
                "it was altered, or else the hash of it that the head holds",
            );
        } else if link.events != head.events && !self.report.has_faults() {
            self.report.fault(HEAD, "it miscounts the events");
        }

        let next = segment::key(&head.log, head.segments.saturating_add(1));
        if let Some(value) = self.stores().kv.get(&next).await? {
            // A sealer may just have added it, and moved the head in the same commit.
            let both = vec![LOG.unchanged(row), Write::check(next, Expect::Value(value))];
            if self.stores().commit_rows(both).await? {
                self.report
                    .fault(HEAD, "there are segments beyond it: it was rolled back");
            }
        }
        Ok(())
    }
}

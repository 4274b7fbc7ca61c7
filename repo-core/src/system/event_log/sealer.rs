//! Moving events from a queue into the chain, each exactly once.
//!
//! New segments commit only if the head is unchanged, so any node may seal at any time. A commit has no
//! room to delete its events' entries too. Instead, nobody seals on top of a commit before its entries
//! are known to be gone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;

use super::{
    queue::{self, Batch, Stamp, Waiting},
    segment::{self, Header, Segment},
    time_index::{self, TimeSpan},
};
use crate::{
    Error, ErrorKind, Result, Row,
    kv::{COMMIT_BYTES, COMMIT_WRITES, Expect, Key, Write},
    storage::{
        log_state::{HEAD_ROW, Head},
        restore_state::no_restore_condition,
        stored,
        stores::Stores,
        tables::LOG,
    },
};

/// A reader takes a whole segment, however few of its events it wants.
const SEGMENT_BYTES: usize = 64 * 1024;
/// Each is a row of the time index, which a restore must be able to commit with its segment.
const SEGMENT_MINUTES: usize = 20;

/// What one round of sealing came to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Round {
    /// The time of the oldest event that it found, if there was any.
    pub oldest: Option<Timestamp>,
    /// Whether another round would find more at once.
    pub has_more: bool,
    /// Whether it left events that seemed to have come while it read.
    pub left_newest: bool,
}

#[derive(Default)]
pub(crate) struct Sealer {
    /// The hash of a head whose entries this process has seen deleted.
    cleared_up_to: Option<String>,
}

impl Sealer {
    pub async fn seal_round(&mut self, stores: &Stores, queue: &str, shards: u16) -> Result<Round> {
        let started = stores.now();
        let Batch {
            mut events,
            has_more,
        } = stores.waiting_events(queue, shards).await?;
        // Of two events that came while the shards were read, the earlier may have been missed.
        let ended = stores.now();
        let found = events.len();
        events.retain(|event| event.at <= started || event.at > ended);
        let round = Round {
            oldest: events.first().map(|event| event.at),
            has_more,
            left_newest: events.len() < found,
        };
        if events.is_empty() {
            return Ok(round);
        }
        let again = Round {
            has_more: true,
            ..round
        };

        let head = Head::read(stores).await?;
        if self.cleared_up_to.as_ref() != Some(&head.value.hash) {
            clear_last_commit(stores, &head.value).await?;
            self.cleared_up_to = Some(head.value.hash);
            return Ok(again);
        }
        if !stores.kv.abilities().knows_commit_outcome {
            drop_repeats(stores, &head.value, &mut events).await?;
        }
        if events.is_empty() {
            return Ok(round);
        }

        let mut new_head = head.value.clone();
        if queue == queue::EVENTS {
            new_head.queue_shards = new_head.queue_shards.max(shards);
        }
        let (count, mut writes) = extend_chain(&mut new_head, &events)?;
        writes.push(LOG.replace(HEAD_ROW, Some(&head), &new_head)?);
        writes.push(no_restore_condition());
        if !stores.commit_rows(writes).await? {
            check_head_can_move(stores, &head).await?;
            return Ok(again);
        }
        stores.log_growth.raise(());

        let is_all = count == events.len();
        let sealed = events.into_iter().take(count).map(|event| event.key);
        stores.kv.delete_many(sealed.collect()).await?;
        self.cleared_up_to = Some(new_head.hash);
        Ok(if is_all { round } else { again })
    }
}

/// Moves the head over as many of the events as one commit takes. It gives their number, and the writes.
fn extend_chain(head: &mut Head, events: &[Waiting]) -> Result<(usize, Vec<Write>)> {
    head.last_commit_from = stored::next(head.segments)?;
    let mut writes = Vec::new();
    let mut bytes = 0;
    let mut rest = events;
    // Beside a segment and its minutes, a commit holds the head and one condition.
    while !rest.is_empty()
        && writes.len() + SEGMENT_MINUTES + 3 <= COMMIT_WRITES
        && bytes < COMMIT_BYTES * 3 / 4
    {
        let (taken, left) = rest.split_at(segment_length(rest));
        rest = left;
        let header = Header {
            log: head.log.clone(),
            number: stored::next(head.segments)?,
            previous: head.hash.clone(),
        };
        let value = segment::encode(&header, taken.iter().map(|event| &event.json[..]))?;
        bytes += value.len();

        head.segments = header.number;
        head.events = head.events.saturating_add(taken.len() as u64);
        head.hash = segment::hash(&value);
        head.highest_id = taken.iter().fold(head.highest_id, |id, it| id.max(it.id));
        let key = segment::key(&head.log, header.number);
        writes.push(Write::put(key, value).expecting(Expect::Absent));
        let times = taken.iter().map(|event| event.at);
        writes.extend(time_index::writes(&head.log, header.number, times)?);
    }
    Ok((events.len() - rest.len(), writes))
}

/// How many of these events go into the next segment. It is never none.
fn segment_length(events: &[Waiting]) -> usize {
    let mut bytes = 0;
    let mut minutes = BTreeSet::new();
    let fits = |event: &&Waiting| {
        bytes += event.json.len() + 1;
        minutes.insert(time_index::minute(event.at));
        bytes <= SEGMENT_BYTES && minutes.len() <= SEGMENT_MINUTES
    };
    events.iter().take_while(fits).count().max(1)
}

/// Deletes the entries that a sealer which stopped after its commit has left.
async fn clear_last_commit(stores: &Stores, head: &Head) -> Result<()> {
    let mut keys: Vec<Key> = Vec::new();
    let mut segments = Segment::read_from(stores, head, head.last_commit_from).take(COMMIT_WRITES);
    while let Some(segment) = segments.next().await {
        match segment {
            Ok(segment) => {
                let stamps = segment.lines.iter().flat_map(|line| Stamp::decode(line));
                keys.extend(stamps.map(|stamp| stamp.entry_key()));
            }
            // The log goes on past a segment that was tampered with, and `events verify` names it.
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            Err(error) => return Err(error),
        }
    }
    let are_there = stores.read_each(&keys, |_, _| Ok(())).await?;
    let left = keys.into_iter().zip(are_there);
    let left: Vec<_> = left
        .filter_map(|(key, is_there)| is_there.map(|()| key))
        .collect();
    if left.is_empty() {
        return Ok(());
    }
    stores.kv.delete_many(left).await
}

/// Where a request can arrive twice, a deleted entry can come back. Only an event that is no newer
/// than the newest in the log can be such a one.
async fn drop_repeats(stores: &Stores, head: &Head, events: &mut Vec<Waiting>) -> Result<()> {
    let mut suspects = BTreeMap::<i64, BTreeSet<Timestamp>>::new();
    for event in events.iter().filter(|event| event.id <= head.highest_id) {
        let minute = time_index::minute(event.at);
        suspects.entry(minute).or_default().insert(event.at);
    }

    let mut segments = BTreeSet::new();
    for times in suspects.values() {
        let Some(&time) = times.first() else { continue };
        let mut rows = stores.items(time_index::scan(&head.log, time, time));
        while let Some(row) = rows.try_next().await? {
            let span: TimeSpan = stored::decode(&row.value)?;
            if times
                .range(span.first..)
                .next()
                .is_some_and(|time| *time <= span.last)
            {
                segments.insert(span.segment);
            }
        }
    }

    let waiting: HashSet<_> = events.iter().map(|event| event.id).collect();
    let mut repeats = HashSet::new();
    for number in segments {
        let segment = match Segment::read(stores, &head.log, number).await {
            Err(error) if error.kind() == ErrorKind::Damaged => continue,
            segment => segment?,
        };
        let ids = segment
            .lines
            .iter()
            .flat_map(|line| Stamp::decode(line))
            .map(|stamp| stamp.id);
        repeats.extend(ids.filter(|id| waiting.contains(id)));
    }
    if repeats.is_empty() {
        return Ok(());
    }
    let repeats = events.extract_if(.., |event| repeats.contains(&event.id));
    let keys = repeats.map(|event| event.key).collect();
    stores.kv.delete_many(keys).await
}

/// After a rejected commit: fails unless another sealer, or a restore, came between.
async fn check_head_can_move(stores: &Stores, head: &Row<Head>) -> Result<()> {
    let unchanged = vec![LOG.unchanged(head), no_restore_condition()];
    if stores.commit_rows(unchanged).await? {
        return Err(Error::damaged(
            "the event log has segments beyond its head, so no event can be added; run `casestore events verify`",
        ));
    }
    Ok(())
}

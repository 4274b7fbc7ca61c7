//! One link of the chain: a line of JSON that holds the hash of the link before, then a line for each event.

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::{
    AuditEvent, Error, Result, Row,
    kv::{Item, Key},
    storage::{
        log_state::{HEAD_ROW, Head},
        stored,
        stores::Stores,
        tables::{LOG, SEGMENTS},
    },
};

/// Consecutive segments lie in different partitions, so that no one of them takes all the writes.
const PARTITIONS: u64 = 16;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub log: String,
    /// From 1.
    pub number: u64,
    pub previous: String,
}

pub(crate) struct Segment {
    pub header: Header,
    /// As it is stored.
    pub value: Bytes,
    /// Each event's JSON.
    pub lines: Vec<Bytes>,
}

pub(crate) fn key(log: &str, number: u64) -> Key {
    let table = SEGMENTS.shard(log).shard(number % PARTITIONS);
    table.key(&format!("{number:012}"))
}

pub(crate) fn encode<'a>(header: &Header, events: impl Iterator<Item = &'a [u8]>) -> Result<Bytes> {
    let mut value = Vec::from(stored::encode(header)?);
    for json in events {
        value.push(b'\n');
        value.extend_from_slice(json);
    }
    Ok(value.into())
}

pub(crate) fn hash(value: &[u8]) -> String {
    blake3::hash(value).to_hex().to_string()
}

fn unreadable(number: u64) -> Error {
    Error::damaged(format!(
        "segment {number} of the event log is missing or damaged; run `casestore events verify`"
    ))
}

impl Head {
    pub async fn read(stores: &Stores) -> Result<Row<Self>> {
        let key = LOG.key(HEAD_ROW);
        let Some(value) = stores.read_surely(&key).await? else {
            return Err(Error::damaged(
                "the head of the event log is missing; restore a backup into a new repository",
            ));
        };
        Row::decode(Item { key, value })
    }
}

impl Segment {
    pub fn decode(value: Bytes) -> Result<Self> {
        let body = stored::body(&value)?;
        let ends = memchr::memchr_iter(b'\n', body).chain([body.len()]);
        let mut start = 0;
        let mut lines = ends.map(|end| {
            let line = value.slice_ref(&body[start..end]);
            start = end + 1;
            line
        });
        let header = stored::from_json(&lines.next().unwrap_or_default())?;
        let lines = lines.collect();
        Ok(Self {
            header,
            value,
            lines,
        })
    }

    /// A segment that the head counts.
    pub async fn read(stores: &Stores, log: &str, number: u64) -> Result<Self> {
        let value = stores.read_surely(&key(log, number)).await?;
        let segment = value.and_then(|value| Self::decode(value).ok());
        segment
            .filter(|segment| segment.header.number == number)
            .ok_or_else(|| unreadable(number))
    }

    /// Each from `first` to the head, a few at a time.
    pub fn read_from<'a>(
        stores: &'a Stores,
        head: &'a Head,
        first: u64,
    ) -> impl Stream<Item = Result<Self>> + 'a {
        const AT_ONCE: usize = 8;
        stream::iter(first..=head.segments)
            .map(|number| Self::read(stores, &head.log, number))
            .buffered(AT_ONCE)
    }

    pub fn hash(&self) -> String {
        hash(&self.value)
    }

    pub fn event(&self, line: &[u8]) -> Result<AuditEvent> {
        stored::from_json(line).map_err(|_| unreadable(self.header.number))
    }

    pub fn events(&self) -> impl Iterator<Item = Result<AuditEvent>> {
        self.lines.iter().map(|line| self.event(line))
    }
}

//! Naming the rows in which the store and the log differ.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::{
    facts::{self, Fact},
    report::place,
    tally::bucket_of,
    verifier::Verifier,
};
use crate::{
    AuditEvent, Result,
    kv::{Item, Key, Keyspace},
    system::event_log::segment::Segment,
};

/// How many rows are held at once. Any more take another reading of everything.
const ROWS_AT_ONCE: u64 = 200_000;

/// Equal facts, and how many more of them the store has than the log implies.
struct Difference {
    key: Key,
    event: String,
    surplus: i64,
}

type Differences = Mutex<HashMap<u64, Difference>>;

fn describe(event: &AuditEvent) -> String {
    let id = event.id.map(|id| format!(" {id}")).unwrap_or_default();
    let mut words = format!("the event{id} ({}", event.action);
    if !event.by.is_empty() {
        words += &format!(" by {}", event.by);
    }
    if let Some(document) = event.document {
        words += &format!(", document {document}");
    }
    if let Some(case) = &event.case {
        words += &format!(", case {case}");
    }
    format!("{words}, at {})", event.at)
}

impl Verifier {
    /// A commit that lands late makes a bucket differ too, so none is a fault until it has been read again.
    pub async fn name_differences(&self) -> Result<()> {
        for buckets in self.events.differing(ROWS_AT_ONCE) {
            let differences = self.compare(&buckets).await?;
            self.report_differences(differences).await?;
            if self.report.has_faults() {
                break;
            }
        }
        Ok(())
    }

    /// The store comes first and then the log, which by then has the event of every row that was seen.
    async fn compare(&self, buckets: &HashSet<usize>) -> Result<Differences> {
        let differences = Differences::default();
        let note = |fact: Fact<&AuditEvent>, count: i64| {
            let digest = self.events.digest(&fact);
            if buckets.contains(&bucket_of(digest)) {
                let new = || Difference {
                    event: describe(fact.event),
                    key: fact.key,
                    surplus: 0,
                };
                differences.lock().entry(digest).or_insert_with(new).surplus += count;
            }
        };

        for keyspace in [Keyspace::History, Keyspace::Cases] {
            let note_page = |items: Vec<Item>| {
                for Fact { key, event } in items.iter().flat_map(facts::held_by).flatten() {
                    note(Fact { key, event: &event }, 1);
                }
                std::future::ready(Ok(()))
            };
            self.walk(keyspace, note_page).await?;
        }
        self.seal().await?;
        if let Some(head) = self.head().await? {
            let mut chunks = self.segments(&head.value).boxed();
            while let Some(chunk) = chunks.try_next().await? {
                let values = chunk.into_iter().filter_map(|(_, value)| value);
                for segment in values.flat_map(Segment::decode) {
                    for event in segment.events().flatten() {
                        facts::implied_by(self.stores(), &event, |fact| note(fact, -1));
                    }
                }
            }
        }
        Ok(differences)
    }

    async fn report_differences(&self, differences: Differences) -> Result<()> {
        // For each row: the events that only the log has there, and those that only the store has.
        let mut rows = BTreeMap::<Key, (Vec<String>, Vec<String>)>::new();
        for (
            digest,
            Difference {
                key,
                event,
                surplus,
            },
        ) in differences.into_inner()
        {
            if surplus > 0 {
                rows.entry(key).or_default().1.push(event);
            } else if surplus < 0 && !self.has_arrived(&key, digest).await? {
                rows.entry(key).or_default().0.push(event);
            }
        }
        for (key, (only_in_log, only_in_store)) in rows {
            let fault = |problem: String| self.report.fault(place(&key), problem);
            if let ([in_log], [in_store]) = (&only_in_log[..], &only_in_store[..]) {
                fault(format!(
                    "an event was altered, here or in the log: the log has {in_log}, and here is {in_store}"
                ));
                continue;
            }
            for event in only_in_log {
                fault(format!(
                    "{event} is in the log, but was removed from here or altered"
                ));
            }
            for event in only_in_store {
                fault(format!(
                    "{event} is not in the log: it was inserted or altered here, or removed there"
                ));
            }
        }
        Ok(())
    }

    /// Whether the row was written after the scan had passed its place.
    async fn has_arrived(&self, key: &Key, digest: u64) -> Result<bool> {
        let Some(value) = self.stores().read_surely(key).await? else {
            return Ok(false);
        };
        let key = key.clone();
        let fact = facts::held_by(&Item { key, value }).ok().flatten();
        Ok(fact.is_some_and(|fact| self.events.digest(&fact) == digest))
    }
}

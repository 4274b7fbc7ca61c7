//! What engines that are reached over HTTP have in common.

use std::collections::{BTreeSet, HashMap};

use casestore_core::{DocumentId, Error, Result};
use parking_lot::Mutex;
use reqwest::Url;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::engine::{Entry, Held, Refusal, SearchIndex, Totals, column_name};

/// How many matches a report reads at a time.
pub(super) const REPORT_PAGE: usize = 10_000;

/// Ends with a slash, so that paths can be joined to it.
pub(super) fn server_url(text: &str) -> Result<Url> {
    let url = format!("{}/", text.trim_end_matches('/')).parse::<Url>();
    // Messages name the URL, so it must hold no secret.
    if let Ok(url) = url
        && matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
    {
        return Ok(url);
    }
    Err(Error::misconfigured(
        "search.url must be like http://127.0.0.1:9200, with any sign-in in search.username and search.password",
    ))
}

pub(super) fn check_prefix(prefix: &str) -> Result<()> {
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if prefix.len() <= 100
        && prefix.starts_with(|c: char| c.is_ascii_alphanumeric())
        && prefix.bytes().all(is_plain)
    {
        return Ok(());
    }
    Err(Error::misconfigured(
        "search.index_prefix must be up to 100 lower-case letters, digits, - and _, and begin with a letter or digit",
    ))
}

pub(super) fn unreachable(server: &str, cause: impl std::error::Error + 'static) -> Error {
    Error::unavailable(format!("cannot reach {server} (check search.url)")).caused_by(&cause)
}

pub(super) fn parse_answer<T: DeserializeOwned>(server: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|cause| {
        Error::unavailable(format!("{server} gave a strange answer (check search.url)"))
            .caused_by(&cause)
    })
}

/// An entry as a JSON document. Each line of words is a value of its own, which puts a gap after it.
pub(super) fn fields(entry: Entry) -> Map<String, Value> {
    let mut fields = Map::new();
    fields.insert("id".to_owned(), json!(entry.id));
    fields.insert("case".to_owned(), json!(entry.case));
    fields.insert("live".to_owned(), Value::Bool(entry.body.is_some()));
    if let Some(body) = entry.body {
        fields.insert("terms".to_owned(), body.terms().collect());
        fields.insert("words".to_owned(), body.words.lines().collect());
        fields.insert("text".to_owned(), body.text.lines().collect());
        for (number, value) in body.columns() {
            if let Value::Array(values) = fields
                .entry(column_name(number))
                .or_insert_with(|| json!([]))
            {
                values.push(value.into());
            }
        }
    }
    fields
}

/// The fields that hold the columns of a report.
pub(super) fn report_fields(totals: &Totals) -> Vec<String> {
    let numbers: BTreeSet<_> = totals.columns().map(|column| column.number).collect();
    numbers.into_iter().map(column_name).collect()
}

/// Adds one match to a report, from the values of its [`report_fields`].
pub(super) fn add_to_report(
    totals: &mut Totals,
    fields: &HashMap<String, Vec<String>>,
) -> Result<()> {
    totals.add(&Vec::from_iter(
        fields.values().flatten().map(String::as_str),
    ))
}

pub(super) fn in_order_of(ids: &[DocumentId], held: Vec<Held>) -> Vec<Option<Held>> {
    let held: HashMap<_, _> = held.into_iter().map(|held| (held.id, held)).collect();
    ids.iter().map(|id| held.get(id).cloned()).collect()
}

/// The entries that a handle has written and not committed. A cluster can answer a write or a commit
/// with success though a shard missed it, so they can be read back.
#[derive(Default)]
pub(super) struct Uncommitted(Mutex<HashMap<DocumentId, u64>>);

impl Uncommitted {
    const IDS_PER_READ: usize = 1000;

    /// Runs `write`, records the entries that it accepted, and returns its refusals.
    pub async fn track<F: Future<Output = Result<Vec<Refusal>>>>(
        &self,
        entries: Vec<Entry>,
        write: impl FnOnce(Vec<Entry>) -> F,
    ) -> Result<Vec<Refusal>> {
        let sent: Vec<_> = entries
            .iter()
            .map(|entry| (entry.id, entry.sequence))
            .collect();
        let refusals = write(entries).await?;
        let mut written = self.0.lock();
        for (id, sequence) in sent {
            if refusals.iter().any(|refusal| refusal.id == id) {
                continue;
            }
            let highest = written.entry(id).or_default();
            *highest = sequence.max(*highest);
        }
        Ok(refusals)
    }

    /// Called before the commit, so that a write which races with it is left to the next.
    pub fn take(&self) -> Self {
        Self(Mutex::new(std::mem::take(&mut *self.0.lock())))
    }

    /// Fails unless searches now see each entry, or a later one.
    pub async fn confirm(self, index: &impl SearchIndex) -> Result<()> {
        let written: Vec<_> = self.0.into_inner().into_iter().collect();
        for chunk in written.chunks(Self::IDS_PER_READ) {
            let ids: Vec<_> = chunk.iter().map(|(id, _)| *id).collect();
            let held = index.held(&ids).await?;
            let all_visible = chunk
                .iter()
                .zip(held)
                .all(|((_, sequence), held)| held.is_some_and(|held| held.sequence >= *sequence));
            if !all_visible {
                return Err(Error::unavailable(
                    "the search engine accepted changes that it does not show; check that all its shards are up",
                ));
            }
        }
        Ok(())
    }
}

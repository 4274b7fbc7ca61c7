//! What engines that are reached over HTTP have in common.

use std::{collections::HashMap, path::Path};

use casestore_core::{DocumentId, Error, Result};
use reqwest::Url;
use serde_json::{Map, Value, json};

use crate::engine::{Entry, Held, column_name};

/// Ends with a slash, so that paths can be joined to it.
pub(super) fn server_url(text: &str) -> Result<Url> {
    let url = format!("{}/", text.trim_end_matches('/'))
        .parse::<Url>()
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    // Messages name the URL, so it must hold no secret.
    url.filter(|url| url.username().is_empty() && url.password().is_none()).ok_or_else(|| {
        Error::misconfigured(
            "search.url must be like http://127.0.0.1:9200, with any sign-in in search.username and search.password",
        )
    })
}

/// Reads `search.ca_file`.
pub(super) fn authorities<T, E: std::error::Error + 'static>(
    path: &Path,
    parse: impl Fn(&[u8]) -> Result<T, E>,
) -> Result<T> {
    let unusable =
        || Error::misconfigured(format!("search.ca_file, {}, must be a PEM file of certificates", path.display()));
    parse(&std::fs::read(path).map_err(|cause| unusable().caused_by(&cause))?)
        .map_err(|cause| unusable().caused_by(&cause))
}

pub(super) fn check_prefix(prefix: &str) -> Result<()> {
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if prefix.len() <= 100 && prefix.starts_with(|c: char| c.is_ascii_alphanumeric()) && prefix.bytes().all(is_plain) {
        return Ok(());
    }
    Err(Error::misconfigured(
        "search.index_prefix must be up to 100 lower-case letters, digits, - and _, and begin with a letter or digit",
    ))
}

/// An entry as a JSON document. Each line of words is a value of its own, which puts a gap after it.
pub(super) fn fields(entry: Entry) -> Map<String, Value> {
    let mut fields = Map::from_iter(
        [("id", json!(entry.id)), ("case", json!(entry.case)), ("live", entry.body.is_some().into())]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    if let Some(body) = entry.body {
        fields.insert("terms".to_owned(), body.terms().collect());
        fields.insert("words".to_owned(), body.words.lines().collect());
        fields.insert("text".to_owned(), body.text.lines().collect());
        for (number, value) in body.columns() {
            if let Value::Array(values) = fields.entry(column_name(number)).or_insert_with(|| json!([])) {
                values.push(value.into());
            }
        }
    }
    fields
}

pub(super) fn in_order_of(ids: &[DocumentId], held: Vec<Held>) -> Vec<Option<Held>> {
    let held: HashMap<_, _> = held.into_iter().map(|held| (held.id, held)).collect();
    ids.iter().map(|id| held.get(id).cloned()).collect()
}

//! Bulk writes, sized by bytes and checked item by item.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use casestore_core::{DocumentId, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Index;
use crate::{
    engine::{Entry, Refusal},
    engines::remote,
};

const REQUEST_BYTES: usize = 5 * 1024 * 1024;

/// An entry's two lines of a bulk request.
struct Lines {
    id: DocumentId,
    text: String,
}

#[derive(Deserialize)]
struct BulkAnswer {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    index: Outcome,
}

#[derive(Deserialize)]
struct Outcome {
    status: u16,
    #[serde(default)]
    error: Value,
}

impl Lines {
    fn of(entry: Entry) -> Self {
        let action = json!({"index": {"_id": entry.id, "version": entry.sequence, "version_type": "external"}});
        Self {
            id: entry.id,
            text: format!("{action}\n{}\n", Value::from(remote::fields(entry))),
        }
    }
}

impl Index {
    pub(super) async fn bulk(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        let mut pending: Vec<Lines> =
            tokio::task::spawn_blocking(|| entries.into_iter().map(Lines::of).collect()).await?;
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(4)
            .with_jitter()
            .build();
        let mut refusals = Vec::new();
        let mut max_bytes = REQUEST_BYTES;
        while !pending.is_empty() {
            let count = batch_length(&pending, max_bytes);
            let batch: Vec<Lines> = pending.drain(..count).collect();
            let body: String = batch.iter().map(|lines| lines.text.as_str()).collect();
            let sent_bytes = body.len();
            let path = format!(
                "{}/_bulk?require_alias=true&filter_path=items.*.status,items.*.error,error",
                self.alias
            );
            let answer = self.connection.send_lines(&path, body.into()).await?;

            let (to_retry, problem) = match (answer.status, &batch[..]) {
                (413, [only]) => {
                    refusals.push(Refusal {
                        id: only.id,
                        reason: format!("its entry of {sent_bytes} bytes is more than the engine takes in a request"),
                    });
                    continue;
                }
                (413, _) => {
                    max_bytes = sent_bytes / 2;
                    (batch, None)
                }
                (429, _) => (batch, Some("too many requests".to_owned())),
                _ => classify_items(batch, answer.parse()?, &mut refusals)?,
            };
            pending.extend(to_retry);
            if let Some(problem) = problem {
                let Some(delay) = delays.next() else {
                    return Err(Error::unavailable(format!(
                        "the search engine is not taking writes: {problem}"
                    )));
                };
                tokio::time::sleep(delay).await;
            }
        }
        Ok(refusals)
    }
}

/// How many of the first entries fit in `max_bytes`. At least one, however large it is.
fn batch_length(pending: &[Lines], max_bytes: usize) -> usize {
    let mut size = 0;
    for (index, lines) in pending.iter().enumerate() {
        size += lines.text.len();
        if size > max_bytes {
            return index.max(1);
        }
    }
    pending.len()
}

/// Adds permanent failures to `refusals`. Returns the items to retry, and why.
fn classify_items(
    batch: Vec<Lines>,
    answer: BulkAnswer,
    refusals: &mut Vec<Refusal>,
) -> Result<(Vec<Lines>, Option<String>)> {
    if answer.items.len() != batch.len() {
        return Err(Error::unavailable(
            "the search engine answered for only part of a bulk write",
        ));
    }
    let mut to_retry = Vec::new();
    let mut problem = None;
    for (lines, item) in batch.into_iter().zip(answer.items) {
        let Outcome { status, error } = item.index;
        let reason = || {
            error["reason"]
                .as_str()
                .unwrap_or("it gave no reason")
                .to_owned()
        };
        match status {
            // 409 means that the index already holds this sequence or a later one.
            200..300 | 409 => {}
            400 if error["type"] != "index_closed_exception" => refusals.push(Refusal {
                id: lines.id,
                reason: reason(),
            }),
            404 => {
                return Err(Error::damaged(
                    "the search engine has lost the index, which will be rebuilt",
                ));
            }
            _ => {
                problem = Some(reason());
                to_retry.push(lines);
            }
        }
    }
    Ok((to_retry, problem))
}

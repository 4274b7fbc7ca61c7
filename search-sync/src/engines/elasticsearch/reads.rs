//! Searches, and reading entries back.

use std::collections::HashMap;

use casestore_core::{
    CaseKey, DocumentId, Error, Result,
    query::{Column, LAST_CHARACTER, Position, Sort},
};
use elasticsearch::http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Index, query};
use crate::engine::{FACET_CANDIDATES, Found, Held, Order, Request, column_name, score};

/// A column's values come in byte order, so the first with the prefix is the lowest.
const LOWEST_VALUE: &str = "for (value in doc[params.column]) { if (value.startsWith(params.prefix)) { return value; } } return params.missing;";

#[derive(Deserialize)]
struct SearchAnswer {
    timed_out: bool,
    hits: Hits,
    #[serde(default)]
    aggregations: HashMap<String, Buckets>,
}

#[derive(Deserialize)]
struct Hits {
    total: Option<Total>,
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Total {
    value: u64,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(rename = "_id")]
    id: DocumentId,
    #[serde(rename = "_version", default)]
    sequence: u64,
    fields: Fields,
    sort: Vec<Value>,
}

#[derive(Deserialize)]
struct Fields {
    case: [CaseKey; 1],
    live: [bool; 1],
}

#[derive(Deserialize)]
struct Buckets {
    buckets: Vec<Bucket>,
}

#[derive(Deserialize)]
struct Bucket {
    key: String,
    doc_count: u64,
}

/// Stands for no value, and comes last in this direction.
fn missing(sort: &Sort) -> String {
    if sort.descending {
        String::new()
    } else {
        LAST_CHARACTER.to_string()
    }
}

fn facet(column: &Column) -> Value {
    let escape = |c: char| {
        if c.is_ascii_punctuation() {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    let pattern = column.prefix.chars().map(escape).collect::<String>() + ".*";
    json!({"terms": {"field": column_name(column.number), "include": pattern, "size": FACET_CANDIDATES}})
}

impl Index {
    async fn copies_segments(&self) -> Result<bool> {
        if let Some(known) = self.copies_segments.lock().get(&self.alias) {
            return Ok(*known);
        }
        let path = format!(
            "{}/_settings/index.replication.type?include_defaults=true&flat_settings=true",
            self.alias
        );
        let indexes: HashMap<String, Value> = self
            .connection
            .send(Method::Get, &path, None)
            .await?
            .parse()?;
        let kind = |index: &Value| {
            ["settings", "defaults"]
                .iter()
                .find_map(|part| Some(index[part]["index.replication.type"].as_str()? == "SEGMENT"))
        };
        let copies_segments = indexes.values().any(|index| kind(index) == Some(true));
        self.copies_segments
            .lock()
            .insert(self.alias.clone(), copies_segments);
        Ok(copies_segments)
    }

    async fn ask(&self, mut body: Value) -> Result<SearchAnswer> {
        body["docvalue_fields"] = json!(["case", "live"]);
        // With segment replication a refresh reaches only the primaries, and a replica could show what is now hidden.
        let preference = if self.copies_segments().await? {
            "&preference=_primary"
        } else {
            ""
        };
        let path = format!(
            "{}/_search?allow_partial_search_results=false{preference}",
            self.alias
        );
        let answer: SearchAnswer = self
            .connection
            .send(Method::Post, &path, Some(&body))
            .await?
            .parse()?;
        if answer.timed_out {
            Err(Error::unavailable(
                "the search engine ran out of time; try again",
            ))
        } else {
            Ok(answer)
        }
    }

    pub(super) async fn find(&self, request: &Request) -> Result<Found> {
        let after = request.after.as_ref();
        let (order, after) = match &request.order {
            Order::Relevance => (
                json!([{"_score": "desc"}, {"id": "asc"}]),
                after.map(|after| json!([score(after), after.id])),
            ),
            Order::Newest => (
                json!([{"id": "desc"}]),
                after.map(|after| json!([after.id])),
            ),
            Order::Field(sort) => {
                let parameters = json!({"column": column_name(sort.column.number), "prefix": sort.column.prefix, "missing": missing(sort)});
                let by_value = json!({"type": "string", "order": if sort.descending { "desc" } else { "asc" }, "script": {"source": LOWEST_VALUE, "params": parameters}});
                (
                    json!([{"_script": by_value}, {"id": "asc"}]),
                    after.map(|after| {
                        json!([after.key.clone().unwrap_or_else(|| missing(sort)), after.id])
                    }),
                )
            }
        };
        let mut body = json!({"query": query::build(&request.filter), "size": request.limit, "sort": order, "track_total_hits": true});
        after
            .into_iter()
            .for_each(|after| body["search_after"] = after);
        request
            .facets
            .iter()
            .enumerate()
            .for_each(|(number, column)| body["aggs"][number.to_string()] = facet(column));
        let mut answer = self.ask(body).await?;
        let place = |Hit {
                         id,
                         fields: Fields { case: [case], .. },
                         sort,
                         ..
                     }| {
            let key = match &request.order {
                Order::Relevance => sort.first().map(Value::to_string),
                Order::Newest => None,
                Order::Field(field) => sort
                    .first()
                    .and_then(Value::as_str)
                    .filter(|key| *key != missing(field))
                    .map(str::to_owned),
            };
            (Position { key, id }, case)
        };
        let counts = |number: usize| {
            let buckets = answer
                .aggregations
                .remove(&number.to_string())
                .into_iter()
                .flat_map(|facet| facet.buckets);
            buckets
                .map(|bucket| (bucket.key, bucket.doc_count))
                .collect()
        };
        let facets = (0..request.facets.len()).map(counts).collect();
        Ok(Found {
            total: answer.hits.total.map_or(0, |total| total.value),
            hits: answer.hits.hits.into_iter().map(place).collect(),
            facets,
        })
    }

    /// The first entries that match, by ID.
    pub(super) async fn entries(&self, query: Value, limit: usize) -> Result<Vec<Held>> {
        let answer = self.ask(json!({"query": query, "size": limit, "sort": [{"id": "asc"}], "version": true, "track_total_hits": false})).await?;
        let held = |Hit {
                        id,
                        sequence,
                        fields:
                            Fields {
                                case: [case],
                                live: [live],
                            },
                        ..
                    }| Held {
            id,
            case,
            sequence,
            is_tombstone: !live,
        };
        Ok(answer.hits.hits.into_iter().map(held).collect())
    }
}

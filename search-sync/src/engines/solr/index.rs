//! One generation: writes that Solr guards by sequence, and reads.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use casestore_core::{
    CaseKey, DocumentId, Error, Result,
    query::{Column, ColumnValue, Filter, Position},
};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{connection::Connection, query};
use crate::{
    engine::{
        Entry, FACET_CANDIDATES, Found, Held, Order, Refusal, Request, SearchIndex, Totals,
        column_name,
    },
    engines::remote,
};

/// A commit succeeds though a replica missed it, and is confirmed on the leaders. So only they may
/// answer, and only from a node that knows who they are.
const SELECT: &str =
    "select?shards.preference=replica.leader:true&shards.tolerant=requireZkConnected";

pub(super) struct Index {
    pub connection: Arc<Connection>,
    pub name: String,
    pub uncommitted: remote::Uncommitted,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(rename = "responseHeader")]
    header: Header,
    #[serde(default)]
    response: Hits,
    #[serde(default)]
    facets: Value,
}

#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    errors: Vec<Failure>,
    #[serde(rename = "partialResults", default)]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Failure {
    id: DocumentId,
    message: String,
}

#[derive(Default, Deserialize)]
struct Hits {
    docs: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    id: DocumentId,
    case: CaseKey,
    sequence: u64,
    live: bool,
    key: Option<String>,
    score: Option<f32>,
    #[serde(flatten)]
    columns: HashMap<String, Vec<String>>,
}

fn document(entry: Entry) -> Map<String, Value> {
    let mut lowest: HashMap<&str, &str> = HashMap::new();
    for (_, value) in entry.body.iter().flat_map(|body| body.columns()) {
        let held = lowest.entry(ColumnValue::prefix(value)).or_insert(value);
        *held = (*held).min(value);
    }
    let mut document: Map<_, _> = lowest
        .into_iter()
        .map(|(prefix, value)| (query::sort_field(prefix), value.into()))
        .collect();
    document.insert("sequence".to_owned(), entry.sequence.into());
    document.extend(remote::fields(entry));
    document
}

impl Hit {
    fn into_position(self) -> (Position, CaseKey) {
        let key = self.key.or(self.score.map(|score| score.to_string()));
        (Position { key, id: self.id }, self.case)
    }

    fn into_held(self) -> Held {
        Held {
            id: self.id,
            case: self.case,
            sequence: self.sequence,
            is_tombstone: !self.live,
        }
    }
}

impl Failure {
    /// Solr gives no status for one document, and lists a shard's outage in the same way as a document's own fault.
    fn into_refusal(self) -> Result<Refusal> {
        if ["[doc=", "possible analysis error"]
            .iter()
            .any(|sign| self.message.contains(sign))
        {
            return Ok(Refusal {
                id: self.id,
                reason: self.message,
            });
        }
        Err(Error::unavailable(format!(
            "Solr is not taking writes: {}",
            self.message
        )))
    }
}

fn ids_after(id: Option<DocumentId>) -> String {
    id.map(|id| format!(" +id:{{\"{id}\" TO *]"))
        .unwrap_or_default()
}

fn facet(column: &Column) -> Value {
    json!({"type": "terms", "field": column_name(column.number), "prefix": column.prefix, "limit": FACET_CANDIDATES, "refine": true})
}

fn facet_counts(facet: &Value) -> Vec<(String, u64)> {
    let Some(buckets) = facet["buckets"].as_array() else {
        return Vec::new();
    };
    let mut counts = Vec::new();
    for bucket in buckets {
        if let Some(value) = bucket["val"].as_str()
            && let Some(count) = bucket["count"].as_u64()
        {
            counts.push((value.to_owned(), count));
        }
    }
    counts
}

impl Index {
    async fn post(&self, handler: &str, body: Vec<u8>) -> Result<Answer> {
        // A facet's prefix holds an attribute's name, in which `${…}` must stay text.
        let request = self
            .connection
            .request(Method::POST, &format!("solr/{}/{handler}", self.name))
            .query(&[("expandMacros", "false")])
            .header("content-type", "application/json")
            .body(body);
        let answer: Answer = self.connection.send(request).await?;
        if answer.header.is_partial {
            Err(Error::unavailable(
                "Solr gave only part of an answer; try again",
            ))
        } else {
            Ok(answer)
        }
    }

    async fn select(&self, mut body: Value, extra_field: Option<String>) -> Result<Answer> {
        let mut fields = vec!["id,case,sequence,live".to_owned()];
        fields.extend(extra_field);
        body["fields"] = Value::from(fields);
        self.post(SELECT, body.to_string().into()).await
    }

    /// The first entries that match, by ID.
    async fn entries(&self, query: String, limit: usize) -> Result<Vec<Held>> {
        let answer = self
            .select(
                json!({"query": query, "limit": limit, "sort": "id asc"}),
                None,
            )
            .await?;
        Ok(answer
            .response
            .docs
            .into_iter()
            .map(Hit::into_held)
            .collect())
    }
}

#[async_trait]
impl SearchIndex for Index {
    async fn write(&self, entries: Vec<Entry>) -> Result<Vec<Refusal>> {
        let update = async |entries: Vec<Entry>| {
            let body = tokio::task::spawn_blocking(|| {
                entries
                    .into_iter()
                    .map(document)
                    .collect::<Value>()
                    .to_string()
            })
            .await?;
            let answer = self.post("update", body.into()).await?;
            answer
                .header
                .errors
                .into_iter()
                .map(Failure::into_refusal)
                .collect()
        };
        self.uncommitted.track(entries, update).await
    }

    /// When a node cannot forward an update or a commit to a shard, it logs that and answers 200.
    async fn commit(&self) -> Result<()> {
        let written = self.uncommitted.take();
        self.post("update", br#"{"commit":{}}"#.into()).await?;
        written.confirm(self).await
    }

    async fn search(&self, request: &Request) -> Result<Found> {
        let facets: Map<_, _> = request
            .facets
            .iter()
            .enumerate()
            .map(|(number, column)| (format!("f{number}"), facet(column)))
            .collect();
        // The cursor is a tagged filter, which the total and the facets leave out.
        let mut filters: Vec<String> = Vec::new();
        if let Some(after) = &request.after {
            let later = query::after(&request.order, after);
            filters.push(format!("{{!lucene tag=after}}{later}"));
        }
        let body = json!({
            "query": query::build(&request.filter),
            "filter": filters,
            "sort": query::sort(&request.order),
            "limit": request.limit,
            "facet": {
                "all": {
                    "type": "query",
                    "q": "*:*",
                    "domain": {"excludeTags": "after"},
                    "facet": facets,
                },
            },
        });
        let key = match &request.order {
            Order::Relevance => Some("score".to_owned()),
            Order::Newest => None,
            Order::Field(sort) => Some(format!("key:{}", query::sort_field(&sort.column.prefix))),
        };

        let answer = self.select(body, key).await?;
        let all = &answer.facets["all"];
        Ok(Found {
            total: all["count"].as_u64().unwrap_or(0),
            hits: answer
                .response
                .docs
                .into_iter()
                .map(Hit::into_position)
                .collect(),
            facets: (0..request.facets.len())
                .map(|number| facet_counts(&all[format!("f{number}")]))
                .collect(),
        })
    }

    /// Solr cannot add up part of a column, so it reads the values of each match.
    async fn add_up(&self, filter: &Filter, mut totals: Totals) -> Result<Totals> {
        let matches = query::build(filter);
        let fields = remote::report_fields(&totals).join(",");
        let mut after = None;
        loop {
            let query = format!("+{matches}{}", ids_after(after));
            let body = json!({"query": query, "limit": remote::REPORT_PAGE, "sort": "id asc"});
            let hits = self.select(body, Some(fields.clone())).await?.response.docs;
            for hit in &hits {
                remote::add_to_report(&mut totals, &hit.columns)?;
            }
            if hits.len() < remote::REPORT_PAGE {
                return Ok(totals);
            }
            after = hits.last().map(|hit| hit.id);
        }
    }

    async fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        let held = self
            .entries(
                query::any_of("id", ids.iter().map(DocumentId::to_string)),
                ids.len(),
            )
            .await?;
        Ok(remote::in_order_of(ids, held))
    }

    async fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        self.entries(format!("+live:true{}", ids_after(after)), limit)
            .await
    }
}

//! Reading a report's values. The server cannot add up part of a column, nor add exactly.

use std::collections::HashMap;

use casestore_core::{Result, query::Filter};
use serde::Deserialize;
use serde_json::json;

use super::{Index, query};
use crate::{
    engine::Totals,
    engines::remote::{self, REPORT_PAGE},
};

#[derive(Deserialize)]
struct Answer {
    hits: Hits,
}

#[derive(Deserialize)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(default)]
    fields: HashMap<String, Vec<String>>,
    sort: [String; 1],
}

impl Index {
    /// By ID, so that a document that is edited meanwhile counts once.
    pub(super) async fn read_into(&self, filter: &Filter, mut totals: Totals) -> Result<Totals> {
        let mut body = json!({
            "query": {"bool": {"filter": query::build(filter)}},
            "size": REPORT_PAGE,
            "sort": [{"id": "asc"}],
            "track_total_hits": false,
            "stored_fields": "_none_",
            "docvalue_fields": remote::report_fields(&totals),
        });
        loop {
            let hits = self.send_search::<Answer>(&body).await?.hits.hits;
            for hit in &hits {
                remote::add_to_report(&mut totals, &hit.fields)?;
            }
            match hits.last() {
                Some(last) if hits.len() == REPORT_PAGE => body["search_after"] = json!(last.sort),
                _ => return Ok(totals),
            }
        }
    }
}

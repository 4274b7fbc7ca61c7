//! What a report asks for, and what it gives.

use std::collections::BTreeMap;

use casestore_core::{Scalar, query::Field};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::DEFAULT_INDEX;

/// Counts and sums over the documents that match a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportRequest {
    /// In the query language.
    pub query: String,
    /// Up to two fields. A date's may end in `:year`, `:quarter`, `:month`, `:week` or `:day`.
    pub by: Vec<String>,
    /// The fields to add up.
    pub sum: Vec<String>,
    /// The fields to average.
    pub avg: Vec<String>,
    /// The fields whose lowest number, or earliest date, is wanted.
    pub min: Vec<String>,
    /// The fields whose highest number, or latest date, is wanted.
    pub max: Vec<String>,
    /// The index to ask.
    pub index: String,
}

/// A figure for each field that was asked for. It is `null` if no document of the row has a value.
type Figures = BTreeMap<String, Option<Scalar>>;

/// A report's answer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Report {
    /// How many documents match. One whose field holds a list counts in a row for each value.
    pub total: u64,
    /// In the order of their values, with those that have none last.
    pub rows: Vec<ReportRow>,
    /// Why the answer may not be what was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One group of documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ReportRow {
    /// Its value of each field of `by`, or `null` for the documents that have none.
    pub by: Vec<Option<Scalar>>,
    /// How many documents it has.
    pub count: u64,
    /// Exact, to 28 digits.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub sum: Figures,
    /// Over the values that there are, to 12 decimal places.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub avg: Figures,
    /// The lowest number, or the earliest date.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub min: Figures,
    /// The highest number, or the latest date.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub max: Figures,
}

impl ReportRequest {
    /// A count of the default index's matches.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            by: Vec::new(),
            sum: Vec::new(),
            avg: Vec::new(),
            min: Vec::new(),
            max: Vec::new(),
            index: DEFAULT_INDEX.to_owned(),
        }
    }

    /// From the parameters of `GET /v1/report`, which can be repeated. It passes over any others.
    pub fn from_parameters(
        parameters: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let mut request = Self::new("");
        for (name, value) in parameters {
            let value = value.as_ref();
            match name.as_ref() {
                _ if value.is_empty() => {}
                "q" => value.clone_into(&mut request.query),
                "index" => value.clone_into(&mut request.index),
                "by" => request.by.extend(Field::names_in(value)),
                "sum" => request.sum.extend(Field::names_in(value)),
                "avg" => request.avg.extend(Field::names_in(value)),
                "min" => request.min.extend(Field::names_in(value)),
                "max" => request.max.extend(Field::names_in(value)),
                _ => {}
            }
        }
        request
    }

    pub(super) fn figures(&self) -> [(&'static str, &[String]); 4] {
        [
            ("sum", &self.sum),
            ("avg", &self.avg),
            ("min", &self.min),
            ("max", &self.max),
        ]
    }
}

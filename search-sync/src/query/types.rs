//! What a search asks for, and what it gives.

use std::collections::BTreeMap;

use casestore_core::{Document, Scalar};
use serde::Serialize;
use utoipa::ToSchema;

use crate::DEFAULT_INDEX;

/// A search across cases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchRequest {
    /// In the query language.
    pub query: String,
    /// The most hits on a page.
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Empty gives the best matches first, or the newest if the query has no words.
    pub sort: String,
    /// The fields whose commonest values are to be counted.
    pub facets: Vec<String>,
    /// The index to search.
    pub index: String,
    /// Without a cursor, how many hits to pass over, up to [`SKIPPED_HITS`](casestore_core::limits::SKIPPED_HITS).
    pub skip: usize,
    /// Leaves out the snippets, and the advice for a search that finds nothing.
    pub is_brief: bool,
}

impl SearchRequest {
    /// The first 20 hits of the default index.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            limit: 20,
            cursor: None,
            sort: String::new(),
            facets: Vec::new(),
            index: DEFAULT_INDEX.to_owned(),
            skip: 0,
            is_brief: false,
        }
    }
}

/// A page of a search.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct SearchResults {
    /// How many documents match, over all pages.
    pub total: u64,
    /// This page's documents.
    pub hits: Vec<Hit>,
    /// For each field that was asked for, its commonest values.
    pub facets: BTreeMap<String, Vec<FacetValue>>,
    /// The cursor of the page that follows.
    pub next: Option<String>,
    /// Why the answer may not be what was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// If nothing matches, the query with another spelling, which has hits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

/// A document that a search found.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Hit {
    /// As the store has it now.
    #[serde(flatten)]
    pub document: Document,
    /// HTML: a passage of the text, or the attribute that matched, escaped, with `<mark>` around the
    /// matches. Only a query for words gives one.
    pub snippet: Option<String>,
    /// The page, from 1, on which the snippet's first match lies, if the file has pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
}

/// One value of a field among the matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct FacetValue {
    /// The value.
    pub value: Scalar,
    /// How many matches have it.
    pub count: u64,
}

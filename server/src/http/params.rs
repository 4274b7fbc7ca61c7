//! The path, query and header parameters that several routes take.

use axum::http::{HeaderMap, header};
use casestore_core::{
    AsOf, CaseId, DocumentId, Error, ErrorKind, ListRequest, Repository, Result, Target, moment,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct CasePath {
    pub case: CaseId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct DocumentPath {
    pub case: CaseId,
    pub id: DocumentId,
}

impl DocumentPath {
    /// The document, at the revision that `If-Match` names.
    pub fn target(&self, headers: &HeaderMap) -> Result<Target<'_>> {
        Ok(Target::new(&self.case, self.id).at_revision(if_match(headers)?))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// 100 by default; 20 for search.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(100)
    }

    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct FilterAndSort {
    /// A query, such as `roof type:estimate amount:>1000`.
    #[serde(default)]
    pub q: String,
    /// A field or attribute, with `-` before it for descending order.
    #[serde(default)]
    pub sort: String,
}

impl FilterAndSort {
    pub fn request(self, paging: Paging) -> ListRequest {
        let mut request = ListRequest::default();
        request.limit = paging.limit();
        request.cursor = paging.cursor;
        request.query = self.q;
        request.sort = self.sort;
        request
    }
}

/// Every route that takes a query takes this. [`Caller`](super::extract::Caller) reads it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct TimeZone {
    /// Where the query's days begin and end, such as `Europe/Berlin`. Without it, they are in UTC.
    #[param(example = "UTC")]
    pub tz: Option<String>,
}

/// Asks for a record as it was.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Past {
    /// The record as this revision left it.
    #[param(minimum = 1)]
    revision: Option<u64>,
    /// The record as it was at this time, or at the end of this UTC day.
    as_of: Option<String>,
}

impl Past {
    pub fn as_of(&self, repository: &Repository) -> Result<Option<AsOf>> {
        match (self.revision, &self.as_of) {
            (None, None) => Ok(None),
            (Some(revision), None) => Ok(Some(AsOf::Revision(revision))),
            (None, Some(time)) => {
                let time = moment::last(time, repository.environment().now())?;
                Ok(Some(AsOf::Time(time)))
            }
            (Some(_), Some(_)) => Err(Error::invalid(
                "give either revision or as_of, and not both",
            )),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WriteLane)]
pub(crate) enum WriteQueue {
    #[default]
    Live,
    Bulk,
}

/// What any write may ask for.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct WriteOptions {
    /// Answer once the change is searchable, or after 30 seconds. The `Casestore-Searchable` header says which.
    #[serde(default)]
    pub wait: bool,
    /// `bulk` is for imports, which yield to people's work.
    #[serde(default)]
    #[param(inline)]
    pub lane: WriteQueue,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("If-Match"))]
#[expect(dead_code, reason = "it only describes the header")]
pub(crate) struct IfMatch(
    /// The record's ETag. The change is refused with 412 if the record has moved on.
    #[param(example = "*")]
    Option<String>,
);

/// The revision that `If-Match` names.
pub(crate) fn if_match(headers: &HeaderMap) -> Result<Option<u64>> {
    let Some(value) = headers.get(header::IF_MATCH) else {
        return Ok(None);
    };
    if value == "*" {
        return Ok(None);
    }
    if let Ok(text) = value.to_str()
        && let Ok(revision) = text.trim_start_matches("W/").trim_matches('"').parse()
    {
        return Ok(Some(revision));
    }

    // Any other ETag is well formed but cannot match. Anything else is a malformed header.
    let is_etag = value.len() > 1 && value.as_bytes().ends_with(b"\"");
    let kind = if is_etag {
        ErrorKind::Stale
    } else {
        ErrorKind::Invalid
    };
    Err(Error::new(
        kind,
        "If-Match does not name a revision; send the record's ETag, such as \"3\"",
    ))
}

//! A case's own record.

use std::collections::BTreeMap;

use jiff::{
    Span, Timestamp,
    fmt::friendly::{Designator, Spacing, SpanPrinter},
    tz::TimeZone,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AttributeValue, CaseId, Hold};

/// Whether work on a case goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseStatus {
    /// The status of a new case.
    Open,
    /// It still takes uploads. Closing starts `retain_after_close`.
    Closed,
}

/// A case: its metadata, and the access and retention that cover its documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Case {
    /// As it was first spelled.
    pub case: CaseId,
    /// A name for people to read.
    pub title: Option<String>,
    /// The case's own metadata, by name.
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Who may see it, beside admins. With none, every signed-in user may.
    pub groups: Vec<String>,
    /// Whether it is open or closed.
    pub status: CaseStatus,
    /// When it was closed, if it is.
    pub closed_at: Option<Timestamp>,
    /// Legal holds, each of which covers all its documents.
    pub holds: Vec<Hold>,
    /// Its documents are kept at least until this time.
    pub retain_until: Option<Timestamp>,
    /// An ISO 8601 period, such as `P7Y`. Its documents are kept while it is open, and this long after.
    pub retain_after_close: Option<String>,
    /// When it was first given `retain_until` or `retain_after_close`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention_set_at: Option<Timestamp>,
    /// Counts changes to the case itself, from 1.
    pub revision: u64,
    /// When the case was created.
    pub created_at: Timestamp,
}

/// A case as the list of cases has it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseSummary {
    /// Its ID, as it was first spelled.
    pub case: CaseId,
    /// A name for people to read.
    pub title: Option<String>,
    /// Who may see it, beside admins. With none, every signed-in user may.
    pub groups: Vec<String>,
    /// Whether it is open or closed.
    pub status: CaseStatus,
    /// When the case was created.
    pub created_at: Timestamp,
}

impl Case {
    pub(crate) fn new(case: CaseId, now: Timestamp) -> Self {
        Self {
            case,
            title: None,
            attributes: BTreeMap::new(),
            groups: Vec::new(),
            status: CaseStatus::Open,
            closed_at: None,
            holds: Vec::new(),
            retain_until: None,
            retain_after_close: None,
            retention_set_at: None,
            revision: 1,
            created_at: now,
        }
    }

    pub(crate) fn summary(&self) -> CaseSummary {
        CaseSummary {
            case: self.case.clone(),
            title: self.title.clone(),
            groups: self.groups.clone(),
            status: self.status,
            created_at: self.created_at,
        }
    }

    /// `retain_after_close` as people say it, such as `7 years`.
    pub fn period_in_words(&self) -> Option<String> {
        let printer = SpanPrinter::new()
            .designator(Designator::Verbose)
            .spacing(Spacing::BetweenUnitsAndDesignators);
        let period = self.retain_after_close.as_ref()?;
        Some(
            period
                .parse()
                .map_or_else(|_| period.clone(), |span| printer.span_to_string(&span)),
        )
    }

    /// When its retention ends, if it has any. While it waits for the case to close, that is never.
    pub(crate) fn retention_end(&self) -> Option<Timestamp> {
        let after_close = match self.closed_at {
            Some(closed_at) => self.period_end(closed_at),
            None => self.retain_after_close.as_ref().map(|_| Timestamp::MAX),
        };
        self.retain_until.max(after_close)
    }

    /// When `retain_after_close` would end, had the case closed at this time.
    pub(crate) fn period_end(&self, closed_at: Timestamp) -> Option<Timestamp> {
        let period = self.retain_after_close.as_ref()?;
        Some(after(closed_at, period))
    }
}

fn after(start: Timestamp, period: &str) -> Timestamp {
    let end = period
        .parse::<Span>()
        .and_then(|period| start.to_zoned_datetime(TimeZone::UTC).checked_add(period));
    end.map_or(Timestamp::MAX, |end| end.timestamp())
}

/// All that access needs of a case's record.
#[derive(Deserialize)]
pub(crate) struct CaseHead {
    pub case: CaseId,
    pub groups: Vec<String>,
}

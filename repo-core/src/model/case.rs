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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseStatus {
    Open,
    /// It still takes uploads. Closing starts `retain_after_close`.
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Case {
    /// As it was first spelled.
    pub case: CaseId,
    pub title: Option<String>,
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Who may see it, beside admins. With none, every signed-in user may.
    pub groups: Vec<String>,
    pub status: CaseStatus,
    pub closed_at: Option<Timestamp>,
    pub holds: Vec<Hold>,
    pub retain_until: Option<Timestamp>,
    /// An ISO 8601 period, such as `P7Y`. Its documents are kept while it is open, and this long after.
    pub retain_after_close: Option<String>,
    /// When it was first given either of those two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention_set_at: Option<Timestamp>,
    pub revision: u64,
    pub created_at: Timestamp,
}

/// A case as the list of cases has it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseSummary {
    pub case: CaseId,
    pub title: Option<String>,
    pub groups: Vec<String>,
    pub status: CaseStatus,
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

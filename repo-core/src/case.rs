//! A case's own record.

use std::collections::BTreeMap;

use jiff::{
    Span, Timestamp,
    fmt::friendly::{Designator, Spacing, SpanPrinter},
    tz::TimeZone,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    AttributeValue, CaseId, Error, Hold, Result,
    actor::tidy_groups,
    document::{AttributeEdits, attribute_edits, edit_attributes, present, set},
    limits::{self, check_line},
    protection,
};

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

/// A JSON merge patch. Groups and retention need an admin.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CasePatch {
    #[serde(deserialize_with = "present")]
    pub title: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    #[schema(schema_with = attribute_edits)]
    pub attributes: AttributeEdits,
    #[serde(deserialize_with = "present")]
    pub groups: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "present")]
    #[schema(nullable = false)]
    pub status: Option<CaseStatus>,
    /// While it applies, retention can be made longer and never shorter.
    #[serde(deserialize_with = "protection::time_or_date")]
    pub retain_until: Option<Option<Timestamp>>,
    #[serde(deserialize_with = "present")]
    pub retain_after_close: Option<Option<String>>,
}

impl Case {
    pub(crate) fn new(case: CaseId, now: Timestamp) -> Self {
        let (title, attributes, groups, closed_at, holds, retain_until, retain_after_close) =
            Default::default();
        Self {
            case,
            title,
            attributes,
            groups,
            status: CaseStatus::Open,
            closed_at,
            holds,
            retain_until,
            retain_after_close,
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
        let after_close = self.retain_after_close.as_ref().map(|period| {
            self.closed_at
                .map_or(Timestamp::MAX, |closed_at| after(closed_at, period))
        });
        self.retain_until.max(after_close)
    }
}

fn after(start: Timestamp, period: &str) -> Timestamp {
    let end = period
        .parse::<Span>()
        .and_then(|period| start.to_zoned_datetime(TimeZone::UTC).checked_add(period));
    end.map_or(Timestamp::MAX, |end| end.timestamp())
}

fn tidy_period(text: &str) -> Result<String> {
    let is_iso = text.trim_start_matches('+').starts_with(['P', 'p']);
    if !is_iso
        && text
            .split(|c: char| !c.is_alphabetic())
            .any(|unit| unit.eq_ignore_ascii_case("m"))
    {
        return Err(Error::invalid(format!(
            "in {text:?}, m could mean months or minutes; write it out, as in 6 months or 6 minutes"
        )));
    }
    let period = text
        .to_lowercase()
        .parse::<Span>()
        .ok()
        .filter(|period| !period.is_negative());
    period.map(|period| period.to_string()).ok_or_else(|| {
        Error::invalid(format!(
            "{text:?} is not a period; write it like P7Y, 7 years or 90d"
        ))
    })
}

impl CasePatch {
    /// Applies the patch, and names what it changed.
    pub(crate) fn apply(&self, case: &mut Case, now: Timestamp) -> Result<Vec<String>> {
        let before = case.clone();
        let mut changed = Vec::new();
        let groups = self
            .groups
            .as_ref()
            .map(|groups| tidy_groups(groups.as_deref().unwrap_or_default()))
            .transpose()?;
        let period = self
            .retain_after_close
            .as_ref()
            .map(|period| period.as_deref().map(tidy_period).transpose())
            .transpose()?;
        set(
            &mut case.title,
            self.title
                .clone()
                .map(|title| title.filter(|title| !title.trim().is_empty())),
            "title",
            &mut changed,
        );
        set(&mut case.groups, groups, "groups", &mut changed);
        set(&mut case.status, self.status, "status", &mut changed);
        set(
            &mut case.retain_until,
            self.retain_until,
            "retain_until",
            &mut changed,
        );
        set(
            &mut case.retain_after_close,
            period,
            "retain_after_close",
            &mut changed,
        );
        if before.retention_end().is_none() && case.retention_end().is_some() {
            case.retention_set_at = Some(now);
        }
        edit_attributes(&mut case.attributes, &self.attributes, &mut changed);
        case.closed_at =
            (case.status == CaseStatus::Closed).then(|| before.closed_at.unwrap_or(now));

        protection::check_not_shortened(before.retain_until, case.retain_until, now)?;
        let period_end = |case: &Case| {
            case.retain_after_close
                .as_ref()
                .map(|period| after(before.closed_at.unwrap_or(now), period))
        };
        protection::check_not_shortened(period_end(&before), period_end(case), now)?;
        case.title
            .iter()
            .try_for_each(|title| check_line("the title", title, limits::NAME_BYTES))?;
        crate::document::check_metadata(&case.attributes, &[case.title.as_ref()])?;
        Ok(changed)
    }
}

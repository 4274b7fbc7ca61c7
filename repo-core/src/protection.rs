//! Legal holds and retention: what keeps a document from being deleted, purged or moved out.

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use utoipa::ToSchema;

use crate::{Case, Document, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Hold {
    pub id: String,
    pub reason: String,
    pub placed_at: Timestamp,
    pub placed_by: String,
}

pub(crate) fn check_case_lets_go(case: &Case, now: Timestamp) -> Result<()> {
    refuse(LEAVING, of_case(case, now))
}

pub(crate) fn check_may_leave(case: &Case, document: &Document, now: Timestamp) -> Result<()> {
    refuse(LEAVING, of_document(case, document, now))
}

pub(crate) fn check_may_rewrite_provenance(
    case: &Case,
    document: &Document,
    now: Timestamp,
) -> Result<()> {
    refuse(
        "created_at and created_by cannot be changed",
        of_document(case, document, now),
    )
}

const LEAVING: &str = "nothing may be deleted, purged or moved out";

fn refuse(rule: &str, obstacle: Option<String>) -> Result<()> {
    obstacle.map_or(Ok(()), |obstacle| {
        Err(Error::conflict(format!("{rule} while {obstacle}")))
    })
}

fn of_case(case: &Case, now: Timestamp) -> Option<String> {
    obstacle("its case", &case.holds, case.retention_end(), now)
}

fn of_document(case: &Case, document: &Document, now: Timestamp) -> Option<String> {
    of_case(case, now)
        .or_else(|| obstacle("the document", &document.holds, document.retain_until, now))
}

fn obstacle(
    subject: &str,
    holds: &[Hold],
    retention_end: Option<Timestamp>,
    now: Timestamp,
) -> Option<String> {
    let state = match (holds.first(), retention_end.filter(|end| *end > now)) {
        (Some(hold), _) => format!(
            "a legal hold ({}); an admin must release every hold first",
            hold.reason
        ),
        (None, Some(end)) if end == Timestamp::MAX => {
            "retention until a period after it closes".to_owned()
        }
        (None, Some(end)) => format!("retention until {end:.0}"),
        (None, None) => return None,
    };
    Some(format!("{subject} is under {state}"))
}

/// Otherwise an admin could lift retention, delete, and put it back.
pub(crate) fn check_not_shortened(
    before: Option<Timestamp>,
    after: Option<Timestamp>,
    now: Timestamp,
) -> Result<()> {
    match before.filter(|end| *end > now && after < before) {
        Some(end) => Err(Error::conflict(format!(
            "retention that applies cannot be shortened or removed; it must reach {end:.0}"
        ))),
        None => Ok(()),
    }
}

/// A patch's time. A bare date means the end of that UTC day.
pub(crate) fn time_or_date<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<Timestamp>>, D::Error> {
    let end_of_day = |text: &str| {
        Ok::<_, jiff::Error>(
            text.parse::<Date>()?
                .checked_add(1.day())?
                .to_zoned_datetime(TimeZone::UTC)?
                .timestamp(),
        )
    };
    let parse = |text: String| {
        text.parse()
            .or_else(|_| end_of_day(&text))
            .map_err(|_| D::Error::custom("write the time like 2031-12-31 or 2031-12-31T17:00:00Z"))
    };
    Option::<String>::deserialize(deserializer)?
        .map(parse)
        .transpose()
        .map(Some)
}

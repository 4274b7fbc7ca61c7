//! Legal holds and retention: what keeps a document from being deleted, purged or moved out.

use jiff::Timestamp;

use crate::{Case, Document, Error, Hold, Result};

pub(crate) fn check_case_unprotected(case: &Case, now: Timestamp) -> Result<()> {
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
    match obstacle {
        Some(obstacle) => Err(Error::conflict(format!("{rule} while {obstacle}"))),
        None => Ok(()),
    }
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

//! Legal holds and retention: what keeps a document from being deleted, purged or moved out.

use jiff::Timestamp;

use super::schedule::Schedule;
use crate::{Case, Document, Error, Hold, Result};

const LEAVING: &str = "nothing may be deleted, purged or moved out";

pub(crate) fn check_case_unprotected(case: &Case, now: Timestamp) -> Result<()> {
    refuse(LEAVING, of_case(case, now))
}

pub(crate) fn check_may_leave(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<()> {
    refuse(LEAVING, of_document(case, document, schedule, now))
}

/// A refiled document takes its retention along, so only holds stand in its way.
pub(crate) fn check_may_refile(case: &Case, document: &Document, now: Timestamp) -> Result<()> {
    let hold = obstacle("its case", &case.holds, None, None, now)
        .or_else(|| obstacle("the document", &document.holds, None, None, now));
    refuse(LEAVING, hold)
}

pub(crate) fn check_may_rewrite_provenance(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<()> {
    refuse(
        "created_at and created_by cannot be changed",
        of_document(case, document, schedule, now),
    )
}

/// Other text would hide the document from the searches that are meant to find it.
pub(crate) fn check_may_replace_text(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<()> {
    refuse(
        "only an admin may replace the text",
        of_document(case, document, schedule, now),
    )
}

pub(crate) fn check_may_remove_note(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<()> {
    refuse(
        "no note may be removed",
        of_document(case, document, schedule, now),
    )
}

fn refuse(rule: &str, obstacle: Option<String>) -> Result<()> {
    match obstacle {
        Some(obstacle) => Err(Error::protected(format!("{rule} while {obstacle}"))),
        None => Ok(()),
    }
}

fn of_case(case: &Case, now: Timestamp) -> Option<String> {
    obstacle(
        "its case",
        &case.holds,
        case.retain_until,
        case.retention_end(),
        now,
    )
}

fn of_document(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Option<String> {
    let own_end = document.retention_end(case);
    of_case(case, now)
        .or_else(|| {
            obstacle(
                "the document",
                &document.holds,
                document.retain_until,
                own_end,
                now,
            )
        })
        .or_else(|| of_schedule(case, document, schedule, now))
}

fn of_schedule(
    case: &Case,
    document: &Document,
    schedule: &Schedule,
    now: Timestamp,
) -> Option<String> {
    let cover = schedule
        .longest_cover(case, document)
        .filter(|cover| cover.end() > now)?;
    let until = match cover.start {
        Some(_) => format!("{:.0}", cover.end()),
        None => cover.rule.terms(),
    };
    Some(format!(
        "the document is under retention until {until}, by the rule {:?}",
        cover.rule.name
    ))
}

fn obstacle(
    subject: &str,
    holds: &[Hold],
    retain_until: Option<Timestamp>,
    retention_end: Option<Timestamp>,
    now: Timestamp,
) -> Option<String> {
    let state = match (holds.first(), retention_end.filter(|end| *end > now)) {
        (Some(hold), _) => format!(
            "a legal hold ({}); an admin must release every hold first",
            hold.reason
        ),
        (None, Some(_)) if retain_until == Some(Timestamp::MAX) => "permanent retention".to_owned(),
        (None, Some(end)) if end == Timestamp::MAX => {
            "retention until a period after the case closes".to_owned()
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

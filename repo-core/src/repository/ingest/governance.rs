//! An item's rules: putting them into its draft, and applying them to a document that is already there.

use jiff::Timestamp;

use super::idempotency::Difference;
use crate::{
    Action, Document, Draft, Governance, Repository, Result, Role, limits,
    model::{document::check_year, hold, period},
    repository::changes::document::DocumentChange,
    storage::stored::short_hash,
};

impl Repository {
    /// Gives a draft its rules, so that they commit with the document.
    pub(super) fn govern(&self, draft: &mut Draft, governance: &Governance) -> Result<()> {
        let document = &mut draft.record.document;
        let period = governance.retain_after_close.as_deref();
        document.retain_after_close = period.map(period::normalize).transpose()?;
        document.retain_until = governance.retain_until;
        if has_retention(document) {
            let retention = (document.retain_until, &document.retain_after_close);
            draft.fingerprint.retention = Some(short_hash(&retention)?);
        }
        if !governance.holds.is_empty() {
            let holds = self.imported_holds(&draft.actor, &governance.holds)?;
            hold::place_missing(&mut document.holds, &holds)?;
            draft.fingerprint.holds = Some(short_hash(&governance.holds)?);
        }
        if let Some(modified_at) = governance.modified_at {
            check_year("modified_at", modified_at)?;
            document.modified_at = modified_at;
        }
        if let Some(modified_by) = &governance.modified_by {
            limits::check_line("modified_by", modified_by, limits::LABEL_BYTES)?;
            document.modified_by.clone_from(modified_by);
        }
        limits::check_comment(governance.comment.as_deref())?;
        draft.comment.clone_from(&governance.comment);
        Ok(())
    }
}

pub(super) fn has_retention(document: &Document) -> bool {
    document.retain_until.is_some() || document.retain_after_close.is_some()
}

/// As with an edit, only an admin sets retention.
pub(super) fn check_may_create(draft: &Draft) -> Result<()> {
    if has_retention(&draft.record.document) {
        return draft.actor.require(Role::Admin);
    }
    Ok(())
}

/// Applies those of a draft's rules that have changed at the source. It gives a warning if it kept a longer retention.
pub(super) fn apply(
    change: &mut DocumentChange,
    sent: &Document,
    difference: Difference,
    now: Timestamp,
) -> Result<Option<&'static str>> {
    let document = &mut change.after.document;
    let mut warning = None;
    if difference.retention {
        let applies = document.retain_until.is_some_and(|end| end > now);
        match sent.retain_until {
            Some(end) if applies && Some(end) < document.retain_until => {
                warning = Some(
                    "it keeps its later retain_until, since retention that applies is never shortened",
                );
            }
            Some(end) => document.retain_until = Some(end),
            None => {}
        }
        if let Some(period) = &sent.retain_after_close {
            period::lengthen(&mut document.retain_after_close, period, now);
        }
    }
    if difference.holds
        && let Some(reasons) = hold::place_missing(&mut document.holds, &sent.holds)?
    {
        if change.is_empty() {
            change.action = Action::HoldPlaced;
            change.reason = Some(reasons);
        } else {
            change.reason = Some(format!("hold: {reasons}"));
        }
    }
    Ok(warning)
}

//! Placing and releasing legal holds. A writer may place one, and only an admin may release it.

use super::{
    Action, Repository, Target,
    cases::{CaseDeed, require_existing},
    fetch::{ANYWHERE, Loaded},
    history::Deed,
};
use crate::{Actor, Case, CaseId, Document, Error, Hold, Result, Role, limits};

fn place(holds: &mut Vec<Hold>, hold: &Hold) -> Result<Option<String>> {
    if holds.len() >= limits::HOLDS {
        return Err(Error::conflict(format!(
            "there are already {} holds, which is the limit; release one",
            limits::HOLDS
        )));
    }
    holds.push(hold.clone());
    Ok(Some(hold.reason.clone()))
}

fn release(holds: &mut Vec<Hold>, id: &str) -> Result<Option<String>> {
    let place = holds.iter().position(|hold| hold.id == id);
    Ok(Some(
        holds
            .remove(place.ok_or_else(|| {
                Error::not_found(format!(
                    "there is no hold {id:?} here; the record lists its holds"
                ))
            })?)
            .reason,
    ))
}

impl Repository {
    fn new_hold(&self, actor: &Actor, reason: &str) -> Result<Hold> {
        actor.require(Role::Writer)?;
        limits::check_line("the reason", reason, limits::COMMENT_BYTES)?;
        Ok(Hold {
            id: self.environment().random_name(),
            reason: reason.to_owned(),
            placed_at: self.environment().now(),
            placed_by: actor.name.clone(),
        })
    }

    /// It covers every document in the case and in its trash, now and later.
    pub async fn hold_case(&self, actor: &Actor, case: &CaseId, reason: &str) -> Result<Hold> {
        let hold = self.new_hold(actor, reason)?;
        let rule = |case: &mut Case, is_new| {
            require_existing(is_new)?;
            Ok(Some(CaseDeed {
                action: Action::HoldPlaced,
                reason: place(&mut case.holds, &hold)?,
                ..CaseDeed::default()
            }))
        };
        self.revise_case(actor, case, rule).await.map(|_| hold)
    }

    pub async fn release_case_hold(
        &self,
        actor: &Actor,
        case: &CaseId,
        hold: &str,
    ) -> Result<Case> {
        actor.require(Role::Admin)?;
        let rule = |case: &mut Case, is_new| {
            require_existing(is_new)?;
            Ok(Some(CaseDeed {
                action: Action::HoldReleased,
                reason: release(&mut case.holds, hold)?,
                ..CaseDeed::default()
            }))
        };
        self.revise_case(actor, case, rule).await
    }

    /// The document may be in the trash, or checked out.
    pub async fn hold_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        reason: &str,
    ) -> Result<Hold> {
        let hold = self.new_hold(actor, reason)?;
        let rule = |loaded: &mut Loaded| {
            Ok(Some(Deed {
                reason: place(&mut loaded.record.document.holds, &hold)?,
                ..Action::HoldPlaced.into()
            }))
        };
        self.revise(actor, target, ANYWHERE, rule)
            .await
            .map(|_| hold)
    }

    pub async fn release_document_hold(
        &self,
        actor: &Actor,
        target: Target<'_>,
        hold: &str,
    ) -> Result<Document> {
        actor.require(Role::Admin)?;
        let rule = |loaded: &mut Loaded| {
            Ok(Some(Deed {
                reason: release(&mut loaded.record.document.holds, hold)?,
                ..Action::HoldReleased.into()
            }))
        };
        self.revise(actor, target, ANYWHERE, rule).await
    }
}

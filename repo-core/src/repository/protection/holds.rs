//! Placing and releasing legal holds. A writer may place one, and only an admin may release it.
//! `model/protection.rs` says what a hold forbids.

use crate::{
    Action, Actor, Case, CaseId, Document, Error, Hold, Repository, Result, Role, Target, limits,
    repository::changes::{case::CaseChange, document::DocumentChange},
    storage::lifecycle::CURRENT_OR_TRASH,
};

fn place(holds: &mut Vec<Hold>, hold: &Hold) -> Result<()> {
    if holds.len() >= limits::HOLDS {
        return Err(Error::conflict(format!(
            "there are already {} holds, which is the limit; release one",
            limits::HOLDS
        )));
    }
    holds.push(hold.clone());
    Ok(())
}

fn release(holds: &mut Vec<Hold>, id: &str) -> Result<Hold> {
    match holds.iter().position(|hold| hold.id == id) {
        Some(position) => Ok(holds.remove(position)),
        None => Err(Error::not_found(format!(
            "there is no hold {id:?} here; the record lists its holds"
        ))),
    }
}

impl Repository {
    /// Places a hold that covers every document in the case and in its trash, now and later.
    pub async fn hold_case(&self, actor: &Actor, case: &CaseId, reason: &str) -> Result<Hold> {
        let hold = self.new_hold(actor, reason)?;
        let rule = |change: &mut CaseChange| {
            change.reason = Some(hold.reason.clone());
            place(&mut change.after.holds, &hold)
        };
        self.change_case(actor, case, Action::HoldPlaced, rule)
            .await?;
        Ok(hold)
    }

    /// Releases the case's hold that has this ID.
    pub async fn release_case_hold(
        &self,
        actor: &Actor,
        case: &CaseId,
        hold: &str,
    ) -> Result<Case> {
        actor.require(Role::Admin)?;
        let rule = |change: &mut CaseChange| {
            change.reason = Some(release(&mut change.after.holds, hold)?.reason);
            Ok(())
        };
        self.change_case(actor, case, Action::HoldReleased, rule)
            .await
    }

    /// Places a hold on a document, which may be in the trash, or checked out.
    pub async fn hold_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        reason: &str,
    ) -> Result<Hold> {
        let hold = self.new_hold(actor, reason)?;
        let rule = |change: &mut DocumentChange| {
            change.reason = Some(hold.reason.clone());
            place(&mut change.after.document.holds, &hold)
        };
        self.change_document(actor, target, CURRENT_OR_TRASH, Action::HoldPlaced, rule)
            .await?;
        Ok(hold)
    }

    /// Releases the document's hold that has this ID.
    pub async fn release_document_hold(
        &self,
        actor: &Actor,
        target: Target<'_>,
        hold: &str,
    ) -> Result<Document> {
        actor.require(Role::Admin)?;
        let rule = |change: &mut DocumentChange| {
            change.reason = Some(release(&mut change.after.document.holds, hold)?.reason);
            Ok(())
        };
        self.change_document(actor, target, CURRENT_OR_TRASH, Action::HoldReleased, rule)
            .await
    }

    fn new_hold(&self, actor: &Actor, reason: &str) -> Result<Hold> {
        actor.require(Role::Writer)?;
        limits::check_line("the reason", reason, limits::COMMENT_BYTES)?;
        Ok(Hold {
            id: self.environment().random_name(),
            reason: reason.to_owned(),
            placed_at: self.now(),
            placed_by: actor.name.clone(),
        })
    }
}

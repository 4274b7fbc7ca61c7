//! Placing and releasing legal holds. A writer may place one, and only an admin may release it.
//! `model/protection.rs` says what a hold forbids.

use crate::{
    Action, Actor, Case, CaseId, Document, Error, Hold, ImportedHold, NewHold, Repository, Result,
    Role, Target, limits,
    model::hold::{self, place},
    repository::changes::{case::CaseChange, document::DocumentChange},
    storage::lifecycle::CURRENT_OR_TRASH,
};

fn release(holds: &mut Vec<Hold>, id: &str) -> Result<Hold> {
    hold::release(holds, |hold| hold.id == id).ok_or_else(|| {
        Error::not_found(format!(
            "there is no hold {id:?} here; the record lists its holds"
        ))
    })
}

impl Repository {
    /// Places a hold that covers every document in the case and in its trash, now and later.
    pub async fn hold_case(&self, actor: &Actor, case: &CaseId, reason: &str) -> Result<Hold> {
        self.place_case_hold(actor, case, &NewHold::new(reason, None))
            .await
    }

    /// As [`Self::hold_case`], for a hold that may have a name.
    pub async fn place_case_hold(
        &self,
        actor: &Actor,
        case: &CaseId,
        new: &NewHold,
    ) -> Result<Hold> {
        let hold = self.new_hold(actor, new)?;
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
        self.place_document_hold(actor, target, &NewHold::new(reason, None))
            .await
    }

    /// As [`Self::hold_document`], for a hold that may have a name.
    pub async fn place_document_hold(
        &self,
        actor: &Actor,
        target: Target<'_>,
        new: &NewHold,
    ) -> Result<Hold> {
        let hold = self.new_hold(actor, new)?;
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

    pub(crate) fn new_hold(&self, actor: &Actor, new: &NewHold) -> Result<Hold> {
        actor.require(Role::Writer)?;
        let hold = Hold {
            id: self.environment().random_name(),
            name: new.name.as_deref().map(|name| name.trim().to_owned()),
            reason: new.reason.clone(),
            placed_at: self.now(),
            placed_by: actor.name.clone(),
        };
        hold.check()?;
        Ok(hold)
    }

    pub(crate) fn imported_holds(
        &self,
        actor: &Actor,
        imported: &[ImportedHold],
    ) -> Result<Vec<Hold>> {
        if imported.len() > limits::IMPORTED_HOLDS {
            return Err(Error::invalid(format!(
                "it has {} holds, and an import takes {}; place the rest afterwards",
                imported.len(),
                limits::IMPORTED_HOLDS
            )));
        }
        let mut holds = Vec::new();
        for original in imported {
            let mut hold = self.new_hold(
                actor,
                &NewHold::new(&original.reason, original.name.clone()),
            )?;
            hold.placed_at = original.placed_at.unwrap_or(hold.placed_at);
            hold.placed_by = original.placed_by.clone().unwrap_or(hold.placed_by);
            hold.check()?;
            holds.push(hold);
        }
        Ok(holds)
    }
}

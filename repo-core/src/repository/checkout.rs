//! Check-out: one person's claim to change a document, until they give it up or it expires.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Action, Repository, Target,
    fetch::{CURRENT, Loaded},
};
use crate::{Actor, Checkout, Document, Error, Result, Role};

const USUAL_LENGTH: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

impl Repository {
    /// The holder may call it again for more time.
    pub async fn check_out(
        &self,
        actor: &Actor,
        target: Target<'_>,
        expires_at: Option<Timestamp>,
    ) -> Result<Document> {
        let now = self.environment().now();
        let expires_at = expires_at.unwrap_or(self.environment().after(USUAL_LENGTH));
        let rule = |Loaded { record, .. }: &mut Loaded| {
            if expires_at <= now || expires_at > self.environment().after(LONGEST) {
                return Err(Error::invalid(
                    "a check-out must expire within the coming year; correct expires_at",
                ));
            }
            self.check_not_checked_out(actor, &record.document)?;
            record.document.checkout = Some(Checkout {
                by: actor.name.clone(),
                at: now,
                expires_at,
            });
            Ok(Some(Action::CheckedOut.into()))
        };
        self.revise(actor, target, CURRENT, rule).await
    }

    /// Ends a check-out with no new version. An admin may end anyone's.
    pub async fn cancel_checkout(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        let rule = |Loaded { record, .. }: &mut Loaded| {
            if actor.role != Role::Admin {
                self.check_not_checked_out(actor, &record.document)?;
            }
            Ok(record
                .document
                .checkout
                .take()
                .map(|_| Action::CheckoutCancelled.into()))
        };
        self.revise(actor, target, CURRENT, rule).await
    }

    pub(super) fn check_not_checked_out(&self, actor: &Actor, document: &Document) -> Result<()> {
        let another = document.checkout.as_ref().filter(|checkout| {
            checkout.by != actor.name && checkout.expires_at > self.environment().now()
        });
        let Some(Checkout { by, expires_at, .. }) = another else {
            return Ok(());
        };
        Err(Error::conflict(format!(
            "the document is checked out by {by} until {expires_at:.0}; wait, or ask an admin to cancel the check-out"
        )))
    }
}

//! Check-out: one person's claim to change a document, until they give it up or it expires.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    Action, Actor, Checkout, Document, Error, Repository, Result, Target,
    repository::changes::document::DocumentChange, storage::lifecycle::CURRENT,
};

const DEFAULT_LENGTH: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_LENGTH: Duration = Duration::from_secs(366 * 24 * 3600);

impl Repository {
    /// Checks a document out, for a week by default. The holder may call it again for more time.
    pub async fn check_out(
        &self,
        actor: &Actor,
        target: Target<'_>,
        expires_at: Option<Timestamp>,
    ) -> Result<Document> {
        let now = self.now();
        let expires_at = expires_at.unwrap_or(self.environment().after(DEFAULT_LENGTH));
        let rule = |change: &mut DocumentChange| {
            if expires_at <= now || expires_at > self.environment().after(MAX_LENGTH) {
                return Err(Error::invalid(
                    "a check-out must expire within the coming year; correct expires_at",
                ));
            }
            change.after.document.checkout = Some(Checkout {
                by: actor.name.clone(),
                at: now,
                expires_at,
            });
            Ok(())
        };
        self.change_document(actor, target, CURRENT, Action::CheckedOut, rule)
            .await
    }

    /// Ends a check-out with no new version. An admin may end anyone's.
    pub async fn cancel_checkout(&self, actor: &Actor, target: Target<'_>) -> Result<Document> {
        let rule = |change: &mut DocumentChange| {
            change.after.document.checkout = None;
            Ok(())
        };
        self.change_document(actor, target, CURRENT, Action::CheckoutCancelled, rule)
            .await
    }
}

//! Moving a document to another case. Its history stays where it is, and no content is copied.

use super::{
    Action, AuditEvent, Repository, Target,
    cases::describe_groups,
    claim::Claim,
    fences::Fence,
    fetch::{CURRENT, Loaded, LoadedCase},
    history::Deed,
};
use crate::{
    Actor, Case, CaseId, Document, Error, Result, Role, keys,
    kv::{Expect, Write},
    protection, stored,
};

impl Repository {
    /// A case that the move starts takes the groups of the one that the document leaves.
    pub async fn move_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
    ) -> Result<Document> {
        actor.require(Role::Writer)?;
        self.wait_for_fences(actor).await?;
        let mut attempt = 0;
        let mut started_with = None;
        loop {
            let loaded = self.load_target(actor, target, CURRENT).await?;
            self.check_not_checked_out(actor, &loaded.record.document)?;
            if started_with
                .as_ref()
                .is_some_and(|groups| *groups != loaded.home.case.groups)
            {
                return Err(Error::conflict(format!(
                    "the groups of the document's case changed just after {to} was started with them; check those of {to}, and move it again"
                )));
            }
            if self.find_case(actor, to).await?.is_none() {
                protection::check_may_leave(
                    &loaded.home.case,
                    &loaded.record.document,
                    self.environment().now(),
                )?;
                // A commit of its own: where half a commit can be seen, the document must not show before its groups.
                let mut writes = self.start_case_like(actor, &loaded.home, to)?;
                writes.push(loaded.home.unchanged());
                started_with = self
                    .commit_one(writes)
                    .await?
                    .then_some(loaded.home.case.groups);
                self.contend(&mut attempt).await?;
                continue;
            }
            // Even a move between open cases needs one: the new case may be closed to others before
            // the index learns where the document is.
            let fence = self.fence_write(Fence::Document {
                case: self.case_key(to),
                id: target.id,
            })?;
            if let Some(document) = self.try_move(actor, loaded, to, vec![fence]).await? {
                return Ok(document);
            }
            self.contend(&mut attempt).await?;
        }
    }

    /// `None` if it must be loaded and tried again.
    pub(super) async fn try_move(
        &self,
        actor: &Actor,
        mut loaded: Loaded,
        to: &CaseId,
        mut writes: Vec<Write>,
    ) -> Result<Option<Document>> {
        if self.case_key(to) == loaded.home.key {
            return Ok(Some(loaded.record.document));
        }
        let Some(destination) = self.find_case(actor, to).await? else {
            return Ok(None);
        };
        writes.extend(destination.access_condition(actor));
        let document = &mut loaded.record.document;
        if let Some(external_id) = &document.external_id {
            let claim = keys::external_id(&destination.key, external_id);
            match self
                .kv()
                .get(&claim)
                .await?
                .map(|raw| stored::decode::<Claim>(&raw))
                .transpose()?
            {
                None => writes.push(
                    Write::put(claim, stored::encode(&Claim::of(document))?)
                        .expecting(Expect::Absent),
                ),
                Some(claim) if claim.id == document.id => {}
                Some(_) => {
                    return Err(Error::conflict(format!(
                        "another document has had the external ID {external_id:?} in {}; choose another case",
                        destination.case.case
                    )));
                }
            }
        }
        writes.push(Write::put(
            keys::moved_out(&loaded.home.key, document.id),
            stored::encode(&())?,
        ));
        let from_case = Some(std::mem::replace(&mut document.case, destination.case.case));
        self.commit_revision(
            actor,
            loaded,
            Deed {
                from_case,
                writes,
                ..Action::Moved.into()
            },
        )
        .await
    }

    /// Starts a case that is as closed to others as `source`, so that a mistyped ID shows nothing to more people.
    pub(super) fn start_case_like(
        &self,
        actor: &Actor,
        source: &LoadedCase,
        id: &CaseId,
    ) -> Result<Vec<Write>> {
        let key = self.case_key(id);
        let now = self.environment().now();
        let case = Case {
            groups: source.case.groups.clone(),
            ..Case::new(id.clone(), now)
        };
        let mut event = AuditEvent {
            revision: Some(case.revision),
            ..AuditEvent::new(now, &actor.name, Action::Created, id)
        };
        if !case.groups.is_empty() {
            event.changed.push("groups".to_owned());
            event.reason = Some(describe_groups(&case.groups));
        }
        let mut writes = Vec::from(Self::case_writes(&key, &case, Expect::Absent)?);
        writes.push(self.audit_write(&key, &event)?);
        Ok(writes)
    }
}

//! Moving a document to another case. Its history stays where it is, and no content is copied.

use std::sync::OnceLock;

use crate::{
    Action, Actor, Case, CaseId, Document, DocumentId, Error, Repository, Result, Role, Target,
    kv::{Expect, Write},
    model::access::is_narrower,
    repository::{
        access::{cases::LoadedCase, documents::LoadedDocument},
        changes::document::DocumentChange,
        ingest::idempotency::IdempotencyRecord,
    },
    storage::{keys, lifecycle::CURRENT, stored},
    system::access_changes::pending::AccessScope,
};

/// What a move would do beside moving, which whoever asks for it may not expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MoveEffect {
    /// The case does not exist, and would be started with the groups of the document's.
    StartsCase,
    /// Some people would see the document who cannot now.
    Widens,
}

/// Whether retention stops a move, or goes along with the document.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MoveKind {
    Plain,
    Refile,
}

impl MoveKind {
    /// A move that so far has no destination.
    pub fn change(self, loaded: LoadedDocument) -> DocumentChange {
        let mut change = DocumentChange::new(Action::Moved, loaded);
        change.is_refile = self == Self::Refile;
        change
    }
}

/// Whether some people would see the document in that case who cannot now.
pub(crate) fn widens(loaded: &LoadedDocument, destination: &Case) -> bool {
    let source = &loaded.case.record.groups;
    !is_narrower(&destination.groups, source)
        && !is_narrower(&loaded.record.document.groups, source)
}

impl Repository {
    /// Moves a document. A case that the move starts takes the groups of the one that the document leaves.
    pub async fn move_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
    ) -> Result<Document> {
        self.move_as(actor, target, to, MoveKind::Plain).await
    }

    /// Moves a misfiled document even though it is retained. What retained it becomes its own, and goes along.
    pub async fn refile_document(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
    ) -> Result<Document> {
        actor.require(Role::Admin)?;
        self.move_as(actor, target, to, MoveKind::Refile).await
    }

    /// Refuses what a move, or a refiling, would refuse now. It changes nothing, and gives the document as it is.
    pub async fn check_move(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
        refile: bool,
    ) -> Result<Document> {
        let loaded = self.load_target(actor, target, CURRENT).await?;
        let document = loaded.record.document.clone();
        document.check_not_checked_out(actor, self.now())?;
        if self.case_key(to) == loaded.case.key {
            return Ok(document);
        }
        let kind = if refile {
            MoveKind::Refile
        } else {
            MoveKind::Plain
        };
        let mut change = kind.change(loaded);
        match self.find_destination(actor, to).await? {
            Some(destination) => self.aim_move(&mut change, destination).await?,
            None => drop(self.start_case_like(actor, &change.before.case, to)?),
        }
        self.check_change(actor, &mut change).await?;
        Ok(document)
    }

    /// What else moving a document there would do. It changes nothing.
    pub async fn move_effect(
        &self,
        actor: &Actor,
        id: DocumentId,
        to: &CaseId,
    ) -> Result<Option<MoveEffect>> {
        actor.require(Role::Writer)?;
        let loaded = self.load_by_id(actor, id, CURRENT).await?;
        let Some(destination) = self.find_destination(actor, to).await? else {
            return Ok(Some(MoveEffect::StartsCase));
        };
        Ok(widens(&loaded, &destination.record).then_some(MoveEffect::Widens))
    }

    async fn move_as(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
        kind: MoveKind,
    ) -> Result<Document> {
        actor.require(Role::Writer)?;
        self.access_changes().back_off(actor).await?;
        let started_with = OnceLock::new();
        self.stores()
            .retry(|| self.try_move_or_start_case(actor, target, to, kind, &started_with))
            .await
    }

    /// If `to` does not exist, this attempt only starts it, and sets `started_with` to its groups.
    async fn try_move_or_start_case(
        &self,
        actor: &Actor,
        target: Target<'_>,
        to: &CaseId,
        kind: MoveKind,
        started_with: &OnceLock<Vec<String>>,
    ) -> Result<Option<Document>> {
        let loaded = self.load_target(actor, target, CURRENT).await?;
        let source = &loaded.case;
        loaded
            .record
            .document
            .check_not_checked_out(actor, self.now())?;
        if started_with
            .get()
            .is_some_and(|groups| *groups != source.record.groups)
        {
            return Err(Error::conflict(format!(
                "the groups of the document's case changed just after {to} was started with them; check those of {to}, and move it again"
            )));
        }

        let mut change = kind.change(loaded);
        if self.find_destination(actor, to).await?.is_none() {
            if self.try_start_destination(actor, &mut change, to).await? {
                started_with.get_or_init(|| change.before.case.record.groups.clone());
            }
            return Ok(None);
        }
        change.writes.push(self.pending_move_write(&change, to)?);
        self.try_move(actor, change, to).await
    }

    /// Starts the case for a move that is allowed, and says whether that committed. It has a commit of its own:
    /// where half a commit can be seen, the document must not show before its groups.
    pub(crate) async fn try_start_destination(
        &self,
        actor: &Actor,
        change: &mut DocumentChange,
        to: &CaseId,
    ) -> Result<bool> {
        self.check_change(actor, change).await?;
        let source = &change.before.case;
        let mut writes = self.start_case_like(actor, source, to)?;
        writes.push(source.unchanged());
        self.stores().commit(writes).await
    }

    /// Even a move between open cases is a change of access: the new case may be closed to others
    /// before the index learns where the document is.
    pub(crate) fn pending_move_write(&self, change: &DocumentChange, to: &CaseId) -> Result<Write> {
        self.access_changes().pending_write(AccessScope::Document {
            case: self.case_key(to),
            id: change.after.document.id,
        })
    }

    /// `None` if the document must be loaded and tried again.
    pub(crate) async fn try_move(
        &self,
        actor: &Actor,
        mut change: DocumentChange,
        to: &CaseId,
    ) -> Result<Option<Document>> {
        if self.case_key(to) == change.before.case.key {
            return Ok(Some(change.before.record.document));
        }
        let Some(destination) = self.find_destination(actor, to).await? else {
            return Ok(None);
        };
        self.aim_move(&mut change, destination).await?;
        self.try_commit_change(actor, change).await
    }

    /// Gives a move its destination, which must stay as it was read: open to the actor, and not being erased.
    pub(crate) async fn aim_move(
        &self,
        change: &mut DocumentChange,
        destination: LoadedCase,
    ) -> Result<()> {
        let before = &change.before;
        let reservation = self.reserve_external_id(before, &destination).await?;
        let mark = keys::moved_out(&before.case.key, before.record.document.id);
        change.writes.extend(reservation);
        change.writes.push(Write::put(mark, stored::encode(&())?));
        change.writes.push(destination.unchanged());
        change.after.document.case = destination.record.case;
        Ok(())
    }

    /// An external ID is unique in its case. `None` if the document has none, or has had it there before.
    async fn reserve_external_id(
        &self,
        loaded: &LoadedDocument,
        case: &LoadedCase,
    ) -> Result<Option<Write>> {
        let document = &loaded.record.document;
        let Some(external_id) = &document.external_id else {
            return Ok(None);
        };
        let key = keys::external_id(&case.key, external_id);
        let Some(raw) = self.stores().kv.get(&key).await? else {
            let old_key = keys::external_id(&loaded.case.key, external_id);
            let record = self.carry_over(document, &old_key, &key).await?.encode()?;
            return Ok(Some(Write::put(key, record).expecting(Expect::Absent)));
        };
        if stored::decode::<IdempotencyRecord>(&raw)?.id != document.id {
            return Err(Error::conflict(format!(
                "another document has had the external ID {external_id:?} in {}; choose another case",
                case.record.case
            )));
        }
        Ok(None)
    }
}

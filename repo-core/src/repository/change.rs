//! Revising a document: read it, apply a rule, and commit if nobody else has meanwhile.

use super::{
    Repository,
    fences::Fence,
    fetch::{CURRENT, Loaded, Shelf},
    history::{Action, Deed},
};
use crate::stored;
use crate::{
    Actor, CaseId, Document, DocumentId, DocumentPatch, Error, ErrorKind, Result, Role,
    kv::{Expect, Write},
    protection,
};

/// Which document to change, and on what terms.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Target<'a> {
    pub case: &'a CaseId,
    pub id: DocumentId,
    /// The change is refused unless the document is at this revision.
    pub revision: Option<u64>,
}

impl<'a> Target<'a> {
    pub fn new(case: &'a CaseId, id: DocumentId) -> Self {
        Self {
            case,
            id,
            revision: None,
        }
    }

    #[must_use]
    pub fn at_revision(self, revision: Option<u64>) -> Self {
        Self { revision, ..self }
    }
}

/// Only an admin changes these.
pub(super) fn require_role_for(actor: &Actor, changed: &[String]) -> Result<()> {
    let is_guarded = changed
        .iter()
        .any(|field| field == "groups" || field.starts_with("retain_"));
    actor.require(if is_guarded {
        Role::Admin
    } else {
        Role::Writer
    })
}

impl Repository {
    /// Changes a document's record. A patch that changes nothing is no revision.
    pub async fn edit(
        &self,
        actor: &Actor,
        target: Target<'_>,
        patch: &DocumentPatch,
    ) -> Result<Document> {
        if patch.groups.is_some() {
            self.wait_for_fences(actor).await?;
        }
        let rule = |Loaded { record, home, .. }: &mut Loaded| {
            let changed = patch.apply(&mut record.document, self.environment().now())?;
            require_role_for(actor, &changed)?;
            record.document.check()?;
            let mut deed = Deed::from(Action::Edited);
            for field in &changed {
                match field.as_str() {
                    "groups" => deed.writes.push(self.fence_write(Fence::Document {
                        case: home.key.clone(),
                        id: target.id,
                    })?),
                    "retain_until" => deed
                        .writes
                        .push(super::disposal::register_document(target.id)?),
                    // A check-out does not keep an admin from protecting a document.
                    _ => self.check_not_checked_out(actor, &record.document)?,
                }
            }
            Ok((!changed.is_empty()).then_some(Deed { changed, ..deed }))
        };
        self.revise(actor, target, CURRENT, rule).await
    }

    /// Lets `rule` change the record, and starts again if another change comes between.
    pub(super) async fn revise(
        &self,
        actor: &Actor,
        target: Target<'_>,
        shelves: &[Shelf],
        rule: impl Fn(&mut Loaded) -> Result<Option<Deed>>,
    ) -> Result<Document> {
        let mut attempt = 0;
        loop {
            let mut loaded = self.load_target(actor, target, shelves).await?;
            let Some(deed) = rule(&mut loaded)? else {
                return Ok(loaded.record.document);
            };
            if let Some(document) = self.commit_revision(actor, loaded, deed).await? {
                return Ok(document);
            }
            self.contend(&mut attempt).await?;
        }
    }

    pub(super) async fn load_target(
        &self,
        actor: &Actor,
        target: Target<'_>,
        shelves: &[Shelf],
    ) -> Result<Loaded> {
        actor.require(Role::Writer)?;
        self.check_not_restoring().await?;
        let loaded = self.load(actor, target.case, target.id, shelves).await?;
        check_revision("document", loaded.record.document.revision, target.revision)?;
        Ok(loaded)
    }

    /// `None` if the record, or a case on which the change depends, has changed since it was loaded.
    pub(super) async fn commit_revision(
        &self,
        actor: &Actor,
        loaded: Loaded,
        mut deed: Deed,
    ) -> Result<Option<Document>> {
        let Loaded {
            mut record,
            raw,
            shelf,
            home,
        } = loaded;
        let now = self.environment().now();
        let mut writes = std::mem::take(&mut deed.writes);
        let is_leaving = matches!(
            deed.action,
            Action::Deleted | Action::Purged | Action::Moved
        );
        if is_leaving {
            protection::check_may_leave(&home.case, &record.document, now)?;
        }
        let rewrites_provenance = deed.rewrites_provenance();
        if rewrites_provenance {
            protection::check_may_rewrite_provenance(&home.case, &record.document, now)?;
        }
        // A hold or a group that is set after the read makes this commit fail, and the next round sees it.
        writes.extend(if is_leaving || rewrites_provenance {
            Some(home.unchanged())
        } else {
            home.access_condition(actor)
        });
        record.state.sequence = stored::next(record.state.sequence)?;
        let document = &mut record.document;
        document.revision = stored::next(document.revision)?;
        document.modified_at = deed.original_time.unwrap_or(now);
        document.modified_by = deed
            .original_author
            .take()
            .unwrap_or_else(|| actor.name.clone());
        let id = document.id;
        let case = self.case_key(&document.case);
        let new_shelf = match deed.action {
            Action::Deleted => Some(Shelf::Trash),
            Action::Restored => Some(Shelf::Current),
            Action::Purged => None,
            _ => Some(shelf),
        };
        let old_key = shelf.key(&home.key, id);
        let expect = Expect::Value(raw);
        match new_shelf.map(|shelf| shelf.key(&case, id)) {
            Some(key) if key == old_key => {
                writes.push(Write::put(key, record.encode()?).expecting(expect))
            }
            Some(key) => writes.extend([
                Write::put(key, record.encode()?),
                Write::delete(old_key).expecting(expect),
            ]),
            None => writes.push(Write::delete(old_key).expecting(expect)),
        }
        writes.extend(self.trail(
            &actor.name,
            &case,
            &record,
            Deed {
                is_gone: new_shelf != Some(Shelf::Current),
                ..deed
            },
        )?);
        Ok(self.commit_one(writes).await?.then_some(record.document))
    }
}

pub(super) fn check_revision(what: &str, revision: u64, expected: Option<u64>) -> Result<()> {
    if expected.is_none_or(|expected| expected == revision) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Stale,
        format!(
            "the {what} has changed, and is now at revision {revision}; fetch it again and repeat your change"
        ),
    ))
}

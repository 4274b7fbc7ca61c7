//! A batch's item whose document is already there: apply what has changed at the source, and nothing else.

use jiff::Timestamp;

use super::{
    Action, Draft, Repository,
    claim::{Claim, Difference},
    fences::Fence,
    fetch::{CURRENT, Loaded, if_found},
    history::{Deed, HistoryEntry},
};
use crate::Record;
use crate::{
    Document, DocumentId, Error, ErrorKind, ItemOutcome, ItemResult, Result, Role,
    document::{edit_attributes, set},
    kv::{Expect, Write},
    protection, stored,
};

pub(super) struct Repeat {
    pub id: DocumentId,
    pub draft: Draft,
    /// As it was when the batch began.
    pub claim: Option<Claim>,
    pub has_date: bool,
    pub has_author: bool,
    pub lacks_content: bool,
    pub file_time: Option<Timestamp>,
    pub dry_run: bool,
}

/// Whether an item's groups replace the document's, which an admin may have narrowed since the last import.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Groups {
    Apply,
    Keep,
    /// They are kept, and the caller is told.
    InDoubt,
}

pub(super) fn content_not_sent() -> Error {
    Error::invalid("its content is not stored and was not sent; send the file")
}

impl Repository {
    pub(super) async fn reimport(&self, repeat: Repeat, columns: &[String]) -> Result<ItemResult> {
        let mut attempt = 0;
        let result = loop {
            match self.try_reimport(&repeat, columns).await.transpose() {
                Some(result) => break result,
                None => self.contend(&mut attempt).await?,
            }
        };
        let may_be_named = match &result {
            Ok((outcome, _)) => *outcome == ItemOutcome::VersionAdded,
            Err(error) => !matches!(
                error.kind(),
                ErrorKind::Conflict | ErrorKind::Invalid | ErrorKind::Forbidden
            ),
        };
        if !may_be_named {
            self.abandon(repeat.draft.upload.as_ref()).await;
        }
        let (outcome, groups) = result?;
        let claim = repeat.claim.as_ref().filter(|_| repeat.dry_run);
        let is_shown = outcome != ItemOutcome::Gone;
        let sha256 = claim
            .and_then(|claim| claim.sha256(repeat.draft.sent.label))
            .filter(|_| is_shown)
            .cloned();
        let warning = (groups == Groups::InDoubt).then(|| {
            "its groups were not applied, since an admin may have set the document's; to apply them, edit the document".to_owned()
        });
        Ok(ItemResult {
            sha256,
            warning,
            ..ItemResult::new(outcome, is_shown.then_some(repeat.id))
        })
    }

    /// `None` if another change came between.
    async fn try_reimport(
        &self,
        repeat: &Repeat,
        columns: &[String],
    ) -> Result<Option<(ItemOutcome, Groups)>> {
        let Draft {
            actor,
            sent,
            record: Record { document, .. },
            ..
        } = &repeat.draft;
        let is_same = |claim: &Claim| {
            claim
                .compare(sent)
                .is_ok_and(|difference| difference == Difference::default())
        };
        // Most rows of a repeated import end here, with nothing more read.
        if actor.role == Role::Admin
            && !repeat.lacks_content
            && repeat.claim.as_ref().is_some_and(is_same)
        {
            return Ok(Some((ItemOutcome::Unchanged, Groups::Keep)));
        }
        let key = repeat
            .draft
            .claim
            .clone()
            .ok_or_else(|| Error::internal("a repeated item has no key"))?;
        let raw = self.kv().get(&key).await?;
        let claim = raw
            .as_deref()
            .map(stored::decode)
            .transpose()?
            .or_else(|| repeat.claim.clone());
        // Its content is named for that document, and `gc` would not find it wanted by another.
        let Some(mut claim) = claim.filter(|claim: &Claim| claim.id == repeat.id) else {
            let refusal = Error::conflict(
                "an earlier item for this document was not stored; send them again",
            );
            return if repeat.dry_run {
                Ok(Some((ItemOutcome::VersionAdded, Groups::Keep)))
            } else {
                Err(refusal)
            };
        };
        let Some(mut loaded) = if_found(self.load(actor, &document.case, claim.id, CURRENT).await)?
        else {
            return Ok(Some((ItemOutcome::Gone, Groups::Keep)));
        };
        // Only now: before the check of access, this answer would confirm a guess at a hidden document's hash.
        if repeat.lacks_content {
            return Err(content_not_sent());
        }
        self.recall(&key, &mut claim, sent.label).await?;
        let difference = claim.compare(sent)?;
        if difference == Difference::default() {
            return Ok(Some((ItemOutcome::Unchanged, Groups::Keep)));
        }
        let groups = self
            .judge_groups(repeat, &claim, difference, &loaded.record.document)
            .await?;
        claim.is_adopted |= claim.last.fingerprint.is_none();
        claim.advance(sent);
        if groups == Groups::InDoubt {
            claim.last.groups = None;
        }
        let mut deed = self.apply_repeat(
            repeat,
            difference,
            claim.earlier.is_empty(),
            columns,
            &mut loaded,
        )?;
        self.guard_provenance(repeat, &claim, difference, &loaded, &mut deed)
            .await?;
        if groups == Groups::Apply {
            actor.require(Role::Admin)?;
            self.wait_for_fences(actor).await?;
            set(
                &mut loaded.record.document.groups,
                Some(document.groups.clone()),
                "groups",
                &mut deed.changed,
            );
            deed.writes.push(self.fence_write(Fence::Document {
                case: loaded.home.key.clone(),
                id: claim.id,
            })?);
        }
        if deed.makes_version || !deed.changed.is_empty() {
            self.check_not_checked_out(actor, &loaded.record.document)
                .and(loaded.record.document.check())?;
        }
        let outcome = match deed.action {
            Action::VersionAdded => ItemOutcome::VersionAdded,
            _ if deed.changed.is_empty() => ItemOutcome::Unchanged,
            _ => ItemOutcome::Updated,
        };
        deed.writes.extend(claim.spill(&key)?);
        deed.writes.push(
            Write::put(key, claim.encode()?).expecting(raw.map_or(Expect::Absent, Expect::Value)),
        );
        let is_done = match outcome {
            _ if repeat.dry_run && deed.rewrites_provenance() => {
                let now = self.environment().now();
                protection::check_may_rewrite_provenance(
                    &loaded.home.case,
                    &loaded.record.document,
                    now,
                )?;
                true
            }
            _ if repeat.dry_run => true,
            ItemOutcome::Unchanged => {
                deed.writes.push(Write::check(
                    loaded.shelf.key(&loaded.home.key, claim.id),
                    Expect::Value(loaded.raw),
                ));
                deed.writes.extend(loaded.home.access_condition(actor));
                self.commit_one(deed.writes).await?
            }
            _ => self.commit_revision(actor, loaded, deed).await?.is_some(),
        };
        Ok(is_done.then_some((outcome, groups)))
    }

    async fn judge_groups(
        &self,
        repeat: &Repeat,
        claim: &Claim,
        difference: Difference,
        current: &Document,
    ) -> Result<Groups> {
        let wanted = &repeat.draft.record.document.groups;
        if !difference.metadata || wanted.is_empty() || *wanted == current.groups {
            return Ok(Groups::Keep);
        }
        if claim.last.groups.is_some() {
            return Ok(if claim.last.groups == repeat.draft.sent.groups {
                Groups::Keep
            } else {
                Groups::Apply
            });
        }
        // What was last sent is not known. If the groups have never changed, it was the current ones.
        let is_narrower =
            current.groups.is_empty() || wanted.iter().all(|group| current.groups.contains(group));
        let changes_groups =
            |entry: &HistoryEntry| entry.changed.iter().any(|field| field == "groups");
        let is_safe = is_narrower
            || self
                .find_history(current.id, 0, changes_groups)
                .await?
                .is_none();
        Ok(if is_safe {
            Groups::Apply
        } else {
            Groups::InDoubt
        })
    }

    /// Only an admin, or whoever imported a document, may say who made it or a version of it, and when. Once it
    /// is protected, only an admin may, and only of a version.
    async fn guard_provenance(
        &self,
        repeat: &Repeat,
        claim: &Claim,
        difference: Difference,
        loaded: &Loaded,
        deed: &mut Deed,
    ) -> Result<()> {
        let actor = &repeat.draft.actor;
        let attributes_version =
            deed.makes_version && difference.label && (repeat.has_date || repeat.has_author);
        let is_stated = deed.rewrites_provenance() || attributes_version;
        if actor.role == Role::Admin || !(is_stated || deed.original_time.is_some()) {
            return Ok(());
        }
        let first = self.find_history(claim.id, 0, |_| true).await?;
        let permission = if !claim.is_adopted && first.is_some_and(|entry| entry.by == actor.name) {
            protection::check_may_rewrite_provenance(
                &loaded.home.case,
                &loaded.record.document,
                self.environment().now(),
            )
        } else {
            Err(Error::new(
                ErrorKind::Forbidden,
                "only an admin, or whoever imported the document, may change its created_at or created_by; leave them out",
            ))
        };
        if permission.is_ok() || is_stated {
            return permission;
        }
        // A file's own time is no statement, so the version is dated as an upload would be.
        deed.original_time = None;
        Ok(())
    }

    fn apply_repeat(
        &self,
        repeat: &Repeat,
        difference: Difference,
        is_first: bool,
        columns: &[String],
        loaded: &mut Loaded,
    ) -> Result<Deed> {
        let Draft {
            sent,
            record: Record { document: new, .. },
            upload,
            ..
        } = &repeat.draft;
        let record = &mut loaded.record;
        let date = repeat.has_date.then_some(new.created_at);
        let author = repeat.has_author.then(|| new.created_by.clone());
        let is_current = record
            .document
            .content
            .as_ref()
            .map(|content| &content.sha256)
            == sent.sha256.as_ref();
        let mut deed = Deed::from(Action::Edited);
        if difference.content && (difference.label || !is_current) {
            deed = Deed {
                original_time: date.filter(|_| difference.label).or(repeat.file_time),
                original_author: author.clone().filter(|_| difference.label),
                ..Action::VersionAdded.into()
            };
            match upload.as_ref().filter(|upload| upload.object.is_some()) {
                Some(upload) => self.check_fresh(upload).map(|()| upload.put_into(record))?,
                None if repeat.dry_run => {}
                None => {
                    return Err(Error::conflict(
                        "the document changed meanwhile; send the item again, with its file",
                    ));
                }
            }
            record.document.version = stored::next(record.document.version)?;
        }
        let document = &mut record.document;
        let changed = &mut deed.changed;
        if difference.metadata {
            set(&mut document.name, Some(new.name.clone()), "name", changed);
            set(
                &mut document.folder,
                Some(new.folder.clone()),
                "folder",
                changed,
            );
            let cleared = columns
                .iter()
                .filter(|name| document.attributes.contains_key(*name))
                .map(|name| (name.clone(), None));
            let edits = cleared
                .chain(
                    new.attributes
                        .iter()
                        .map(|(name, value)| (name.clone(), Some(value.clone()))),
                )
                .collect();
            edit_attributes(&mut document.attributes, &Some(Some(edits)), changed);
            if is_first && !deed.makes_version {
                set(&mut document.created_at, date, "created_at", changed);
                set(&mut document.created_by, author, "created_by", changed);
            }
        }
        Ok(deed)
    }
}

//! Committing drafts as new documents.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::{destination::Destination, governance, idempotency::IdempotencyRecord};
use crate::{
    Actor, CaseId, Document, Draft, Error, NewDocument, Repository, Result, Role, StartedCase,
    Target,
    content::ByteStream,
    kv::{Expect, Outcome, Write},
    model::field::ChangedField,
    repository::{access::not_found::if_found, changes::revision::Revision, protection::retained},
    storage::{hold_register, keys, stored},
};

/// A document that a commit has stored, or found stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// The document as it is stored.
    pub document: Document,
    /// False if an earlier request with the same external ID stored it.
    pub is_new: bool,
    pub(crate) started_case: Option<StartedCase>,
}

/// A draft on its way through the rounds of [`Repository::commit_many`].
struct Pending {
    draft: Draft,
    /// `None` until a round settles it.
    outcome: Option<Result<Created>>,
    started_case: Option<StartedCase>,
}

/// What a round tries to commit for one draft.
struct Attempt {
    writes: Vec<Write>,
    /// False if it only starts the case.
    stores_document: bool,
    starts_case: Option<StartedCase>,
}

enum Created {
    Now,
    /// By an earlier request with the same external ID or import key.
    Earlier(Box<Document>),
}

fn no_answer() -> Error {
    Error::internal("a commit gave no answer")
}

impl Repository {
    /// Drafts, attaches and commits in one call.
    pub async fn store(
        &self,
        actor: &Actor,
        case: &CaseId,
        new: NewDocument,
        content: Option<ByteStream<'_>>,
    ) -> Result<Stored> {
        let mut draft = self.draft(actor, case, new)?;
        if let Some(body) = content {
            self.attach(&mut draft, None, body).await?;
        }
        self.commit(draft).await
    }

    /// Stores a draft, and starts its case if that does not exist.
    pub async fn commit(&self, draft: Draft) -> Result<Stored> {
        let result = self.commit_many(vec![draft]).await.pop();
        result.unwrap_or_else(|| Err(no_answer()))
    }

    /// Commits each draft by itself, sharing reads and syncs, with one result for each.
    pub async fn commit_many(&self, drafts: Vec<Draft>) -> Vec<Result<Stored>> {
        let pending: Vec<_> = drafts
            .into_iter()
            .map(|draft| Pending {
                draft,
                outcome: None,
                started_case: None,
            })
            .collect();
        let pending = tokio::sync::Mutex::new(pending);
        let round = || async {
            let mut pending = pending.lock().await;
            self.commit_round(&mut pending).await?;
            let is_done = pending.iter().all(|pending| pending.outcome.is_some());
            Ok(is_done.then_some(()))
        };
        let failure = self.stores().retry(round).await.err();

        let mut pending = pending.into_inner();
        self.take_back_from_erased_cases(&mut pending).await;

        let result = |Pending {
                          draft,
                          outcome,
                          started_case,
                      }| {
            let outcome = outcome.unwrap_or_else(|| Err(failure.clone().unwrap_or_else(no_answer)));
            let (document, is_new) = match outcome? {
                Created::Now => (draft.record.document, true),
                Created::Earlier(first) => (*first, false),
            };
            Ok(Stored {
                document,
                is_new,
                started_case,
            })
        };
        pending.into_iter().map(result).collect()
    }

    /// An admin's commit has no condition on its case. An erasure marks the case and then reads its
    /// documents, so a document that the erasure misses is one whose sender sees the mark here.
    async fn take_back_from_erased_cases(&self, pending: &mut [Pending]) {
        let is_unguarded = |pending: &&mut Pending| {
            pending.draft.actor.role == Role::Admin
                && matches!(pending.outcome, Some(Ok(Created::Now)))
        };
        let unguarded: Vec<_> = pending.iter_mut().filter(is_unguarded).collect();
        let cases: BTreeSet<_> = unguarded
            .iter()
            .map(|pending| pending.draft.case.clone())
            .collect();
        let heads = self.case_heads(cases).await;
        for Pending { draft, outcome, .. } in unguarded {
            let head = match &heads {
                Ok(heads) => heads.get(&draft.case),
                Err(error) => {
                    *outcome = Some(Err(error.clone()));
                    continue;
                }
            };
            if let Some(Ok(head)) = head
                && let Err(refusal) = head.check_not_erased()
            {
                let target = Target::new(&head.case, draft.record.document.id);
                let purged = if_found(self.purge_if(&draft.actor, target, |_| Ok(())).await);
                *outcome = Some(Err(match purged {
                    Ok(_) => refusal,
                    Err(error) => Error::conflict(format!(
                        "document {} was stored as {} was being erased, and is still there: {error}",
                        target.id, head.case
                    )),
                }));
            }
        }
    }

    /// Tries each draft that has no outcome yet. One that loses a race, or finds no room, is left without.
    async fn commit_round(&self, pending: &mut [Pending]) -> Result<()> {
        let mut open: Vec<_> = pending
            .iter_mut()
            .filter(|pending| pending.outcome.is_none())
            .collect();
        let drafts: Vec<_> = open.iter().map(|pending| &pending.draft).collect();
        let destinations = self.destinations(&drafts).await?;
        let earlier_records = self.idempotency_records(&drafts).await?;
        // That was known only when the batch began.
        for pending in &mut open {
            pending.draft.is_key_free = false;
        }

        let mut commits = Vec::new();
        let mut committing = Vec::new();
        let mut new_cases = HashSet::new();
        for ((pending, destination), earlier) in
            open.into_iter().zip(destinations).zip(earlier_records)
        {
            let draft = &mut pending.draft;
            // Only a new case's first draft can win, so the others wait for the next round.
            if matches!(destination, Destination::New) && !new_cases.insert(draft.case.clone()) {
                continue;
            }
            let outcome = match (destination, earlier) {
                (Destination::Refused(error), _) | (_, Some(Err(error))) => Err(error),
                (_, Some(Ok(earlier))) => self.created_earlier(draft, earlier).await,
                (destination, None) => match self.attempt(draft, destination) {
                    Ok(mut attempt) => {
                        commits.push(std::mem::take(&mut attempt.writes));
                        committing.push((pending, attempt));
                        continue;
                    }
                    Err(error) => Err(error),
                },
            };
            self.abandon(draft.upload.as_ref()).await;
            pending.outcome = Some(outcome);
        }

        if !commits.is_empty() {
            self.stores().mark_in_use().await?;
        }
        // Content stays after a failed commit, which may yet have been applied.
        let outcomes = self.stores().commit_each(commits).await;
        for ((pending, attempt), outcome) in committing.into_iter().zip(outcomes) {
            pending.outcome = match outcome {
                Ok(Outcome::Committed) => {
                    pending.started_case = pending.started_case.or(attempt.starts_case);
                    attempt.stores_document.then_some(Ok(Created::Now))
                }
                Ok(Outcome::Rejected) => None,
                Err(error) => Some(Err(error)),
            };
        }
        Ok(())
    }

    /// One for each draft, in order: what is stored under its idempotency key, if anything.
    async fn idempotency_records(
        &self,
        drafts: &[&Draft],
    ) -> Result<Vec<Option<Result<IdempotencyRecord>>>> {
        let mut positions = Vec::new();
        let mut keys = Vec::new();
        for (position, draft) in drafts.iter().enumerate() {
            if let Some(key) = &draft.idempotency_key
                && !draft.is_key_free
            {
                positions.push(position);
                keys.push(key.clone());
            }
        }
        let decode = |_, raw: Bytes| {
            Ok(stored::decode::<IdempotencyRecord>(&raw).map(|record| record.narrowed_to(None)))
        };
        let found = self.stores().read_each(&keys, decode).await?;

        let mut records = vec![None; drafts.len()];
        for (position, record) in positions.into_iter().zip(found) {
            records[position] = record;
        }
        Ok(records)
    }

    fn attempt(&self, draft: &mut Draft, destination: Destination) -> Result<Attempt> {
        let mut attempt = Attempt {
            writes: Vec::with_capacity(8),
            stores_document: true,
            starts_case: None,
        };
        match destination {
            Destination::Existing { case, condition } => {
                draft.record.document.case = case;
                attempt.writes.extend(condition);
            }
            Destination::New => {
                let mut start =
                    self.begin_implied_case(&draft.actor, &draft.record.document.case)?;
                attempt.starts_case = Some(StartedCase::with_groups(&start.after.groups));
                // Where half a commit can be seen, the document must not show before its case's groups.
                if !start.after.groups.is_empty() {
                    attempt.writes = self.case_change_writes(&draft.actor.name, &mut start)?;
                    attempt.stores_document = false;
                    return Ok(attempt);
                }
                attempt.writes.extend(self.case_record_writes(&start)?);
            }
            Destination::Refused(error) => return Err(error),
        }
        self.add_creation_writes(draft, &mut attempt.writes)?;
        Ok(attempt)
    }

    fn add_creation_writes(&self, draft: &mut Draft, writes: &mut Vec<Write>) -> Result<()> {
        let record = &mut draft.record;
        if let Some(upload) = &draft.upload {
            self.check_fresh(upload)?;
            upload.put_into(record);
        }
        if let Some(key) = &draft.idempotency_key {
            let mut idempotency = IdempotencyRecord::of(&record.document);
            idempotency.advance(&draft.fingerprint);
            writes.push(Write::put(key.clone(), idempotency.encode()?).expecting(Expect::Absent));
        }
        let stored = record.encode()?;
        writes.push(Write::put(
            keys::document(&draft.case, record.document.id),
            stored.clone(),
        ));
        let document = &record.document;
        let mut revision = Revision::first(&draft.actor.name, &draft.case, record, stored);
        revision.comment.clone_from(&draft.comment);
        if governance::has_retention(document) {
            revision.fields.push(ChangedField::RetainUntil);
            writes.push(retained::document_write(document.id)?);
        }
        if !document.holds.is_empty() {
            let reasons: Vec<_> = document
                .holds
                .iter()
                .map(|hold| hold.reason.as_str())
                .collect();
            revision.reason = Some(format!("hold: {}", reasons.join("; ")));
            writes.extend(hold_register::document_writes(
                document.id,
                &[],
                &document.holds,
            )?);
        }
        self.log_revision(revision, writes)
    }

    /// A repeated request gets the first document, unless it has other content.
    async fn created_earlier(&self, draft: &Draft, earlier: IdempotencyRecord) -> Result<Created> {
        let repeat = &draft.record.document;
        let what = match &repeat.external_id {
            Some(id) => format!("the external ID {id:?}"),
            None => "this file".to_owned(),
        };
        let Some(first) = if_found(self.document_by_id(&draft.actor, earlier.id).await)? else {
            return Err(Error::conflict(format!(
                "{what} was stored in this case before, and its document is no longer available"
            )));
        };
        if repeat.sha256() != earlier.last.sha256.as_ref() && repeat.sha256() != first.sha256() {
            return Err(Error::conflict(format!(
                "{what} is already stored with other content, as document {}; add a version to that",
                first.id
            )));
        }
        Ok(Created::Earlier(first.into()))
    }
}

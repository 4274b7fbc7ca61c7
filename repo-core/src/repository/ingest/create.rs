//! Committing drafts as new documents.

use std::collections::HashSet;

use bytes::Bytes;

use super::{destination::Destination, idempotency::IdempotencyRecord};
use crate::{
    Actor, CaseId, Document, Draft, Error, NewDocument, Repository, Result,
    content::ByteStream,
    kv::{Expect, Outcome, Write},
    repository::{
        access::not_found::if_found,
        changes::{case::CaseChange, revision::Revision},
    },
    storage::{keys, stored},
};

/// A document that a commit has stored, or found stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// The document as it is stored.
    pub document: Document,
    /// False if an earlier request with the same external ID stored it.
    pub is_new: bool,
}

/// A draft on its way through the rounds of [`Repository::commit_many`].
struct Pending {
    draft: Draft,
    /// `None` until a round settles it.
    outcome: Option<Result<Created>>,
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

        let result = |Pending { draft, outcome }| match outcome {
            Some(Ok(Created::Now)) => Ok(Stored {
                document: draft.record.document,
                is_new: true,
            }),
            Some(Ok(Created::Earlier(first))) => Ok(Stored {
                document: *first,
                is_new: false,
            }),
            Some(Err(error)) => Err(error),
            None => Err(failure.clone().unwrap_or_else(no_answer)),
        };
        pending.into_inner().into_iter().map(result).collect()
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
                (destination, None) => match self.creation_writes(draft, destination) {
                    Ok(writes) => {
                        commits.push(writes);
                        committing.push(pending);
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
        for (pending, outcome) in committing.into_iter().zip(outcomes) {
            pending.outcome = match outcome {
                Ok(Outcome::Committed) => Some(Ok(Created::Now)),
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

    fn creation_writes(&self, draft: &mut Draft, destination: Destination) -> Result<Vec<Write>> {
        let record = &mut draft.record;
        if let Some(upload) = &draft.upload {
            self.check_fresh(upload)?;
            upload.put_into(record);
        }

        let mut writes = Vec::with_capacity(8);
        match destination {
            Destination::Existing { case, condition } => {
                record.document.case = case;
                writes.extend(condition);
            }
            Destination::New => {
                let start =
                    CaseChange::start(draft.case.clone(), &record.document.case, self.now());
                writes.extend(start.record_writes()?);
            }
            Destination::Refused(error) => return Err(error),
        }
        if let Some(key) = &draft.idempotency_key {
            let mut idempotency = IdempotencyRecord::of(&record.document);
            idempotency.advance(&draft.fingerprint);
            writes.push(Write::put(key.clone(), idempotency.encode()?).expecting(Expect::Absent));
        }
        writes.push(Write::put(
            keys::document(&draft.case, record.document.id),
            record.encode()?,
        ));
        self.log_revision(
            Revision::first(&draft.actor.name, &draft.case, record),
            &mut writes,
        )?;
        Ok(writes)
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

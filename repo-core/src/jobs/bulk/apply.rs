//! A bulk job's change to one document or case.

use std::sync::OnceLock;

use tokio::sync::Semaphore;

use super::{
    candidates::Candidate,
    job::{BulkChange, BulkJob, ReportRow},
    verdict::{Verdict, judge},
};
use crate::{
    Action, Actor, BulkItem, BulkOutcome, CaseId, CaseKey, DocumentId, Error, ErrorKind, Hold,
    Repository, Result, Role, Row,
    kv::{Expect, Write},
    model::hold,
    query::Query,
    repository::{
        access::{documents::LoadedDocument, not_found::if_found},
        changes::document::DocumentChange,
        documents::moves::widens,
    },
    storage::tables::{BULK_ITEMS, RUNNING_BULK_JOBS},
};

/// What one attempt came to.
pub(super) enum Attempt {
    /// The change has committed, together with its row of the report.
    Committed(BulkItem),
    /// Nothing has changed, and the report is still to say so.
    ToReport(BulkItem),
    /// It is not one of the job's.
    PassedOver,
    /// Something that it read has changed, which may be the job itself.
    Rejected,
}

pub(super) struct Applier<'a> {
    pub repository: &'a Repository,
    pub row: &'a Row<BulkJob>,
    pub actor: Actor,
    pub query: &'a Query,
    pub long_texts: Semaphore,
    /// In a dry run, the groups that a move would have started its case with.
    pub started_with: OnceLock<Vec<String>>,
}

/// What is ready to commit, once the ordinary checks have passed.
enum Prepared {
    Change(Box<DocumentChange>),
    /// A move after which more people can see the document.
    WideningMove(Box<DocumentChange>),
    Unchanged,
    /// It had to start a case first.
    TryAgain,
}

fn item(case: Option<&CaseId>, id: Option<DocumentId>, outcome: BulkOutcome) -> BulkItem {
    BulkItem {
        case: case.cloned(),
        id,
        name: None,
        outcome,
        problem: None,
    }
}

/// An error that would come again is the item's own. Any other fails the step, which is then repeated.
fn refused(item: BulkItem, error: Error) -> Result<Attempt> {
    if matches!(
        error.kind(),
        ErrorKind::Unavailable | ErrorKind::Full | ErrorKind::Internal
    ) {
        return Err(error);
    }
    Ok(Attempt::ToReport(BulkItem {
        outcome: BulkOutcome::Refused,
        problem: Some(error.to_string()),
        ..item
    }))
}

/// Releases the holds of a matter, and gives their reasons.
fn release(holds: &mut Vec<Hold>, matter: &str) -> Option<String> {
    let released = holds.extract_if(.., |hold| hold.belongs_to(matter));
    let reasons: Vec<_> = released.map(|hold| hold.reason).collect();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

impl Applier<'_> {
    /// The name of a candidate's row in the report.
    pub fn row_name(&self, candidate: &Candidate) -> String {
        match candidate {
            Candidate::Document { id, .. } => id.to_string(),
            Candidate::Case(case) => {
                DocumentId::of_case(&self.repository.case_key(case)).to_string()
            }
            Candidate::DamagedCase(case) => DocumentId::of_case(case).to_string(),
        }
    }

    pub fn report_write(&self, name: &str, item: &BulkItem) -> Result<Write> {
        let row = ReportRow {
            item: item.clone(),
            step: self.row.value.step,
        };
        Ok(BULK_ITEMS
            .shard(&self.row.name)
            .put(name, &row)?
            .expecting(Expect::Absent))
    }

    pub async fn attempt(&self, candidate: &Candidate) -> Result<Attempt> {
        let name = self.row_name(candidate);
        match candidate {
            Candidate::Document { id, case } => {
                self.attempt_document(&name, *id, case.as_ref()).await
            }
            Candidate::Case(case) => {
                let changed = item(Some(case), None, BulkOutcome::Changed);
                let attempt = self.release_case(&name, case, changed.clone()).await;
                attempt.or_else(|error| refused(changed, error))
            }
            Candidate::DamagedCase(case) => {
                // Its groups are unknown, so only an admin learns which it is.
                let named = case
                    .as_str()
                    .parse()
                    .ok()
                    .filter(|_| self.actor.role == Role::Admin);
                let problem = "the record of a case is damaged, so its documents were left out; an admin can run `casestore check`";
                refused(
                    item(named.as_ref(), None, BulkOutcome::Refused),
                    Error::new(ErrorKind::Damaged, problem),
                )
            }
        }
    }

    /// Nothing lands once the job is cancelled, and nothing without its row of the report.
    fn job_writes(&self, name: &str, item: &BulkItem) -> Result<[Write; 2]> {
        Ok([
            RUNNING_BULK_JOBS.unchanged(self.row),
            self.report_write(name, item)?,
        ])
    }

    async fn attempt_document(
        &self,
        name: &str,
        id: DocumentId,
        case: Option<&CaseKey>,
    ) -> Result<Attempt> {
        let job = &self.row.value;
        let states = job.change.states();
        let loaded = match case {
            Some(case) => self.repository.load_at(&self.actor, case, id, states).await,
            None => self.repository.load_by_id(&self.actor, id, states).await,
        };
        // Only one that was asked for by its ID is missed. Anything else may be hidden from the actor.
        let was_listed = case.is_none() && !matches!(job.change, BulkChange::Release { .. });
        let loaded = match loaded {
            Ok(loaded) => loaded,
            Err(error) if error.kind() == ErrorKind::NotFound && !was_listed => {
                return Ok(Attempt::PassedOver);
            }
            Err(error) => return refused(item(None, Some(id), BulkOutcome::Refused), error),
        };
        if job
            .case
            .as_ref()
            .is_some_and(|only| *only != loaded.case.key)
        {
            return Ok(Attempt::PassedOver);
        }

        let changed = item(
            Some(&loaded.record.document.case),
            Some(id),
            BulkOutcome::Changed,
        );
        match judge(self.repository, self.query, &loaded, &self.long_texts).await? {
            Verdict::Matches => {
                let attempt = self.change_document(name, loaded, changed.clone()).await;
                attempt.or_else(|error| refused(changed, error))
            }
            Verdict::Unsearched(reason) if job.change.is_hold() => {
                Ok(Attempt::ToReport(BulkItem {
                    outcome: BulkOutcome::Unsearched,
                    problem: Some(reason),
                    ..changed
                }))
            }
            Verdict::Unsearched(_) | Verdict::Differs => Ok(Attempt::PassedOver),
        }
    }

    async fn change_document(
        &self,
        name: &str,
        loaded: LoadedDocument,
        mut changed: BulkItem,
    ) -> Result<Attempt> {
        let mut change = match self.prepare(loaded).await? {
            Prepared::Change(change) if !change.is_empty() => *change,
            Prepared::WideningMove(change) => {
                changed.problem = Some("more people can see it in its new case".to_owned());
                *change
            }
            Prepared::TryAgain => return Ok(Attempt::Rejected),
            Prepared::Change(_) | Prepared::Unchanged => {
                let outcome = BulkOutcome::Unchanged;
                return Ok(Attempt::ToReport(BulkItem { outcome, ..changed }));
            }
        };
        if self.row.value.summary.dry_run {
            self.repository
                .check_change(&self.actor, &mut change)
                .await?;
            return Ok(Attempt::ToReport(changed));
        }
        if change.changes_access() {
            self.repository
                .access_changes()
                .back_off(&self.actor)
                .await?;
        }
        change.writes.extend(self.job_writes(name, &changed)?);
        let committed = self
            .repository
            .try_commit_change(&self.actor, change)
            .await?;
        Ok(committed.map_or(Attempt::Rejected, |_| Attempt::Committed(changed)))
    }

    async fn prepare(&self, loaded: LoadedDocument) -> Result<Prepared> {
        let mut change = DocumentChange::new(Action::Edited, loaded);
        let document = &mut change.after.document;
        match &self.row.value.change {
            BulkChange::Edit(patch) => patch.apply(document, self.repository.now())?,
            BulkChange::Delete => {
                change.action = Action::Deleted;
                document.checkout = None;
            }
            BulkChange::Hold(new) => {
                change.action = Action::HoldPlaced;
                change.reason =
                    hold::place_missing(&mut document.holds, std::slice::from_ref(new))?;
            }
            BulkChange::Release { matter } => {
                change.action = Action::HoldReleased;
                change.reason = release(&mut document.holds, matter);
            }
            BulkChange::Move { to, kind, is_new } => {
                return self
                    .prepare_move(kind.change(change.before), to, *is_new)
                    .await;
            }
        }
        Ok(Prepared::Change(change.into()))
    }

    async fn prepare_move(
        &self,
        mut change: DocumentChange,
        to: &CaseId,
        is_new: bool,
    ) -> Result<Prepared> {
        let repository = self.repository;
        let source = &change.before.case;
        if repository.case_key(to) == source.key {
            return Ok(Prepared::Unchanged);
        }
        change
            .before
            .record
            .document
            .check_not_checked_out(&self.actor, repository.now())?;
        let check_started_with = |groups: &[String]| {
            if is_new && groups != source.record.groups {
                return Err(Error::conflict(format!(
                    "{to} is started with the groups of another case than this document's; check them, and move it again"
                )));
            }
            Ok(())
        };
        match repository.find_destination(&self.actor, to).await? {
            Some(destination) => {
                check_started_with(&destination.record.groups)?;
                let is_widening = widens(&change.before, &destination.record);
                change
                    .writes
                    .push(repository.pending_move_write(&change, to)?);
                repository.aim_move(&mut change, destination).await?;
                if is_widening {
                    return Ok(Prepared::WideningMove(change.into()));
                }
            }
            None if self.row.value.summary.dry_run => {
                repository.start_case_like(&self.actor, source, to)?;
                check_started_with(
                    self.started_with
                        .get_or_init(|| source.record.groups.clone()),
                )?;
            }
            None => {
                repository
                    .try_start_destination(&self.actor, &mut change, to)
                    .await?;
                return Ok(Prepared::TryAgain);
            }
        }
        Ok(Prepared::Change(change.into()))
    }

    async fn release_case(&self, name: &str, case: &CaseId, changed: BulkItem) -> Result<Attempt> {
        let repository = self.repository;
        let change = repository
            .begin_case_change(&self.actor, case, Action::HoldReleased)
            .await;
        let (Some(mut change), BulkChange::Release { matter }) =
            (if_found(change)?, &self.row.value.change)
        else {
            return Ok(Attempt::PassedOver);
        };
        change.reason = release(&mut change.after.holds, matter);
        if change.is_empty() {
            return Ok(Attempt::PassedOver);
        }
        change.check(&self.actor)?;
        if self.row.value.summary.dry_run {
            return Ok(Attempt::ToReport(changed));
        }
        let mut writes = repository.case_change_writes(&self.actor.name, &mut change)?;
        writes.extend(self.job_writes(name, &changed)?);
        let is_committed = repository.stores().commit(writes).await?;
        Ok(if is_committed {
            Attempt::Committed(changed)
        } else {
            Attempt::Rejected
        })
    }
}

//! The job that erases a marked case: it checks every document, then purges them, and then blanks the case.
//!
//! The mark refuses every change but a purge, so what the check has passed stays as it was.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    definition::{Ending, JobDefinition, Step},
    status::job_id,
    table::JobTable,
};
use crate::{
    Action, Actor, Case, DocumentId, ErasureReceipt, ErasureState, ErrorKind, Finder, Job, JobKind,
    JobState, Record, Repository, Result, Row, Table,
    kv::{Item, Write},
    model::protection,
    repository::{
        access::{cases::LoadedCase, not_found::if_found},
        changes::{case::CaseChange, document::DocumentChange},
    },
    storage::{
        keys,
        lifecycle::{CURRENT_OR_TRASH, Lifecycle},
        tables::{FINISHED_ERASURES, RUNNING_ERASURES},
    },
    system::case_history::{erase_old_values, erase_salt},
};

const PAGE: usize = 200;
const PURGES_AT_ONCE: usize = 16;

/// Its row is named by the case. Each of its two passes goes through the documents, and then the trash.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ErasureJob {
    pub receipt: ErasureReceipt,
    is_checked: bool,
    lifecycle: Lifecycle,
    after: Option<DocumentId>,
    /// What the receipt will count. A step that is repeated after a crash cannot count its own purges.
    checked: u64,
}

/// A page of a case's documents, and why the first of them that is protected may not be purged.
pub(crate) struct CheckedPage {
    pub ids: Vec<DocumentId>,
    pub obstacle: Option<String>,
}

pub(crate) async fn find_obstacle(
    repository: &Repository,
    case: &LoadedCase,
    lifecycle: Lifecycle,
    after: Option<DocumentId>,
) -> Result<CheckedPage> {
    let schedule = repository.schedule().await?;
    let scan = lifecycle.scan(&case.key, after, PAGE);
    let mut items = repository.stores().items(scan).take(PAGE);
    let mut page = CheckedPage {
        ids: Vec::new(),
        obstacle: None,
    };
    while let Some(item) = items.try_next().await? {
        let document = Record::decode(&item.value)?.document;
        page.ids.push(document.id);
        if let Err(error) =
            protection::check_may_leave(&case.record, &document, &schedule, repository.now())
        {
            page.obstacle = Some(format!("document {}: {error}", document.id));
            break;
        }
    }
    Ok(page)
}

enum PurgeOutcome {
    /// With why its content is not erased yet, if the content store refuses.
    Purged(Option<String>),
    AlreadyGone,
    Refused(String),
    Superseded,
}

impl ErasureJob {
    pub fn new(case: &Case, by: &str, started_at: Timestamp) -> Self {
        Self {
            receipt: ErasureReceipt {
                case: case.case.clone(),
                by: by.to_owned(),
                started_at,
                finished_at: None,
                is_erased: false,
                documents: 0,
                problem: None,
            },
            is_checked: false,
            lifecycle: Lifecycle::Current,
            after: None,
            checked: 0,
        }
    }

    /// Counts what an earlier erasure of the same case purged.
    pub fn following(mut self, earlier: &ErasureReceipt) -> Self {
        self.receipt.documents = earlier.documents;
        self.checked = earlier.documents;
        self
    }

    fn actor(&self) -> Actor {
        Actor::admin(&self.receipt.by)
    }

    /// Goes on from the page of documents that has just been dealt with.
    fn past(mut self, page: &[DocumentId]) -> Step<Self> {
        if page.len() == PAGE {
            self.after = page.last().copied();
            return Step::Continue(self);
        }
        self.after = None;
        match self.lifecycle {
            Lifecycle::Current => self.lifecycle = Lifecycle::Trash,
            Lifecycle::Trash if self.is_checked => return Step::Done(self),
            Lifecycle::Trash => {
                self.is_checked = true;
                self.lifecycle = Lifecycle::Current;
            }
        }
        Step::Continue(self)
    }
}

#[async_trait]
impl JobDefinition for ErasureJob {
    const RUNNING: Table = RUNNING_ERASURES;
    const FINISHED: Table = FINISHED_ERASURES;

    type Report = ErasureReceipt;

    fn report(&self) -> &ErasureReceipt {
        &self.receipt
    }

    fn describe(row_name: &str, receipt: &ErasureReceipt, state: JobState) -> Job {
        let id = job_id(row_name, receipt.started_at);
        let subject = receipt.case.to_string();
        Job {
            state,
            finished_at: receipt.finished_at,
            done: receipt.documents,
            problem: receipt.problem.clone(),
            ..Job::new(
                id,
                JobKind::Erasure,
                subject,
                &receipt.by,
                receipt.started_at,
            )
        }
    }

    async fn step(
        repository: &Repository,
        row: &Row<Self>,
        _: Option<&dyn Finder>,
    ) -> Result<Step<Self>> {
        let mut job = row.value.clone();
        let case = repository
            .load_case_or_tombstone(&job.actor(), &job.receipt.case)
            .await?;
        // A read can show the job before the mark that it came with. A backup can hold it without.
        if case.record.erasure.is_none() {
            let is_unmarked = repository.stores().commit(vec![case.unchanged()]).await?;
            let reason = "the case is no longer marked for erasure; erase it again".to_owned();
            return Ok(if is_unmarked {
                Step::Failed(reason)
            } else {
                Step::Waiting
            });
        }
        let page = match find_obstacle(repository, &case, job.lifecycle, job.after).await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                return Ok(Step::Failed(error.to_string()));
            }
            page => page?,
        };
        if let Some(obstacle) = page.obstacle {
            return Ok(Step::Failed(obstacle));
        }
        if !job.is_checked {
            job.checked += page.ids.len() as u64;
            return Ok(job.past(&page.ids));
        }

        let purge = |id: &DocumentId| {
            let id = *id;
            repository
                .stores()
                .retry(move || try_purge(repository, row, id))
        };
        let purges: Vec<_> = page.ids.iter().map(purge).collect();
        let outcomes: Vec<_> = stream::iter(purges)
            .buffered(PURGES_AT_ONCE)
            .try_collect()
            .await?;
        for outcome in outcomes {
            match outcome {
                PurgeOutcome::Purged(problem) => {
                    job.receipt.documents += 1;
                    job.receipt.problem = job.receipt.problem.or(problem);
                }
                PurgeOutcome::AlreadyGone => {}
                PurgeOutcome::Refused(reason) => return Ok(Step::Failed(reason)),
                PurgeOutcome::Superseded => return Ok(Step::Superseded),
            }
        }
        let step = job.past(&page.ids);
        if matches!(step, Step::Done(_)) {
            let is_running = RUNNING_ERASURES.unchanged(row);
            if !erase_old_values(
                repository.stores(),
                &case.key,
                case.record.revision,
                is_running,
            )
            .await?
            {
                return Ok(Step::Superseded);
            }
        }
        Ok(step)
    }

    async fn end(
        mut self,
        repository: &Repository,
        ending: &Ending,
    ) -> Result<(ErasureReceipt, Vec<Write>)> {
        let case = repository
            .load_case_or_tombstone(&self.actor(), &self.receipt.case)
            .await?;
        let receipt = &mut self.receipt;
        receipt.finished_at = Some(repository.now());

        let marked = keys::case_revision(&case.key, case.record.revision);
        let mut writes = Vec::new();
        let mut change = CaseChange::new(Action::Erased, case);
        let mut by = receipt.by.as_str();
        if let Some((ended_by, reason)) = ending.if_early() {
            by = ended_by;
            change.action = Action::ErasureStopped;
            change
                .after
                .erasure
                .take_if(|state| *state == ErasureState::UnderWay);
            // A failure may name a document that others who read the case's trail may not see.
            change.reason = Some(match ending {
                Ending::Failed { .. } => {
                    "it could not go on; the erasure's receipt says why".to_owned()
                }
                _ => reason.clone(),
            });
            receipt.problem = Some(reason);
        } else {
            receipt.is_erased = true;
            if let Some(value) = repository.stores().read_surely(&marked).await? {
                writes.push(erase_salt(Item { key: marked, value })?);
            }
            receipt.documents = receipt.documents.max(self.checked);
            change.after = tombstone(&change.after);
            change.reason = Some(format!("documents purged: {}", receipt.documents));
        }
        writes.extend(repository.case_change_writes(by, &mut change)?);
        Ok((self.receipt, writes))
    }
}

/// It keeps its groups, so that its ID and its audit trail stay as hidden as they were.
fn tombstone(case: &Case) -> Case {
    Case {
        groups: case.groups.clone(),
        erasure: Some(ErasureState::Done),
        ..Case::new(case.case.clone(), case.created_at)
    }
}

async fn try_purge(
    repository: &Repository,
    row: &Row<ErasureJob>,
    id: DocumentId,
) -> Result<Option<PurgeOutcome>> {
    let actor = row.value.actor();
    let loaded = repository
        .load(&actor, &row.value.receipt.case, id, CURRENT_OR_TRASH)
        .await;
    let Some(loaded) = if_found(loaded)? else {
        return Ok(Some(PurgeOutcome::AlreadyGone));
    };
    let mut change = DocumentChange::new(Action::Purged, loaded);
    change.writes.push(RUNNING_ERASURES.unchanged(row));
    match repository.try_commit_change(&actor, change).await {
        Ok(Some(_)) => {
            let refusal = repository.erase_content_now(id).await.err();
            Ok(Some(PurgeOutcome::Purged(
                refusal.map(|error| error.to_string()),
            )))
        }
        Ok(None) => {
            let is_superseded = JobTable::new(repository).is_superseded(row).await?;
            Ok(is_superseded.then_some(PurgeOutcome::Superseded))
        }
        Err(error) if error.kind() == ErrorKind::Conflict => Ok(Some(PurgeOutcome::Refused(
            format!("document {id}: {error}"),
        ))),
        Err(error) => Err(error),
    }
}

//! Finding the documents that a bulk job should look at, a page at a time.
//!
//! An index is used only while it is up to date, and a hold reads the store as well: an index holds no trash,
//! and nothing proves that it is complete.

use std::time::Duration;

use futures::TryStreamExt;

use super::job::{BulkChange, BulkJob, CasePosition, PAGE, Stage};
use crate::{
    Case, CaseId, CaseKey, DocumentId, Finder, Queue, Record, Repository, Result,
    kv::{Item, Scan},
    model::{access::CaseAccess, subject::Subject},
    query::{Query, Searchable},
    repository::paging::budget::{PageBudget, as_rows},
    storage::{keys, lifecycle::Lifecycle, stored, tables::BULK_IDS},
};

/// How long a query for words waits for the text of earlier uploads.
const TEXT_PATIENCE: Duration = Duration::from_secs(60);
const CASES_A_STEP: usize = 50;

pub(super) enum Candidate {
    /// `case` is where it was seen, if anywhere.
    Document {
        id: DocumentId,
        case: Option<CaseKey>,
    },
    Case(CaseId),
    /// A case whose record cannot be read, so that nothing is known of its documents.
    DamagedCase(CaseKey),
}

/// One scan of a case.
#[derive(Clone, Copy)]
enum Pass {
    Records(Lifecycle),
    /// One that moves during the job may go to a case that has been read already.
    MovedOut,
}

const PASSES: &[Pass] = &[Pass::Records(Lifecycle::Current), Pass::MovedOut];

/// The trash is read twice, so that a document that is deleted or restored meanwhile is met in one place or the other.
const PASSES_OF_HOLD: &[Pass] = &[
    Pass::Records(Lifecycle::Trash),
    Pass::Records(Lifecycle::Current),
    Pass::Records(Lifecycle::Trash),
    Pass::MovedOut,
];

impl Pass {
    fn scan(self, case: &CaseKey, after: Option<DocumentId>) -> Scan {
        match self {
            Self::Records(lifecycle) => lifecycle.scan(case, after, PAGE),
            Self::MovedOut => keys::all_moved_out(case, PAGE)
                .resumed(after.map(|id| keys::moved_out(case, id).sort)),
        }
    }
}

pub(super) struct CandidatePage {
    pub candidates: Vec<Candidate>,
    /// `None` after the last page.
    pub next: Option<Stage>,
}

impl CandidatePage {
    fn leading_to(stage: Stage) -> Self {
        Self {
            candidates: Vec::new(),
            next: Some(stage),
        }
    }
}

pub(super) struct Candidates<'a> {
    pub repository: &'a Repository,
    pub finder: Option<&'a dyn Finder>,
    pub id: &'a str,
    pub job: &'a BulkJob,
    pub query: &'a Query,
}

impl Candidates<'_> {
    /// `None` while the job must wait.
    pub async fn next_page(&self) -> Result<Option<CandidatePage>> {
        Ok(Some(match &self.job.stage {
            Stage::Starting if self.must_wait().await? => return Ok(None),
            Stage::Starting => CandidatePage::leading_to(self.first_stage().await),
            Stage::Listed { after_row } => self.listed(after_row.as_deref()).await?,
            Stage::Registered { after_row } => self.registered(after_row.clone()).await?,
            Stage::Indexed { after } => self.indexed(*after).await,
            Stage::Stored(position) => self.stored(position.clone()).await?,
        }))
    }

    fn matter(&self) -> Option<&str> {
        match &self.job.change {
            BulkChange::Release { matter } => Some(matter),
            _ => None,
        }
    }

    async fn must_wait(&self) -> Result<bool> {
        if self.matter().is_some() {
            return self.repository.is_upgrading().await;
        }
        let started_at = self.job.summary.started_at;
        if !self.query.filter.looks_at_text()
            || self.repository.environment().since(started_at) > TEXT_PATIENCE
        {
            return Ok(false);
        }
        let outbox = self.repository.outbox();
        let mut queues = Queue::TEXT.to_vec();
        if self.repository.store_abilities().discounts_single_puts {
            // An upload reaches its text queue by way of these.
            queues.splice(..0, [Queue::Live, Queue::Bulk]);
        }
        for shard in 0..outbox.shards().await? {
            for queue in &queues {
                let oldest = outbox.read(queue, shard, None, 1).await?.pop();
                if oldest.is_some_and(|oldest| oldest.queued_at() <= started_at) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn first_stage(&self) -> Stage {
        if self.matter().is_some() {
            return Stage::Registered { after_row: None };
        }
        if self.job.case.is_none()
            && let Some(finder) = self.finder
            && finder.is_up_to_date().await
        {
            return Stage::Indexed { after: None };
        }
        Stage::Stored(None)
    }

    async fn listed(&self, after_row: Option<&str>) -> Result<CandidatePage> {
        let table = BULK_IDS.shard(self.id);
        let rows = self
            .repository
            .control()
            .rows::<Vec<DocumentId>>(&table, after_row, 1)
            .await?;
        let ids = rows.iter().flat_map(|row| &row.value);
        Ok(CandidatePage {
            candidates: ids
                .map(|id| Candidate::Document {
                    id: *id,
                    case: None,
                })
                .collect(),
            next: rows.last().map(|row| Stage::Listed {
                after_row: Some(row.name.clone()),
            }),
        })
    }

    async fn registered(&self, after_row: Option<String>) -> Result<CandidatePage> {
        let rows = self
            .repository
            .registered_holds(self.matter(), after_row, PAGE)
            .await?;
        let next = rows.last().map(|row| Stage::Registered {
            after_row: Some(row.name.clone()),
        });
        let candidates = rows.into_iter().map(|row| match row.value.subject {
            Subject::Case(case) => Candidate::Case(case),
            Subject::Document(id) => Candidate::Document { id, case: None },
        });
        Ok(CandidatePage {
            candidates: candidates.collect(),
            next,
        })
    }

    async fn indexed(&self, after: Option<DocumentId>) -> CandidatePage {
        let Some(finder) = self.finder.filter(|_| self.job.query.is_some()) else {
            return CandidatePage::leading_to(Stage::Stored(None));
        };
        let found = match finder
            .find(&self.job.actor(), self.query, after, PAGE)
            .await
        {
            Ok(found) => found,
            Err(error) => {
                tracing::warn!(%error, job = self.id, "a bulk job cannot use the index, and reads the store");
                return CandidatePage::leading_to(Stage::Stored(None));
            }
        };
        let next = match found.last() {
            Some((_, id)) if found.len() == PAGE => Some(Stage::Indexed { after: Some(*id) }),
            _ => self.job.change.is_hold().then_some(Stage::Stored(None)),
        };
        let candidates = found.into_iter().map(|(case, id)| Candidate::Document {
            id,
            case: Some(case),
        });
        CandidatePage {
            candidates: candidates.collect(),
            next,
        }
    }

    async fn stored(&self, mut resumed: Option<CasePosition>) -> Result<CandidatePage> {
        let stores = self.repository.stores();
        let current = resumed.as_ref().map(|position| &position.case);
        let mut keys: Vec<CaseKey> = current
            .or(self.job.case.as_ref())
            .cloned()
            .into_iter()
            .collect();
        let mut is_last = true;
        if self.job.case.is_none() {
            let following = stores.case_keys(current, CASES_A_STEP).await?;
            is_last = following.len() < CASES_A_STEP;
            keys.extend(following);
        }

        let mut page = CandidatePage {
            candidates: Vec::new(),
            next: None,
        };
        let mut budget = PageBudget::new(PAGE);
        let records: Vec<_> = keys.iter().map(keys::case).collect();
        let cases = stores.read_each(&records, |_, raw| Ok(stored::decode::<Case>(&raw).ok()));
        for (key, case) in keys.iter().zip(cases.await?) {
            let mut position = resumed.take().unwrap_or_else(|| CasePosition {
                case: key.clone(),
                passes_done: 0,
                after: None,
            });
            let is_finished = match case {
                Some(None) => {
                    page.candidates.push(Candidate::DamagedCase(key.clone()));
                    true
                }
                Some(Some(case)) => {
                    self.scan_case(&case, &mut position, &mut budget, &mut page.candidates)
                        .await?
                }
                None => true,
            };
            page.next = Some(Stage::Stored(Some(position)));
            if !is_finished {
                return Ok(page);
            }
        }
        page.next.take_if(|_| is_last);
        Ok(page)
    }

    /// False if the page ended before the case did.
    async fn scan_case(
        &self,
        case: &Case,
        position: &mut CasePosition,
        budget: &mut PageBudget,
        candidates: &mut Vec<Candidate>,
    ) -> Result<bool> {
        let actor = self.job.actor();
        let access = CaseAccess::new(&actor, &case.groups);
        if !access.sees_case() || !self.query.may_match_in(case, self.repository.case_ids()) {
            return Ok(true);
        }
        let passes = if self.job.change.is_hold() {
            PASSES_OF_HOLD
        } else {
            PASSES
        };
        while let Some(pass) = passes.get(position.passes_done) {
            let mut items = self
                .repository
                .stores()
                .items(pass.scan(&position.case, position.after));
            while let Some(item) = items.try_next().await? {
                if budget.is_full() || budget.is_spent() {
                    return Ok(false);
                }
                let id = keys::document_id_in(&item.key)?;
                position.after = Some(id);
                if matches!(pass, Pass::Records(_)) && self.rules_out(case, &item) {
                    budget.pass_over(as_rows(item.value.len()));
                } else {
                    budget.take(0);
                    let case = Some(position.case.clone());
                    candidates.push(Candidate::Document { id, case });
                }
            }
            position.passes_done += 1;
            position.after = None;
        }
        Ok(true)
    }

    /// A damaged record is not ruled out, so that the report names it.
    fn rules_out(&self, case: &Case, item: &Item) -> bool {
        Record::decode(&item.value).is_ok_and(|record| {
            let mut searchable =
                Searchable::of_record_in(&record, Some(case), self.repository.case_ids(), |_| true);
            self.query.decide_without_text(&mut searchable) == Some(false)
        })
    }
}

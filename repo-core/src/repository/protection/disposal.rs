//! Finding and purging what is past its retention.

use futures::TryStreamExt;
use serde::Serialize;
use utoipa::ToSchema;

use super::due::last_retention;
use crate::{
    Actor, Case, CaseId, CaseKey, Document, DocumentId, Due, Error, Record, Repository, Result,
    Role, Target, cursor, limits,
    model::{protection, schedule::Schedule, subject::Subject},
    query::{Filter, Query, Searchable},
    repository::{
        access::{documents::LoadedDocument, not_found::if_found},
        paging::budget::{PageBudget, as_rows},
    },
    storage::{
        lifecycle::{CURRENT_OR_TRASH, Lifecycle},
        tables::RETAINED,
    },
};

/// A page ends after looking at this many cases and documents, however few were due.
const ROWS_PER_PAGE: usize = 500;

/// Which documents past their retention to list. The default is the first 100 of all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DisposalRequest {
    /// Only those of this case.
    pub case: Option<CaseId>,
    /// Only those that match this query, which sees their records and their cases, but no text.
    pub query: String,
    /// Also those that were stored after their retention ended, which are otherwise only counted.
    pub include_late: bool,
    /// The most documents on the page.
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Default for DisposalRequest {
    fn default() -> Self {
        Self {
            case: None,
            query: String::new(),
            include_late: false,
            limit: 100,
            cursor: None,
        }
    }
}

/// A page of documents to dispose of. It may be short, or empty, and still have a `next`.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Disposals {
    /// Documents that are past their retention and under no hold.
    pub documents: Vec<Document>,
    /// Why each of those is due, in the same order.
    pub due: Vec<Due>,
    /// How many were left out of this page because they were stored after their retention ended.
    pub late_left_out: u64,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
}

/// How far a listing of disposals has come.
struct Position {
    /// The last row of the register, or the last case, that is finished.
    after_row: Option<String>,
    /// If a case comes next: whether its current documents or its trash are being read.
    lifecycle: Lifecycle,
    /// The last of those that was looked at.
    after_document: Option<DocumentId>,
}

impl Position {
    fn after(after_row: Option<String>) -> Self {
        Self {
            after_row,
            lifecycle: Lifecycle::Current,
            after_document: None,
        }
    }

    fn decode(scope: &str, cursor: Option<&str>) -> Result<Self> {
        let Some((after_row, lifecycle, after_document)) = cursor::decode(scope, cursor)? else {
            return Ok(Self::after(None));
        };
        Ok(Self {
            after_row,
            lifecycle,
            after_document,
        })
    }

    /// A cursor holds the fields as an array. Callers keep cursors, so that form must not change.
    fn encode(&self, scope: &str) -> Result<String> {
        cursor::encode(
            scope,
            &(&self.after_row, self.lifecycle, self.after_document),
        )
    }
}

/// Somewhere to look for documents that are due.
enum Candidate {
    Case(CaseKey),
    Document(DocumentId),
}

/// One page as it is filled.
struct DisposalSearch<'a> {
    repository: &'a Repository,
    actor: &'a Actor,
    request: &'a DisposalRequest,
    query: Query,
    schedule: Schedule,
    position: Position,
    budget: PageBudget,
    page: Disposals,
}

impl Repository {
    /// Documents, in the trash or not, that had a retention, are past it, and are under no hold.
    /// Those that were stored after it ended are only counted.
    pub async fn disposals(
        &self,
        actor: &Actor,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<Disposals> {
        let request = DisposalRequest {
            limit,
            cursor: cursor.map(str::to_owned),
            ..DisposalRequest::default()
        };
        self.find_disposals(actor, &request).await
    }

    /// As [`Self::disposals`], for a part of the repository, or with the late ones.
    pub async fn find_disposals(
        &self,
        actor: &Actor,
        request: &DisposalRequest,
    ) -> Result<Disposals> {
        actor.require(Role::Admin)?;
        limits::check_page(request.limit)?;
        let search = DisposalSearch {
            repository: self,
            actor,
            request,
            query: Query::parse_strictly(&request.query, &self.dialect(actor))?,
            schedule: self.schedule().await?,
            position: Position::after(None),
            budget: PageBudget::new(request.limit),
            page: Disposals::default(),
        };
        search.run().await
    }

    /// Purges a document, in the trash or not, only if [`Self::disposals`] would list it.
    pub async fn dispose(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        actor.require(Role::Admin)?;
        let LoadedDocument { record, case, .. } =
            self.load_target(actor, target, CURRENT_OR_TRASH).await?;
        let schedule = self.schedule().await?;
        let verdict =
            protection::check_may_leave(&case.record, &record.document, &schedule, self.now());
        self.record_if_refused(actor, &case.record.case, Some(target.id), &verdict)
            .await;
        verdict?;
        let due = self.due(&case.record, &record.document, &schedule).await?;
        if due.is_some_and(|due| due.is_late) {
            return Err(Error::conflict(
                "the document was stored after its retention ended; to dispose of it even so, ask to include late ones",
            ));
        }
        // A version that is added from here on would be late.
        self.dispose_even_if_late(actor, target.at_revision(Some(record.document.revision)))
            .await
    }

    /// As [`Self::dispose`], even for a document that was stored after its retention ended.
    pub async fn dispose_even_if_late(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        let schedule = self.schedule().await?;
        let had_retention = |loaded: &LoadedDocument| {
            if last_retention(&loaded.case.record, &loaded.record.document, &schedule).is_none() {
                return Err(Error::conflict(
                    "the document has no retention to be past; delete and purge it instead",
                ));
            }
            Ok(())
        };
        self.purge_if(actor, target, had_retention).await
    }
}

impl DisposalSearch<'_> {
    /// A rule can cover any document, and so there is no register to go by.
    fn reads_whole_cases(&self) -> bool {
        self.request.case.is_some() || !self.schedule.is_empty()
    }

    fn is_complete(&self) -> bool {
        self.budget.is_full() || self.budget.is_spent()
    }

    async fn run(mut self) -> Result<Disposals> {
        let scope = if self.reads_whole_cases() {
            "disposals by case"
        } else {
            "disposals"
        };
        self.position = Position::decode(scope, self.request.cursor.as_deref())?;
        let candidates = self.candidates().await?;
        let mut has_more = candidates.len() == ROWS_PER_PAGE;
        for (name, candidate) in candidates {
            let is_finished = match candidate {
                _ if self.is_complete() => false,
                Candidate::Case(case) => self.offer_case(case).await?,
                Candidate::Document(id) => {
                    self.offer_registered(id).await?;
                    true
                }
            };
            if !is_finished {
                has_more = true;
                break;
            }
            self.position = Position::after(Some(name));
        }
        if has_more {
            self.page.next = Some(self.position.encode(scope)?);
        }
        Ok(self.page)
    }

    /// Each with the name by which a cursor goes on from it.
    async fn candidates(&self) -> Result<Vec<(String, Candidate)>> {
        let repository = self.repository;
        let after = &self.position.after_row;
        let named = |case: CaseKey| (case.as_str().to_owned(), Candidate::Case(case));
        if let Some(case) = &self.request.case {
            return Ok(vec![named(
                repository.load_case(self.actor, case).await?.key,
            )]);
        }
        if self.reads_whole_cases() {
            let after = after.clone().map(CaseKey::from_stored);
            let cases = repository
                .stores()
                .case_keys(after.as_ref(), ROWS_PER_PAGE)
                .await?;
            return Ok(cases.into_iter().map(named).collect());
        }

        let control = repository.control();
        let rows = control
            .rows(&RETAINED, after.as_deref(), ROWS_PER_PAGE)
            .await?;
        let candidates = rows.into_iter().map(|row| match row.value {
            Subject::Case(case) => (row.name, Candidate::Case(repository.case_key(&case))),
            Subject::Document(id) => (row.name, Candidate::Document(id)),
        });
        Ok(candidates.collect())
    }

    async fn offer_registered(&mut self, id: DocumentId) -> Result<()> {
        let loaded = self
            .repository
            .load_by_id(self.actor, id, CURRENT_OR_TRASH)
            .await;
        // One whose case has a retention too is listed with its case.
        if let Some(loaded) = if_found(loaded)?
            && loaded.case.record.retention_end().is_none()
        {
            self.offer(&loaded.case.record, loaded.record, loaded.raw.len())
                .await?;
        }
        Ok(())
    }

    /// False if the page ended before the case did.
    async fn offer_case(&mut self, key: CaseKey) -> Result<bool> {
        let repository = self.repository;
        let case = repository
            .stores()
            .cases(std::slice::from_ref(&key))
            .await?
            .pop();
        let may_have_due = |case: &Case| {
            protection::check_case_unprotected(case, repository.now()).is_ok()
                && (self.reads_whole_cases() || case.retention_end().is_some())
                && self.query.may_match_in(case, repository.case_ids())
        };
        let Some(case) = case.flatten().filter(may_have_due) else {
            return Ok(true);
        };
        loop {
            let lifecycle = self.position.lifecycle;
            let scan = lifecycle.scan(&key, self.position.after_document, ROWS_PER_PAGE);
            let mut items = repository.stores().items(scan);
            while let Some(item) = items.try_next().await? {
                if self.is_complete() {
                    return Ok(false);
                }
                let record = Record::decode(&item.value)?;
                self.position.after_document = Some(record.document.id);
                self.offer(&case, record, item.value.len()).await?;
            }
            if lifecycle == Lifecycle::Trash {
                return Ok(true);
            }
            self.position.lifecycle = Lifecycle::Trash;
            self.position.after_document = None;
        }
    }

    async fn offer(&mut self, case: &Case, record: Record, bytes: usize) -> Result<()> {
        let repository = self.repository;
        let searchable =
            || Searchable::of_record_in(&record, Some(case), repository.case_ids(), |_| true);
        let mut due = None;
        if self.query.filter == Filter::EVERYTHING || self.query.matches(&mut searchable()) {
            due = repository
                .due(case, &record.document, &self.schedule)
                .await?;
        }
        match due {
            Some(due) if self.request.include_late || !due.is_late => {
                self.budget.take(bytes);
                self.page.documents.push(record.document);
                self.page.due.push(due);
            }
            due => {
                self.budget.pass_over(as_rows(bytes));
                self.page.late_left_out += u64::from(due.is_some());
            }
        }
        Ok(())
    }
}

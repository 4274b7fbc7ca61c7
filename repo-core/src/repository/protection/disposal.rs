//! Finding and purging what is past its retention.

use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::retained::Retained;
use crate::{
    Action, Actor, Case, CaseId, CaseStatus, Document, DocumentId, Error, Record, Repository,
    Result, Role, Target, cursor, limits,
    model::{field::ChangedField, protection},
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

/// A page of documents to dispose of. It may be short, or empty, and still have a `next`.
#[derive(Clone, Debug, Serialize, ToSchema)]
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

/// Why a document is past its retention.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Due {
    /// The document's ID.
    pub id: DocumentId,
    /// The rule that ended last, in words.
    pub reason: String,
    /// When that rule ended.
    pub retention_ended_at: Timestamp,
    /// When it came into its case or got its last version, whatever its `created_at` says.
    pub stored_at: Timestamp,
    /// It was stored after its retention had been set and had ended, so it was never retained.
    pub is_late: bool,
    /// Whether its case is open or closed.
    pub case_status: CaseStatus,
    /// When its case was closed, if it is.
    pub case_closed_at: Option<Timestamp>,
}

/// A page as it is filled.
struct PageBuilder {
    page: Disposals,
    budget: PageBudget,
    includes_late: bool,
}

impl PageBuilder {
    fn is_complete(&self) -> bool {
        self.budget.is_full() || self.budget.is_spent()
    }

    fn offer(&mut self, document: Document, bytes: usize, due: Option<Due>) {
        match due {
            Some(due) if self.includes_late || !due.is_late => {
                self.budget.take(bytes);
                self.page.documents.push(document);
                self.page.due.push(due);
            }
            due => {
                self.budget.pass_over(as_rows(bytes));
                self.page.late_left_out += u64::from(due.is_some());
            }
        }
    }
}

fn reason(case: &Case, document: &Document, end: Timestamp) -> String {
    let day = |time: Timestamp| time.strftime("%Y-%m-%d %H:%M UTC").to_string();
    match case.closed_at.zip(case.period_in_words()) {
        _ if document.retain_until == Some(end) => {
            format!("the document was retained until {}", day(end))
        }
        Some((closed_at, period)) if case.retain_until != Some(end) => {
            format!(
                "its case closed on {}, and was retained for {period}",
                day(closed_at)
            )
        }
        _ => format!("its case was retained until {}", day(end)),
    }
}

/// How far a listing of disposals has come.
struct DisposalPosition {
    /// The last row of [`RETAINED`] that is finished.
    after_row: Option<String>,
    /// If the next row is a case: whether its current documents or its trash are being read.
    lifecycle: Lifecycle,
    /// The last of those that was looked at.
    after_document: Option<DocumentId>,
}

impl DisposalPosition {
    const SCOPE: &str = "disposals";

    fn after_row(after_row: Option<String>) -> Self {
        Self {
            after_row,
            lifecycle: Lifecycle::Current,
            after_document: None,
        }
    }

    fn decode(cursor: Option<&str>) -> Result<Self> {
        let Some((after_row, lifecycle, after_document)) = cursor::decode(Self::SCOPE, cursor)?
        else {
            return Ok(Self::after_row(None));
        };
        Ok(Self {
            after_row,
            lifecycle,
            after_document,
        })
    }

    /// A cursor holds the fields as an array. Callers keep cursors, so that form must not change.
    fn encode(&self) -> Result<String> {
        cursor::encode(
            Self::SCOPE,
            &(&self.after_row, self.lifecycle, self.after_document),
        )
    }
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
        self.list_disposals(actor, limit, cursor, false).await
    }

    /// As [`Self::disposals`], with the documents that were stored after their retention ended.
    pub async fn disposals_including_late(
        &self,
        actor: &Actor,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<Disposals> {
        self.list_disposals(actor, limit, cursor, true).await
    }

    /// Purges a document, in the trash or not, only if [`Self::disposals`] would list it.
    pub async fn dispose(&self, actor: &Actor, target: Target<'_>) -> Result<()> {
        actor.require(Role::Admin)?;
        let LoadedDocument { record, case, .. } =
            self.load_target(actor, target, CURRENT_OR_TRASH).await?;
        protection::check_may_leave(&case.record, &record.document, self.now())?;
        let due = self.due(&case.record, &record.document).await?;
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
        let had_retention = |loaded: &LoadedDocument| {
            let case = &loaded.case.record;
            if case.retention_end().is_none() && loaded.record.document.retain_until.is_none() {
                return Err(Error::conflict(
                    "the document has no retention to be past; delete and purge it instead",
                ));
            }
            Ok(())
        };
        self.purge_if(actor, target, had_retention).await
    }

    async fn list_disposals(
        &self,
        actor: &Actor,
        limit: usize,
        cursor: Option<&str>,
        includes_late: bool,
    ) -> Result<Disposals> {
        actor.require(Role::Admin)?;
        limits::check_page(limit)?;
        let mut position = DisposalPosition::decode(cursor)?;
        let rows = self
            .control()
            .rows::<Retained>(&RETAINED, position.after_row.as_deref(), ROWS_PER_PAGE)
            .await?;

        let page = Disposals {
            documents: Vec::new(),
            due: Vec::new(),
            late_left_out: 0,
            next: None,
        };
        let mut builder = PageBuilder {
            page,
            budget: PageBudget::new(limit),
            includes_late,
        };
        let mut has_more = rows.len() == ROWS_PER_PAGE;
        for row in rows {
            let is_finished = match &row.value {
                _ if builder.is_complete() => false,
                Retained::Case(case) => {
                    self.offer_case(actor, case, &mut position, &mut builder)
                        .await?
                }
                Retained::Document(id) => {
                    self.offer_document(actor, *id, &mut builder).await?;
                    true
                }
            };
            if !is_finished {
                has_more = true;
                break;
            }
            position = DisposalPosition::after_row(Some(row.name));
        }

        if has_more {
            builder.page.next = Some(position.encode()?);
        }
        Ok(builder.page)
    }

    async fn offer_document(
        &self,
        actor: &Actor,
        id: DocumentId,
        builder: &mut PageBuilder,
    ) -> Result<()> {
        let Some(entry) = self.history().newest(id).await? else {
            return Ok(());
        };
        let loaded = if_found(self.load(actor, &entry.case, id, CURRENT_OR_TRASH).await)?;
        // One whose case has a retention too is listed with its case.
        if let Some(loaded) = loaded
            && loaded.case.record.retention_end().is_none()
        {
            let due = self
                .due(&loaded.case.record, &loaded.record.document)
                .await?;
            builder.offer(loaded.record.document, loaded.raw.len(), due);
        }
        Ok(())
    }

    /// False if the page ended before the case did.
    async fn offer_case(
        &self,
        actor: &Actor,
        case: &CaseId,
        position: &mut DisposalPosition,
        builder: &mut PageBuilder,
    ) -> Result<bool> {
        let case = self.load_case(actor, case).await?;
        if protection::check_case_unprotected(&case.record, self.now()).is_err()
            || case.record.retention_end().is_none()
        {
            return Ok(true);
        }

        loop {
            let scan = position
                .lifecycle
                .scan(&case.key, position.after_document, ROWS_PER_PAGE);
            let mut items = self.stores().items(scan);
            while let Some(item) = items.try_next().await? {
                if builder.is_complete() {
                    return Ok(false);
                }
                let document = Record::decode(&item.value)?.document;
                position.after_document = Some(document.id);
                let due = self.due(&case.record, &document).await?;
                builder.offer(document, item.value.len(), due);
            }
            if position.lifecycle == Lifecycle::Trash {
                return Ok(true);
            }
            position.lifecycle = Lifecycle::Trash;
            position.after_document = None;
        }
    }

    /// `None` unless it had a retention, is past it, and is under no hold.
    async fn due(&self, case: &Case, document: &Document) -> Result<Option<Due>> {
        let Some(end) = case.retention_end().max(document.retain_until) else {
            return Ok(None);
        };
        if protection::check_may_leave(case, document, self.now()).is_err() {
            return Ok(None);
        }

        // Whoever sets a date that has passed means it for what is there at that moment.
        let mut covered_until = case.retention_set_at.map_or(end, |set_at| set_at.max(end));
        let mut entries = self.history().newest_first(document.id);
        while let Some(entry) = entries.try_next().await? {
            if entry.changed.contains(&ChangedField::RetainUntil) {
                covered_until = covered_until.max(entry.at);
            }
            if matches!(
                entry.action,
                Action::Created | Action::VersionAdded | Action::CheckedIn | Action::Moved
            ) {
                return Ok(Some(Due {
                    id: document.id,
                    reason: reason(case, document, end),
                    retention_ended_at: end,
                    stored_at: entry.at,
                    is_late: entry.at > covered_until,
                    case_status: case.status,
                    case_closed_at: case.closed_at,
                }));
            }
        }
        Ok(None)
    }
}

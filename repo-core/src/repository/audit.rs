//! Who did what and when, for a case and for a document. Nothing here changes an event.

use std::{collections::HashMap, ops::Bound};

use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Action, Actor, AuditEvent, AuditRequest, CaseId, DocumentId, Error, Repository, Result, Role,
    cursor,
    kv::Scan,
    limits,
    model::{document_id::time_ordered, field::ChangedField},
    repository::{
        access::not_found::{if_found, no_such_document},
        paging::budget::{PageBudget, as_rows},
    },
    storage::{keys, lifecycle::CURRENT_OR_TRASH, stored},
};

/// A page of an audit trail.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[non_exhaustive]
pub struct AuditTrail {
    /// The events of this page.
    pub events: Vec<AuditEvent>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
    /// Why events may be missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl AuditTrail {
    pub(crate) fn new(events: Vec<AuditEvent>, next: Option<String>) -> Self {
        Self {
            events,
            next,
            warnings: Vec::new(),
        }
    }
}

/// Finding that a document is hidden takes several reads, which cost as much as scanning this many
/// rows.
pub(crate) const ROWS_PER_LOOKUP: usize = 40;

impl Repository {
    /// The events of a case and of its documents, the oldest first. A page may be short, or empty.
    /// Exports, refused deletions, notes and links are only in [`Self::audit`].
    pub async fn case_audit(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<AuditTrail> {
        self.released_trail(actor, case, limit, cursor, false).await
    }

    /// As [`Self::case_audit`], with the newest first.
    pub async fn latest_case_audit(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<AuditTrail> {
        self.released_trail(actor, case, limit, cursor, true).await
    }

    /// Programs that were written before the event log would fail on an action that they do not know.
    async fn released_trail(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
        newest_first: bool,
    ) -> Result<AuditTrail> {
        let request = AuditRequest {
            limit,
            cursor: cursor.map(str::to_owned),
            newest_first,
            ..AuditRequest::default()
        };
        let is_known = |event: &AuditEvent| {
            !matches!(event.action, Action::DeletionRefused | Action::Exported)
                && !event.action.is_of_note_or_link()
        };
        self.case_events(actor, case, &request, is_known).await
    }

    pub(crate) async fn case_events(
        &self,
        actor: &Actor,
        case: &CaseId,
        request: &AuditRequest,
        is_wanted: impl Fn(&AuditEvent) -> bool,
    ) -> Result<AuditTrail> {
        let limit = request.limit;
        limits::check_page(limit)?;
        let key = self.load_case_or_tombstone(actor, case).await?.key;
        let scope = format!("audit {} {}", request.newest_first, key.as_str());
        let mut after: Option<Vec<u8>> =
            self.open_cursor(&scope, request.cursor.as_deref()).await?;
        let (since, until) = request.times();
        let scan = Scan {
            reverse: request.newest_first,
            lower: Bound::Included(keys::audit(&key, time_ordered(since, 0)).sort),
            upper: Bound::Included(keys::audit(&key, time_ordered(until, u64::MAX)).sort),
            ..keys::audits(&key, limit + 1)
        };
        let mut items = self.stores().items(scan.resumed(after.clone()));

        let mut events = Vec::new();
        let mut budget = PageBudget::new(limit);
        let mut is_visible = HashMap::new();
        let next = loop {
            let Some(item) = items.try_next().await? else {
                break None;
            };
            let event: AuditEvent = stored::decode(&item.value)?;
            let is_wanted = is_wanted(&event);
            if let Some(id) = event.document
                && is_wanted
                && actor.role != Role::Admin
                && !is_visible.contains_key(&id)
            {
                let is_found =
                    if_found(self.load(actor, case, id, CURRENT_OR_TRASH).await)?.is_some();
                is_visible.insert(id, is_found);
                if !is_found {
                    budget.pass_over(ROWS_PER_LOOKUP);
                }
            }

            let is_hidden = event
                .document
                .is_some_and(|id| is_visible.get(&id) == Some(&false));
            if is_hidden || !is_wanted {
                budget.pass_over(as_rows(item.value.len()));
                if budget.is_spent() {
                    break Some(self.seal_cursor(&scope, &item.key.sort).await?);
                }
            } else if budget.is_full() {
                break Some(cursor::encode(&scope, &after)?);
            } else {
                budget.take(item.value.len());
                events.push(event);
                after = Some(item.key.sort);
            }
        };
        self.finish_trail(actor, events, next).await
    }

    /// A document's revisions and downloads. Once it is purged, only an admin sees them.
    pub async fn document_audit(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<AuditTrail> {
        let mut request = AuditRequest {
            limit,
            cursor: cursor.map(str::to_owned),
            ..AuditRequest::default()
        };
        // As in `released_trail`.
        let known = Action::ALL
            .iter()
            .filter(|action| !action.is_of_note_or_link());
        request.actions = known.copied().collect();
        self.document_events(actor, case, id, &request).await
    }

    /// The same with its notes and links, as far as the request's conditions take them. A page may be short, or empty.
    pub async fn document_events(
        &self,
        actor: &Actor,
        case: &CaseId,
        id: DocumentId,
        request: &AuditRequest,
    ) -> Result<AuditTrail> {
        let limit = request.limit;
        limits::check_page(limit)?;
        let is_found = if_found(self.load(actor, case, id, CURRENT_OR_TRASH).await)?.is_some();
        if !is_found {
            let is_purged = self.history().is_purged(id).await?;
            if !is_purged || actor.role != Role::Admin {
                return Err(no_such_document(id));
            }
        }

        let reverse = request.newest_first;
        let scope = format!("audit {id}{}", if reverse { " backwards" } else { "" });
        let (mut revision, mut download) =
            cursor::decode::<(u64, Option<Vec<u8>>)>(&scope, request.cursor.as_deref())?
                .unwrap_or_default();
        let in_order = |scan| Scan { reverse, ..scan };
        let last_entry = (revision > 0).then(|| keys::revision(id, revision).sort);
        let mut entries = self
            .history()
            .entries(in_order(keys::revisions(id, limit + 1)).resumed(last_entry));
        let mut downloads = self
            .stores()
            .items(in_order(keys::downloads(id, limit + 1)).resumed(download.clone()))
            .map(|item| {
                let item = item?;
                Ok::<_, Error>((stored::decode::<AuditEvent>(&item.value)?, item.key.sort))
            });

        // Merge the two streams by time. On a tie, a revision comes before a download.
        let mut next_entry = entries.try_next().await?;
        let mut next_download = downloads.try_next().await?;
        let mut events = Vec::new();
        let mut budget = PageBudget::new(limit);
        let is_wanted = request.matcher();
        while !budget.is_full() && !budget.is_spent() {
            let comes_first = |at| {
                next_download
                    .as_ref()
                    .is_none_or(|(event, _)| (at <= event.at) != reverse)
            };
            let event = if let Some(entry) = next_entry.take_if(|entry| comes_first(entry.at)) {
                revision = entry.revision;
                next_entry = entries.try_next().await?;
                AuditEvent {
                    changed: entry.changed.iter().map(ChangedField::to_string).collect(),
                    ..entry.event(id)
                }
            } else if let Some((event, sort)) = next_download.take() {
                download = Some(sort);
                next_download = downloads.try_next().await?;
                event
            } else {
                break;
            };
            if is_wanted(&event) {
                budget.take(event.changed.iter().map(String::len).sum());
                events.push(event);
            } else {
                budget.pass_over(1);
            }
        }

        let mut next = None;
        if next_entry.is_some() || next_download.is_some() {
            next = Some(cursor::encode(&scope, &(revision, download))?);
        }
        self.finish_trail(actor, events, next).await
    }

    /// Makes the page, leaving out the IDs of cases that the actor may not see.
    async fn finish_trail(
        &self,
        actor: &Actor,
        mut events: Vec<AuditEvent>,
        next: Option<String>,
    ) -> Result<AuditTrail> {
        let cases = events
            .iter()
            .flat_map(|event| event.case.iter().chain(&event.from_case));
        let access = self
            .access_by_case(actor, cases.map(|case| self.case_key(case)).collect())
            .await?;
        for event in &mut events {
            for case in [&mut event.case, &mut event.from_case] {
                case.take_if(|case| !access.of(&self.case_key(case)).sees_case());
            }
        }
        Ok(AuditTrail::new(events, next))
    }
}

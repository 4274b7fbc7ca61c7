//! Who did what and when, for a case and for a document. Nothing here changes an event.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Action, Download, Repository,
    bounded::{PageBudget, as_rows},
    fetch::{ANYWHERE, if_found, no_such_document},
};
use crate::{
    Actor, CaseId, CaseKey, DocumentId, Error, Result, Role, cursor,
    document_id::time_ordered,
    keys,
    kv::{Scan, Write},
    limits, stored,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct AuditEvent {
    pub at: Timestamp,
    pub by: String,
    pub action: Action,
    /// Left out if the reader may not see that case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<CaseId>,
    /// Where a move or a merge came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_case: Option<CaseId>,
    /// Left out for an event of the case itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<DocumentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    /// The fields that an edit changed. Only a document's own trail names a document's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// A hold's reason, or the groups or retention that an edit of a case left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct AuditTrail {
    pub events: Vec<AuditEvent>,
    pub next: Option<String>,
}

impl AuditEvent {
    pub(super) fn new(at: Timestamp, by: &str, action: Action, case: &CaseId) -> Self {
        let (from_case, document, revision, version, changed, reason) = Default::default();
        Self {
            at,
            by: by.to_owned(),
            action,
            case: Some(case.clone()),
            from_case,
            document,
            revision,
            version,
            changed,
            reason,
        }
    }
}

/// Finding that a document is hidden takes several reads, each as slow as this many rows of a scan together.
const ROWS_A_LOOKUP: usize = 40;

fn resumed(scan: Scan, after: Option<&Vec<u8>>) -> Scan {
    after.cloned().into_iter().fold(scan, Scan::after)
}

impl Repository {
    pub(super) fn audit_write(&self, case: &CaseKey, event: &AuditEvent) -> Result<Write> {
        Ok(Write::put(
            keys::audit(case, time_ordered(event.at, self.environment().random())),
            stored::encode(event)?,
        ))
    }

    /// Called before content, its text or a link to it is handed out.
    pub async fn record_download(&self, actor: &Actor, download: &Download) -> Result<()> {
        let document = &download.document;
        let at = self.environment().now();
        let event = AuditEvent {
            document: Some(document.id),
            version: Some(download.version),
            ..AuditEvent::new(at, &actor.name, Action::Downloaded, &document.case)
        };
        let own = Write::put(
            keys::download(document.id, time_ordered(at, self.environment().random())),
            stored::encode(&event)?,
        );
        self.commit_beside_restore(vec![
            own,
            self.audit_write(&self.case_key(&document.case), &event)?,
        ])
        .await
        .map(drop)
    }

    /// The events of a case and of its documents, the oldest first. A page may be short, or empty.
    pub async fn case_audit(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<AuditTrail> {
        self.case_events(actor, case, limit, cursor, false).await
    }

    /// As [`Self::case_audit`], with the newest first.
    pub async fn latest_case_audit(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<AuditTrail> {
        self.case_events(actor, case, limit, cursor, true).await
    }

    async fn case_events(
        &self,
        actor: &Actor,
        case: &CaseId,
        limit: usize,
        cursor: Option<&str>,
        backwards: bool,
    ) -> Result<AuditTrail> {
        limits::check_page(limit)?;
        let key = self.load_case(actor, case).await?.key;
        let scope = format!("audit {backwards} {}", key.as_str());
        let mut after: Option<Vec<u8>> = self.open_cursor(&scope, cursor).await?;
        let mut items = self.items(resumed(
            Scan {
                reverse: backwards,
                ..keys::audits(&key, limit + 1)
            },
            after.as_ref(),
        ));
        let mut events = Vec::new();
        let mut budget = PageBudget::new(limit);
        let mut is_visible = HashMap::new();
        let next = loop {
            let Some(item) = items.try_next().await? else {
                break None;
            };
            let event: AuditEvent = stored::decode(&item.value)?;
            if let Some(id) = event
                .document
                .filter(|id| actor.role != Role::Admin && !is_visible.contains_key(id))
            {
                let is_found = if_found(self.load(actor, case, id, ANYWHERE).await)?.is_some();
                is_visible.insert(id, is_found);
                budget.pass_over(if is_found { 0 } else { ROWS_A_LOOKUP });
            }
            if event
                .document
                .is_some_and(|id| is_visible.get(&id) == Some(&false))
            {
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
        limits::check_page(limit)?;
        if if_found(self.load(actor, case, id, ANYWHERE).await)?.is_none() {
            let is_purged = self
                .newest_history(id)
                .await?
                .is_some_and(|entry| entry.action == Action::Purged);
            (is_purged && actor.role == Role::Admin)
                .then_some(())
                .ok_or_else(|| no_such_document(id))?;
        }
        let scope = format!("audit {id}");
        let (mut revision, mut download) =
            cursor::decode::<(u64, Option<Vec<u8>>)>(&scope, cursor)?.unwrap_or_default();
        let mut entries = self.history(id, revision, limit + 1);
        let mut downloads = self
            .items(resumed(keys::downloads(id, limit + 1), download.as_ref()))
            .map(|item| {
                let item = item?;
                Ok::<_, Error>((stored::decode::<AuditEvent>(&item.value)?, item.key.sort))
            });
        let mut next_entry = entries.try_next().await?;
        let mut next_download = downloads.try_next().await?;
        let mut events = Vec::new();
        let mut budget = PageBudget::new(limit);
        while !budget.is_full() {
            let comes_first = |at| {
                next_download
                    .as_ref()
                    .is_none_or(|(event, _)| at <= event.at)
            };
            let event = if let Some(entry) = next_entry.take_if(|entry| comes_first(entry.at)) {
                revision = entry.revision;
                next_entry = entries.try_next().await?;
                AuditEvent {
                    changed: entry.changed.clone(),
                    ..entry.event(id)
                }
            } else if let Some((event, sort)) = next_download.take() {
                download = Some(sort);
                next_download = downloads.try_next().await?;
                event
            } else {
                break;
            };
            budget.take(event.changed.iter().map(String::len).sum());
            events.push(event);
        }
        let has_more = next_entry.is_some() || next_download.is_some();
        let next = has_more
            .then(|| cursor::encode(&scope, &(revision, download)))
            .transpose()?;
        self.finish_trail(actor, events, next).await
    }

    async fn finish_trail(
        &self,
        actor: &Actor,
        mut events: Vec<AuditEvent>,
        next: Option<String>,
    ) -> Result<AuditTrail> {
        let cases = events
            .iter()
            .flat_map(|event| event.case.iter().chain(&event.from_case));
        let hidden = self
            .hidden_cases(actor, cases.map(|case| self.case_key(case)).collect())
            .await?;
        for case in events
            .iter_mut()
            .flat_map(|event| [&mut event.case, &mut event.from_case])
        {
            case.take_if(|case| hidden.contains(&self.case_key(case)));
        }
        Ok(AuditTrail { events, next })
    }
}

//! The audit trail of a case, or of one of its documents.

use std::collections::{HashMap, HashSet};

use askama::Template;
use casestore_core::{
    AuditEvent, AuditRequest, AuditTrail, CaseId, CaseStatus, Document, DocumentId, ErrorKind,
    Result,
};

use super::{changes, heading::Heading};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::{CasePath, DocumentPath, Paging},
        problem::Answer,
    },
    web::render::{
        event,
        frame::Frame,
        link::{Link, Linked},
        response::render,
        show::{ShowCount, ShowTime},
    },
};

const PAGE_SIZE: usize = 50;

#[derive(Template)]
#[template(path = "case/history.html")]
struct HistoryPage {
    frame: Frame,
    heading: Heading,
    /// Set when the trail is one document's.
    only: Option<Document>,
    trail: AuditTrail,
    /// The documents that a case's events name.
    documents: HashMap<DocumentId, Document>,
    /// For each event, the values that it changed.
    changes: Vec<Vec<String>>,
    here: Link,
    is_first: bool,
}

impl HistoryPage {
    fn document(&self, event: &AuditEvent) -> Option<&Document> {
        self.documents.get(&event.document?)
    }
}

pub(crate) async fn of_case(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let cursor = paging.cursor.as_deref();
    let mut request = AuditRequest::default();
    request.case = Some(path.case.clone());
    request.newest_first = true;
    request.limit = PAGE_SIZE;
    request.cursor = cursor.map(str::to_owned);
    let trail = repository.audit(actor, &request).await?;
    let changes = read_changes(&caller, &path.case, &trail).await?;
    let documents = read_documents(&caller, &path.case, &trail).await?;

    let here = path.case.link().under("history");
    let heading = Heading::read(&caller, path.case, "History").await?;
    render(&HistoryPage {
        frame,
        heading,
        only: None,
        trail,
        documents,
        changes,
        here,
        is_first: cursor.is_none(),
    })
}

pub(crate) async fn of_document(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let cursor = paging.cursor.as_deref();
    let document = repository.document(actor, &path.case, path.id).await?;
    let trail = repository
        .document_audit(actor, &path.case, path.id, PAGE_SIZE, cursor)
        .await?;
    let changes = read_changes(&caller, &path.case, &trail).await?;

    let here = document.link().under("history");
    let heading = Heading::read(&caller, document.case.clone(), "").await?;
    render(&HistoryPage {
        frame,
        heading,
        only: Some(document),
        trail,
        documents: HashMap::new(),
        changes,
        here,
        is_first: cursor.is_none(),
    })
}

async fn read_changes(
    caller: &Caller,
    case: &CaseId,
    trail: &AuditTrail,
) -> Result<Vec<Vec<String>>> {
    let mut all = Vec::new();
    for event in &trail.events {
        all.push(changes::lines(caller, case, event).await?);
    }
    Ok(all)
}

/// The documents that a trail names, leaving out those that are no longer found.
async fn read_documents(
    caller: &Caller,
    case: &CaseId,
    trail: &AuditTrail,
) -> Result<HashMap<DocumentId, Document>> {
    let ids: HashSet<DocumentId> = trail
        .events
        .iter()
        .filter_map(|event| event.document)
        .collect();

    let mut documents = HashMap::new();
    for id in ids {
        let mut document = match caller.repository.document(&caller.actor, case, id).await {
            Ok(document) => document,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(error),
        };
        // The page shows no attributes, and they are nearly all of a large record.
        document.attributes.clear();
        documents.insert(id, document);
    }
    Ok(documents)
}

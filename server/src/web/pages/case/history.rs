//! The audit trail of a case, or of one of its documents.

use std::collections::{HashMap, HashSet};

use askama::Template;
use casestore_core::{
    AuditEvent, AuditTrail, CaseId, CaseStatus, Document, DocumentId, ErrorKind, Result,
};

use super::heading::Heading;
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::{CasePath, DocumentPath, Paging},
        problem::Answer,
    },
    web::render::{
        frame::Frame,
        link::{Link, Linked},
        response::render,
        show::{self, ShowCount, ShowTime},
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
    here: Link,
    is_first: bool,
}

impl HistoryPage {
    fn document(&self, event: &AuditEvent) -> Option<&Document> {
        self.documents.get(&event.document?)
    }

    /// The one most telling detail of an event.
    fn detail(event: &AuditEvent) -> String {
        if let Some(reason) = &event.reason {
            return reason.clone();
        }
        if let Some(from) = &event.from_case
            && let Some(to) = &event.case
        {
            return format!("from {from} to {to}");
        }

        let fields: Vec<&str> = event
            .changed
            .iter()
            .map(|field| field.trim_start_matches("attributes."))
            .collect();
        let changed = fields.join(", ");
        if !changed.is_empty() {
            return changed;
        }

        match event.version {
            Some(version) if version > 1 => format!("version {version}"),
            _ => String::new(),
        }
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
    let trail = repository
        .latest_case_audit(actor, &path.case, PAGE_SIZE, cursor)
        .await?;
    let documents = read_documents(&caller, &path.case, &trail).await?;

    let here = path.case.link().under("history");
    let heading = Heading::read(&caller, path.case, "History").await?;
    render(&HistoryPage {
        frame,
        heading,
        only: None,
        trail,
        documents,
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

    let here = document.link().under("history");
    let heading = Heading::read(&caller, document.case.clone(), "").await?;
    render(&HistoryPage {
        frame,
        heading,
        only: Some(document),
        trail,
        documents: HashMap::new(),
        here,
        is_first: cursor.is_none(),
    })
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

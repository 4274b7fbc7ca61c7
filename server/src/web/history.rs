//! The audit trail of a case or of a document.

use std::collections::{HashMap, HashSet};

use askama::Template;
use casestore_core::{AuditEvent, AuditTrail, CaseStatus, Document, DocumentId, ErrorKind};

use super::{
    case::Heading,
    link::Link,
    page::{self, Frame},
    show::{self, Linked, ShowCount, ShowTime},
};
use crate::{
    api::{CasePath, DocumentPath, Paging},
    extract::{Caller, InPath, InQuery},
    problem::Answer,
};

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    frame: Frame,
    heading: Heading,
    /// Set when the trail is one document's.
    only: Option<Document>,
    trail: AuditTrail,
    documents: HashMap<DocumentId, Document>,
    here: Link,
    is_first: bool,
}

impl HistoryPage {
    fn document(&self, event: &AuditEvent) -> Option<&Document> {
        self.documents.get(&event.document?)
    }

    fn detail(event: &AuditEvent) -> String {
        let changed = event
            .changed
            .iter()
            .map(|field| field.trim_start_matches("attributes."))
            .collect::<Vec<_>>()
            .join(", ");
        let moved = event
            .from_case
            .as_ref()
            .zip(event.case.as_ref())
            .map(|(from, to)| format!("from {from} to {to}"));
        let version = event
            .version
            .filter(|version| *version > 1)
            .map(|version| format!("version {version}"));
        event
            .reason
            .clone()
            .or(moved)
            .or(Some(changed).filter(|changed| !changed.is_empty()))
            .or(version)
            .unwrap_or_default()
    }
}

pub(super) async fn of_case(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let trail = repository
        .latest_case_audit(actor, &path.case, PAGE, paging.cursor.as_deref())
        .await?;
    let mut documents = HashMap::new();
    for id in trail
        .events
        .iter()
        .filter_map(|event| event.document)
        .collect::<HashSet<_>>()
    {
        match repository.document(actor, &path.case, id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            document => {
                let mut document = document?;
                // The page shows none, and they are nearly all of a large record.
                document.attributes.clear();
                documents.insert(id, document);
            }
        }
    }
    let here = path.case.link().under("history");
    let heading = Heading::read(&caller, path.case, "History").await?;
    page::render(&HistoryPage {
        frame,
        heading,
        only: None,
        trail,
        documents,
        here,
        is_first: paging.cursor.is_none(),
    })
}

pub(super) async fn of_document(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(paging): InQuery<Paging>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let document = repository.document(actor, &path.case, path.id).await?;
    let trail = repository
        .document_audit(actor, &path.case, path.id, PAGE, paging.cursor.as_deref())
        .await?;
    let here = document.link().under("history");
    let heading = Heading::read(&caller, document.case.clone(), "").await?;
    page::render(&HistoryPage {
        frame,
        heading,
        only: Some(document),
        trail,
        documents: HashMap::new(),
        here,
        is_first: paging.cursor.is_none(),
    })
}

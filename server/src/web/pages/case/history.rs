//! The audit trail of a case, or of one of its documents.

use std::collections::{HashMap, HashSet};

use askama::{Template, filters::Safe};
use casestore_core::{
    Action, AuditEvent, AuditRequest, AuditTrail, CaseId, CaseStatus, Document, DocumentId,
    ErrorKind, Result,
};
use serde::Deserialize;

use super::{changes, heading::Heading};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::{CasePath, DocumentPath},
        problem::Answer,
    },
    web::render::{
        event,
        frame::Frame,
        link::{Link, Linked},
        response::render,
        show::{self, ShowCount, ShowTime},
    },
};

const PAGE_SIZE: usize = 50;
const FILTERS: [(&str, &str); 3] = [
    ("", "Changes"),
    ("access", "Views and downloads"),
    ("all", "Everything"),
];

#[derive(Template)]
#[template(path = "case/history.html")]
struct HistoryPage {
    frame: Frame,
    heading: Heading,
    /// Set when the trail is one document's.
    only: Option<Document>,
    trail: AuditTrail,
    /// The documents that a case's events name, and whether each is in the trash.
    documents: HashMap<DocumentId, (Document, bool)>,
    /// For each event, the values that it changed.
    changes: Vec<Vec<Safe<String>>>,
    here: Link,
    filter: Filter,
}

impl HistoryPage {
    fn document(&self, event: &AuditEvent) -> Option<&(Document, bool)> {
        self.documents.get(&event.document?)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    /// One of [`FILTERS`].
    show: String,
    cursor: Option<String>,
}

impl Filter {
    fn request(&self) -> AuditRequest {
        let mut request = AuditRequest::default();
        request.newest_first = true;
        request.limit = PAGE_SIZE;
        request.cursor.clone_from(&self.cursor);
        let is_access = |action: &Action| matches!(action, Action::Downloaded | Action::Exported);
        let actions = Action::ALL.iter().copied();
        request.actions = match self.show.as_str() {
            "all" => Vec::new(),
            "access" => actions.filter(is_access).collect(),
            _ => actions.filter(|action| !is_access(action)).collect(),
        };
        request
    }
}

pub(crate) async fn of_case(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(filter): InQuery<Filter>,
) -> Answer {
    let mut request = filter.request();
    request.case = Some(path.case.clone());
    let trail = caller.repository.audit(&caller.actor, &request).await?;
    render(&HistoryPage {
        frame,
        only: None,
        changes: read_changes(&caller, &path.case, &trail).await?,
        documents: read_documents(&caller, &path.case, &trail).await?,
        here: path.case.link().under("history"),
        heading: Heading::read(&caller, path.case, "History").await?,
        trail,
        filter,
    })
}

pub(crate) async fn of_document(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(filter): InQuery<Filter>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let (document, _) = repository
        .document_or_deleted(actor, &path.case, path.id)
        .await?;
    let trail = repository
        .document_events(actor, &path.case, path.id, &filter.request())
        .await?;
    render(&HistoryPage {
        frame,
        changes: read_changes(&caller, &path.case, &trail).await?,
        documents: HashMap::new(),
        here: document.link().under("history"),
        heading: Heading::read(&caller, document.case.clone(), "").await?,
        only: Some(document),
        trail,
        filter,
    })
}

async fn read_changes(
    caller: &Caller,
    case: &CaseId,
    trail: &AuditTrail,
) -> Result<Vec<Vec<Safe<String>>>> {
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
) -> Result<HashMap<DocumentId, (Document, bool)>> {
    let ids: HashSet<DocumentId> = trail
        .events
        .iter()
        .filter_map(|event| event.document)
        .collect();

    let mut documents = HashMap::new();
    for id in ids {
        let mut found = match caller
            .repository
            .document_or_deleted(&caller.actor, case, id)
            .await
        {
            Ok(found) => found,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(error),
        };
        // The page shows no attributes, and they are nearly all of a large record.
        found.0.attributes.clear();
        documents.insert(id, found);
    }
    Ok(documents)
}

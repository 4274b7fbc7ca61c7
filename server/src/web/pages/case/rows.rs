//! One page of a case's documents or of its trash, with links to the pages on either side.

use casestore_core::{CaseId, Document, ErrorKind, ListRequest, Listing, Result};

use super::view::{PageBoundary, View};
use crate::{
    http::extract::Caller,
    web::render::link::{Link, Linked},
};

const PAGE_SIZE: usize = 50;

/// Which of a case's two listings is read.
#[derive(Clone, Copy)]
pub(super) enum RowSource {
    Documents,
    Trash,
}

impl RowSource {
    async fn list(self, caller: &Caller, case: &CaseId, request: &ListRequest) -> Result<Listing> {
        let Caller { actor, repository } = caller;
        match self {
            Self::Documents => repository.list(actor, case, request).await,
            Self::Trash => repository.list_trash(actor, case, request).await,
        }
    }

    fn link(self, case: &CaseId) -> Link {
        match self {
            Self::Documents => case.link(),
            Self::Trash => case.link().under("trash"),
        }
    }
}

pub(super) struct Rows {
    pub documents: Vec<Document>,
    pub previous: Option<Link>,
    pub next: Option<Link>,
    pub warnings: Vec<String>,
}

impl Rows {
    pub async fn read(
        caller: &Caller,
        case: &CaseId,
        source: RowSource,
        view: &View,
        mut boundary: PageBoundary,
    ) -> Result<Self> {
        let request = view.request(boundary, PAGE_SIZE);
        let listing = match source.list(caller, case, &request).await {
            // The document at the boundary has gone, so show the first page.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                boundary = PageBoundary::default();
                let request = view.request(boundary, PAGE_SIZE);
                source.list(caller, case, &request).await?
            }
            listing => listing?,
        };

        let mut documents = listing.documents()?;
        let mut has_previous = boundary.after.is_some();
        let mut has_next = listing.next.is_some();
        if boundary.before.is_some() {
            // The listing ran backwards, so what it has left lies before this page.
            documents.reverse();
            has_previous = listing.next.is_some();
            has_next = true;
        }

        let here = view.apply_to(source.link(case));
        let previous = match documents.first() {
            Some(first) if has_previous => Some(here.clone().with("before", first.id)),
            _ => None,
        };
        let next = match documents.last() {
            Some(last) if has_next => Some(here.with("after", last.id)),
            _ => None,
        };
        Ok(Self {
            documents,
            previous,
            next,
            warnings: listing.warnings,
        })
    }
}

//! The query parameters that choose among a case's documents.

use casestore_core::{DocumentId, ListRequest};
use serde::Deserialize;

use crate::web::{
    pages::query_syntax::{natural, quoted},
    render::link::Link,
};

/// Which of a case's documents are shown, and in what order. A document's page carries it along.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct View {
    /// The filter, as it was typed.
    pub q: String,
    pub folder: String,
    /// Empty shows the newest first.
    pub sort: String,
}

/// The document that a page of a listing starts after, or ends before. The first page has none.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct PageBoundary {
    pub after: Option<DocumentId>,
    pub before: Option<DocumentId>,
}

impl PageBoundary {
    pub fn after(id: DocumentId) -> Self {
        Self {
            after: Some(id),
            before: None,
        }
    }

    pub fn before(id: DocumentId) -> Self {
        Self {
            after: None,
            before: Some(id),
        }
    }
}

impl View {
    /// Adds the view's parameters to a link.
    pub fn apply_to(&self, link: Link) -> Link {
        link.with("folder", &self.folder)
            .with("q", &self.q)
            .with("sort", &self.sort)
    }

    pub fn in_folder(&self, folder: String) -> Self {
        Self {
            folder,
            ..self.clone()
        }
    }

    pub fn sorted_by(&self, sort: String) -> Self {
        Self {
            sort,
            ..self.clone()
        }
    }

    /// Asks for the documents beyond a boundary, the nearest first.
    pub fn request(&self, boundary: PageBoundary, limit: usize) -> ListRequest {
        // With no sort a listing gives the oldest first, and the page shows the newest first.
        let is_newest_first = self.sort.is_empty();
        let is_paging_back = boundary.before.is_some();

        let mut request = ListRequest::default();
        request.limit = limit;
        request.query = self.query();
        request.sort = natural(&self.sort);
        request.beyond = boundary.before.or(boundary.after);
        request.backwards = is_newest_first != is_paging_back;
        request
    }

    fn query(&self) -> String {
        if self.folder.is_empty() {
            return self.q.clone();
        }
        format!("folder:{} {}", quoted(&format!("{}/", self.folder)), self.q)
    }
}

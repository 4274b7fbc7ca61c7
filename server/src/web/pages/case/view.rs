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
    /// `grid` or `list`. Empty shows a grid if most are pictures.
    pub layout: String,
    /// Those of the page of the listing that is shown.
    after: Option<DocumentId>,
    before: Option<DocumentId>,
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
    /// Adds the view's parameters to a link, for its first page.
    pub fn apply_to(&self, link: Link) -> Link {
        link.with("folder", &self.folder)
            .with("q", &self.q)
            .with("sort", &self.sort)
            .with("layout", &self.layout)
    }

    /// The same, for the page that is shown.
    pub fn at_its_page(&self, link: Link) -> Link {
        self.apply_to(link)
            .with_some("after", self.after)
            .with_some("before", self.before)
    }

    /// The parameters that stay when another filter is typed.
    pub fn beside_filter(&self) -> [(&'static str, &str); 3] {
        [
            ("folder", &self.folder),
            ("sort", &self.sort),
            ("layout", &self.layout),
        ]
    }

    pub fn boundary(&self) -> PageBoundary {
        PageBoundary {
            after: self.after,
            before: self.before,
        }
    }

    pub fn is_filtered(&self) -> bool {
        !self.query().trim().is_empty()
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

    pub fn query(&self) -> String {
        if self.folder.is_empty() {
            return self.q.clone();
        }
        format!("folder:{} {}", quoted(&format!("{}/", self.folder)), self.q)
    }
}

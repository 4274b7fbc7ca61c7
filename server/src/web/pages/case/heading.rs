//! What stands above each of a case's pages.

use casestore_core::{Case, CaseId, ErrorKind, Result};

use crate::{
    http::extract::Caller,
    web::render::link::{Link, Linked},
};

pub(super) struct Heading {
    pub id: CaseId,
    /// `None` if it does not exist yet, or is hidden.
    pub case: Option<Case>,
    /// The name of the current tab. Empty if the page has none.
    pub tab: &'static str,
    /// What narrows the documents that are shown, and so those that are downloaded.
    pub filter: String,
}

impl Heading {
    pub fn new(case: Case, tab: &'static str) -> Self {
        Self {
            id: case.case.clone(),
            case: Some(case),
            tab,
            filter: String::new(),
        }
    }

    pub async fn read(caller: &Caller, id: CaseId, tab: &'static str) -> Result<Self> {
        match caller.repository.case(&caller.actor, &id).await {
            Ok(case) => Ok(Self::new(case, tab)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self {
                id,
                case: None,
                tab,
                filter: String::new(),
            }),
            Err(error) => Err(error),
        }
    }

    pub fn title(&self) -> Option<&str> {
        self.case.as_ref()?.title.as_deref()
    }

    pub fn tabs(&self) -> [(&'static str, Link); 4] {
        let under = |page| self.id.link().under(page);
        [
            ("Documents", self.id.link()),
            ("Details", under("details")),
            ("History", under("history")),
            ("Trash", under("trash")),
        ]
    }
}

//! A case's documents, and its trash.

use askama::Template;
use casestore_core::{
    Case, CaseId, CaseStatus, Document, DocumentId, ErrorKind, ListRequest, Result,
};
use serde::Deserialize;

use super::{
    link::{Link, attribute_field, quoted},
    page::{self, Frame},
    show::{self, Linked, ShowCount, ShowKind, ShowTime},
    survey::{Folder, Survey},
};
use crate::{
    api::CasePath,
    extract::{Caller, InPath, InQuery},
    problem::Answer,
};

const PAGE: usize = 50;

/// What stands above each of a case's pages.
pub(super) struct Heading {
    pub id: CaseId,
    /// `None` if it does not exist yet, or is hidden.
    pub case: Option<Case>,
    pub tab: &'static str,
}

impl Heading {
    pub async fn read(caller: &Caller, id: CaseId, tab: &'static str) -> Result<Self> {
        match caller.repository.case(&caller.actor, &id).await {
            Ok(case) => Ok(Self {
                id: case.case.clone(),
                case: Some(case),
                tab,
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self {
                id,
                case: None,
                tab,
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

/// Which of a case's documents are shown, and in what order. A document's page carries it along.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct View {
    pub q: String,
    pub folder: String,
    /// Empty shows the newest first.
    pub sort: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Place {
    pub after: Option<DocumentId>,
    pub before: Option<DocumentId>,
}

impl View {
    pub fn at(&self, link: Link) -> Link {
        link.with("folder", &self.folder)
            .with("q", &self.q)
            .with("sort", &self.sort)
    }

    fn query(&self) -> String {
        match self.folder.as_str() {
            "" => self.q.clone(),
            folder => format!(
                "(folder:{} OR folder:{}*) {}",
                quoted(folder),
                quoted(&format!("{folder}/")),
                self.q
            ),
        }
    }

    /// The documents beside a place, the nearest first.
    pub fn request(&self, place: Place, limit: usize) -> ListRequest {
        let mut request = ListRequest::default();
        (request.limit, request.query, request.sort) = (limit, self.query(), self.sort.clone());
        (request.beyond, request.backwards) = (
            place.before.or(place.after),
            self.sort.is_empty() != place.before.is_some(),
        );
        request
    }
}

struct Rows {
    documents: Vec<Document>,
    previous: Option<Link>,
    next: Option<Link>,
}

impl Rows {
    async fn read(
        caller: &Caller,
        heading: &Heading,
        view: &View,
        mut place: Place,
    ) -> Result<Self> {
        let Caller { actor, repository } = caller;
        let is_trash = heading.tab == "Trash";
        let list = async |place| match is_trash {
            true => {
                repository
                    .list_trash(actor, &heading.id, &view.request(place, PAGE))
                    .await
            }
            false => {
                repository
                    .list(actor, &heading.id, &view.request(place, PAGE))
                    .await
            }
        };
        let listing = match list(place).await {
            // The document that marked the place has gone.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                place = Place::default();
                list(place).await?
            }
            listing => listing?,
        };
        let mut documents = listing.documents()?;
        let mut more = (place.after.is_some(), listing.next.is_some());
        if place.before.is_some() {
            documents.reverse();
            more = (more.1, true);
        }
        let here = view.at(if is_trash {
            heading.id.link().under("trash")
        } else {
            heading.id.link()
        });
        let previous = documents
            .first()
            .filter(|_| more.0)
            .map(|first| here.clone().with("before", first.id));
        let next = documents
            .last()
            .filter(|_| more.1)
            .map(|last| here.with("after", last.id));
        Ok(Self {
            documents,
            previous,
            next,
        })
    }
}

#[derive(Template)]
#[template(path = "case.html")]
struct CasePage {
    frame: Frame,
    heading: Heading,
    view: View,
    survey: Survey,
    folders: Vec<Folder>,
    attributes: Vec<String>,
    rows: Rows,
}

struct Column {
    title: String,
    class: &'static str,
    order: &'static str,
    link: Link,
}

impl CasePage {
    fn columns(&self) -> Vec<Column> {
        let column = |title: &str, class, field: &str| {
            let up = field.to_owned();
            let down = if field == "created_at" {
                String::new()
            } else {
                format!("-{field}")
            };
            let order = if self.view.sort == up {
                "ascending"
            } else if self.view.sort == down {
                "descending"
            } else {
                "none"
            };
            let view = View {
                sort: if order == "ascending" { down } else { up },
                ..self.view.clone()
            };
            Column {
                title: show::heading(title),
                class,
                order,
                link: view.at(self.heading.id.link()),
            }
        };
        let attributes = self
            .attributes
            .iter()
            .map(|name| column(name, self.class_of(name), &attribute_field(name)));
        let size = (self.survey.bytes > 0).then(|| column("Size", "number wide", "size"));
        let last = size
            .into_iter()
            .chain([column("Created", "date", "created_at")]);
        [column("Name", "", "name")]
            .into_iter()
            .chain(attributes)
            .chain(last)
            .collect()
    }

    fn class_of(&self, attribute: &str) -> &'static str {
        let mut values = self
            .rows
            .documents
            .iter()
            .filter_map(|document| document.attributes.get(attribute))
            .peekable();
        let are_numbers = values.peek().is_some()
            && values.all(|value| matches!(value.scalars(), [only] if only.is_number()));
        if are_numbers { "number wide" } else { "wide" }
    }

    fn everywhere(&self) -> Link {
        View {
            folder: String::new(),
            ..self.view.clone()
        }
        .at(self.heading.id.link())
    }
}

pub(super) async fn documents(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(view): InQuery<View>,
    InQuery(place): InQuery<Place>,
) -> Answer {
    let heading = Heading::read(&caller, path.case, "Documents").await?;
    let survey = Survey::take(&caller, &heading.id).await?;
    let rows = Rows::read(&caller, &heading, &view, place).await?;
    let folders = survey.tree(&heading.id, &view);
    let attributes = survey.commonest_attributes();
    page::render(&CasePage {
        frame,
        heading,
        view,
        survey,
        folders,
        attributes,
        rows,
    })
}

#[derive(Template)]
#[template(path = "trash.html")]
struct TrashPage {
    frame: Frame,
    heading: Heading,
    rows: Rows,
}

pub(super) async fn trash(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(place): InQuery<Place>,
) -> Answer {
    let heading = Heading::read(&caller, path.case, "Trash").await?;
    let rows = Rows::read(&caller, &heading, &View::default(), place).await?;
    page::render(&TrashPage {
        frame,
        heading,
        rows,
    })
}

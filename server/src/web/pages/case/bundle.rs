//! Putting a bundle together.

use askama::Template;
use axum::{Extension, extract::State};
use casestore_core::{CaseId, Document, DocumentId, ErrorKind, Result};
use casestore_pages::{BundleItem, BundleRequest, RedactionBox};

use super::choices::{self, Choices};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::CasePath,
        problem::Answer,
    },
    state::App,
    web::{
        forms::{
            outcome,
            posted::{PostedForm, unknown_action},
            reshow::Reshow,
            values,
        },
        pages::document::seen,
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::{redirect, render},
            show::ShowKind,
        },
    },
};

#[derive(Template)]
#[template(path = "case/bundle.html")]
struct BundlePage {
    frame: Frame,
    case: CaseId,
    rows: Vec<(Document, Row)>,
    choices: Choices,
}

/// The inputs for one document.
struct Row {
    id: DocumentId,
    /// The one that the person saw, and drew any boxes on.
    version: Option<u64>,
    pages: String,
    bookmark: String,
    /// Each as `page:x,y,width,height`, with spaces between.
    boxes: String,
}

impl Row {
    fn new(id: &str) -> Result<Self> {
        Ok(Self {
            id: id.parse()?,
            version: None,
            pages: String::new(),
            bookmark: String::new(),
            boxes: String::new(),
        })
    }

    fn all_in(form: &PostedForm) -> Result<Vec<Self>> {
        let mut columns = ["version", "pages", "bookmark", "boxes"].map(|name| form.all(name));
        let mut rows = Vec::new();
        for id in form.all("id") {
            let [version, pages, bookmark, boxes] = columns
                .each_mut()
                .map(|column| column.next().unwrap_or_default());
            rows.push(Self {
                version: version.parse().ok(),
                pages: pages.to_owned(),
                bookmark: bookmark.to_owned(),
                boxes: boxes.to_owned(),
                ..Self::new(id)?
            });
        }
        Ok(rows)
    }

    fn into_item(self) -> Result<BundleItem> {
        let mut item = BundleItem::new(self.id);
        item.version = self.version;
        item.pages = Some(self.pages);
        item.bookmark = Some(self.bookmark).filter(|bookmark| !bookmark.is_empty());
        for written in self.boxes.split_whitespace() {
            let (page, area) = written.split_once(':').unwrap_or_default();
            let page = page.parse().map_err(|_| unknown_action())?;
            item.boxes
                .push(RedactionBox::new(page, values::area(area)?));
        }
        Ok(item)
    }

    fn pages_link(&self, document: &Document) -> Link {
        document
            .link()
            .under("pages")
            .with_some("version", self.version)
    }
}

/// Starts with the documents that the parameters `id` name.
pub(crate) async fn show(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(parameters): InQuery<Vec<(String, String)>>,
) -> Answer {
    let case = caller
        .repository
        .case(&caller.actor, &path.case)
        .await?
        .case;
    let mut wanted = Row::all_in(&frame.unsaved)?;
    if !frame.is_resending("bundle") {
        let ids = parameters.iter().filter(|(name, _)| name == "id");
        wanted = ids.map(|(_, id)| Row::new(id)).collect::<Result<_>>()?;
    } else if let Some(id) = frame.unsaved.non_empty("added") {
        wanted.push(Row::new(id)?);
    }

    let mut frame = frame;
    let mut rows = Vec::new();
    for mut row in wanted {
        match seen::document(&caller, &case, row.id).await {
            Ok(document) => {
                row.version.get_or_insert(document.version);
                rows.push((document, row));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                frame.warn(&format!("one document is left out: {error}"))
            }
            Err(error) => return Err(error.into()),
        }
    }
    let choices = choices::of_case(&caller, &case).await?;
    render(&BundlePage {
        frame,
        case,
        rows,
        choices,
    })
}

pub(crate) async fn act(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    // A document that has been chosen is added, and seen, before any bundle is made.
    if form.non_empty("added").or(form.non_empty("add")).is_some() {
        let response = redirect(&frame.here);
        return Ok(Reshow::new(frame.here, form, Vec::new()).attach_to(response));
    }
    let mut request = BundleRequest::default();
    request.name = form.get("name").to_owned();
    request.folder = form.non_empty("folder").map(str::to_owned);
    request.items = Row::all_in(&form)?
        .into_iter()
        .map(Row::into_item)
        .collect::<Result<_>>()?;
    request.redact = form.lines("redact");
    request.stamp = form.non_empty("stamp").map(str::to_owned);
    request.first_number = form.number("first_number")?;

    let bundle = app
        .pages()
        .bundle(&caller.actor, &path.case, &request)
        .await?;
    let message = "the bundle is stored. Look through it before you send it";
    Ok(outcome::succeeded_despite(
        &bundle.document.link(),
        message,
        &bundle.warnings,
    ))
}

//! One document: a preview beside its record and its versions.

use askama::Template;
use axum::extract::State;
use casestore_core::{
    Case, CaseId, Checkout, Document, DocumentId, DocumentNote, ErrorKind, Origin, Result,
    Retention, Share, UnreadPart, Version, limits,
};
use serde::Deserialize;

use super::{
    preview::{Pane, Preview},
    seen,
};
use crate::{
    api::pages::WhichFile,
    http::{
        extract::{Caller, InPath, InQuery},
        params::DocumentPath,
        problem::Answer,
    },
    state::App,
    web::{
        forms::{
            edits::{self, Input},
            groups,
        },
        pages::case::view::{PageBoundary, View},
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::{redirect, render},
            show::{self, ShowCount, ShowKind, ShowTime},
        },
    },
};

const VERSIONS_SHOWN: usize = 50;
const EXPIRIES: [(&str, &str); 4] = [
    ("1d", "1 day"),
    ("7d", "7 days"),
    ("30d", "30 days"),
    ("90d", "90 days"),
];

#[derive(Template)]
#[template(path = "document/page.html")]
struct DocumentPage {
    frame: Frame,
    document: Document,
    case: Case,
    view: View,
    showing: Showing,
    pane: Pane,
    /// What a search cannot find in it.
    unread: Vec<UnreadPart>,
    previous: Option<Link>,
    next: Option<Link>,
    /// The newest first.
    versions: Vec<Version>,
    notes: Vec<DocumentNote>,
    /// `None` unless it can be shared by whoever is looking.
    shares: Option<Vec<Share>>,
    /// Each with its document, if that can still be seen.
    sources: Vec<(Origin, Option<Document>)>,
    /// The retention rules that cover it.
    retention: Vec<Retention>,
    /// `None` once it has expired.
    checkout: Option<Checkout>,
    is_my_checkout: bool,
    /// The inputs for the name and the folder.
    fields: [Input; 2],
    /// The inputs for the attributes.
    inputs: Vec<Input>,
}

/// Where the preview starts.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Showing {
    page: String,
    /// A query whose words are marked.
    find: String,
    as_text: bool,
}

impl DocumentPage {
    fn may_remove(&self, note: &DocumentNote) -> bool {
        let is_author = self
            .frame
            .actor
            .as_ref()
            .is_some_and(|actor| actor.name == note.created_by);
        self.frame.is_admin() || (is_author && self.frame.may_write())
    }

    fn is_shown(&self, version: &u64) -> bool {
        self.pane.which.version == Some(*version) && self.pane.which.attachment.is_none()
    }

    fn version_link(&self, version: &u64) -> Link {
        self.view
            .at_its_page(self.document.link())
            .with("version", version)
    }

    /// Back to the list that was left, if that was this folder's.
    fn folder_link(&self, folder: &str) -> Link {
        let case = self.document.case.link();
        if self.view.folder.to_lowercase() == folder.to_lowercase() {
            return self.view.at_its_page(case);
        }
        case.with("folder", folder)
    }

    fn compare_link(&self) -> Link {
        Link::to("/compare").with("left", self.document.id)
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
    InQuery(which): InQuery<WhichFile>,
    InQuery(showing): InQuery<Showing>,
) -> Answer {
    let Caller { actor, repository } = &caller;
    let document = seen::document(&caller, &path.case, path.id).await?;
    let case = &document.case;
    let checkout = document
        .checkout
        .clone()
        .filter(|_| document.is_checked_out());
    let mut shares = None;
    if frame.may_write() && repository.allows_sharing() && document.content.is_some() {
        shares = Some(repository.shares(actor, case, path.id).await?);
    }
    let folder = document.folder.as_deref().unwrap_or_default();
    let input = |name, original| Input::new(name, original, edits::changed(&frame.unsaved, name));

    let mut pane = Pane::read(&app, &caller, &document, which, showing.as_text).await?;
    pane.mark(&app, actor, &showing.find).await?;

    let page = DocumentPage {
        case: repository.case(actor, case).await?,
        unread: repository.unread_parts(actor, case, path.id).await?,
        previous: neighbour(&caller, case, &view, PageBoundary::before(path.id)).await?,
        next: neighbour(&caller, case, &view, PageBoundary::after(path.id)).await?,
        versions: newest_versions(&caller, &path).await?,
        notes: repository.list_notes(actor, case, path.id).await?,
        sources: sources(&caller, &document).await?,
        retention: repository.retention(actor, case, path.id).await?,
        is_my_checkout: checkout
            .as_ref()
            .is_some_and(|checkout| checkout.by == actor.name),
        fields: [input("name", &document.name), input("folder", folder)],
        inputs: edits::attribute_inputs(&document.attributes, &frame.unsaved),
        frame,
        pane,
        document,
        view,
        showing,
        shares,
        checkout,
    };
    render(&page)
}

/// Redirects from a document's ID alone to its page.
pub(crate) async fn find(caller: Caller, InPath(id): InPath<DocumentId>) -> Answer {
    let document = caller.repository.document_by_id(&caller.actor, id).await?;
    Ok(redirect(&document.link()))
}

async fn sources(caller: &Caller, document: &Document) -> Result<Vec<(Origin, Option<Document>)>> {
    let mut sources = Vec::new();
    for origin in &document.sources {
        let source = match caller
            .repository
            .document_by_id(&caller.actor, origin.id)
            .await
        {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            source => Some(source?),
        };
        sources.push((origin.clone(), source));
    }
    Ok(sources)
}

/// A link to the document just beyond a boundary, in the view that the user came from.
async fn neighbour(
    caller: &Caller,
    case: &CaseId,
    view: &View,
    boundary: PageBoundary,
) -> Result<Option<Link>> {
    let Caller { actor, repository } = caller;
    let request = view.request(boundary, 1);
    let documents = repository.list(actor, case, &request).await?.documents()?;
    Ok(documents
        .first()
        .map(|other| view.at_its_page(other.link())))
}

/// Versions are listed oldest first, so this reads them all and keeps the last.
async fn newest_versions(caller: &Caller, path: &DocumentPath) -> Result<Vec<Version>> {
    let Caller { actor, repository } = caller;
    let mut versions = Vec::new();
    let mut cursor = None;
    loop {
        let page = repository
            .versions(
                actor,
                &path.case,
                path.id,
                limits::PAGE_ITEMS,
                cursor.as_deref(),
            )
            .await?;
        versions.extend(page.versions);
        versions.drain(..versions.len().saturating_sub(VERSIONS_SHOWN));

        cursor = page.next;
        if cursor.is_none() {
            versions.reverse();
            return Ok(versions);
        }
    }
}

//! One document: a preview beside its record and its versions.

use askama::Template;
use casestore_core::{
    CaseId, Checkout, Document, DocumentId, Result, Retention, UnreadPart, Version, limits,
};

use super::preview::Preview;
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::DocumentPath,
        problem::Answer,
    },
    web::{
        forms::{
            edits::{self, Input},
            posted::PostedForm,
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

#[derive(Template)]
#[template(path = "document.html")]
struct DocumentPage {
    frame: Frame,
    document: Document,
    view: View,
    preview: Preview,
    /// What a search cannot find in it.
    unread: Vec<UnreadPart>,
    previous: Option<Link>,
    next: Option<Link>,
    /// The newest first.
    versions: Vec<Version>,
    /// The retention rules that cover it.
    retention: Vec<Retention>,
    /// `None` once it has expired.
    checkout: Option<Checkout>,
    is_my_checkout: bool,
    /// The inputs for the name and the folder.
    fields: [Input; 2],
    /// The inputs for the attributes.
    inputs: Vec<Input>,
    is_editing: bool,
}

pub(crate) async fn show(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
) -> Answer {
    render_page(&caller, frame, &path, view, &PostedForm::default()).await
}

/// Redirects from a document's ID alone to its page.
pub(crate) async fn find(caller: Caller, InPath(id): InPath<DocumentId>) -> Answer {
    let document = caller.repository.document_by_id(&caller.actor, id).await?;
    Ok(redirect(&document.link()))
}

pub(super) async fn render_page(
    caller: &Caller,
    frame: Frame,
    path: &DocumentPath,
    view: View,
    unsaved: &PostedForm,
) -> Answer {
    let Caller { actor, repository } = caller;
    let document = repository.document(actor, &path.case, path.id).await?;
    let previous = neighbour(caller, &document.case, &view, PageBoundary::before(path.id)).await?;
    let next = neighbour(caller, &document.case, &view, PageBoundary::after(path.id)).await?;
    let versions = newest_versions(caller, path).await?;

    let retention = repository.retention(actor, &path.case, path.id).await?;
    let checkout = document
        .checkout
        .clone()
        .filter(|checkout| checkout.expires_at > repository.environment().now());
    let is_my_checkout = checkout
        .as_ref()
        .is_some_and(|checkout| checkout.by == actor.name);
    let preview = Preview::read(caller, &document).await?;
    let unread = repository.unread_parts(actor, &path.case, path.id).await?;

    let name = Input::new(
        "name",
        &document.name,
        edits::changed(unsaved, "name", "name_was"),
    );
    let folder = Input::new(
        "folder",
        document.folder.as_deref().unwrap_or_default(),
        edits::changed(unsaved, "folder", "folder_was"),
    );
    let inputs = edits::attribute_inputs(&document.attributes, unsaved);

    render(&DocumentPage {
        frame,
        document,
        view,
        preview,
        unread,
        previous,
        next,
        versions,
        retention,
        checkout,
        is_my_checkout,
        fields: [name, folder],
        inputs,
        is_editing: unsaved.action() == "edit",
    })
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
    Ok(documents.first().map(|other| view.apply_to(other.link())))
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

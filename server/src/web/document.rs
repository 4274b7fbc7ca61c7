//! One document: a preview beside its record, and what can be done to it.

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, HeaderValue, Method, header},
    response::IntoResponse,
};
use casestore_core::{
    Checkout, Document, DocumentId, DocumentPatch, Error, ErrorKind, Result, Target, TextStatus,
    Version, limits,
};

use super::{
    case::{Place, View},
    edits::{self, Input},
    link::Link,
    page::{self, Frame, Notice},
    session::Posted,
    show::{self, Linked, ShowCount, ShowKind, ShowTime},
};
use crate::{
    App,
    api::DocumentPath,
    extract::{Caller, InPath, InQuery},
    problem::{Answer, Problem},
    transfer,
};

const PDF: &str = "application/pdf";
/// What browsers can draw. Nothing in an SVG runs when it is drawn as an image.
const IMAGES: [&str; 7] = [
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "image/avif",
    "image/bmp",
    "image/svg+xml",
];
const TEXT_SHOWN_BYTES: usize = 200_000;
const VERSIONS_SHOWN: usize = 50;

enum Preview {
    Pdf,
    Image,
    Text { text: String, is_cut: bool },
    Nothing { why: String, is_pending: bool },
}

#[derive(Template)]
#[template(path = "document.html")]
struct DocumentPage {
    frame: Frame,
    document: Document,
    view: View,
    preview: Preview,
    previous: Option<Link>,
    next: Option<Link>,
    /// The newest first.
    versions: Vec<Version>,
    checkout: Option<Checkout>,
    is_mine: bool,
    fields: [Input; 2],
    inputs: Vec<Input>,
    is_editing: bool,
}

async fn preview_of(Caller { actor, repository }: &Caller, document: &Document) -> Result<Preview> {
    let nothing = |why: &str| Preview::Nothing {
        why: page::sentence(why),
        is_pending: false,
    };
    match document
        .content
        .as_ref()
        .map(|content| content.media_type.as_str())
    {
        None => return Ok(nothing("this is a record with no file")),
        Some(PDF) => return Ok(Preview::Pdf),
        Some(media_type) if IMAGES.contains(&media_type) => return Ok(Preview::Image),
        Some(_) => {}
    }
    let mut found = repository.text(actor, &document.case, document.id).await?;
    let is_cut = found.text.len() > TEXT_SHOWN_BYTES || found.status == TextStatus::Truncated;
    found
        .text
        .truncate(found.text.floor_char_boundary(TEXT_SHOWN_BYTES));
    Ok(match found.status {
        _ if !found.text.is_empty() => Preview::Text {
            text: found.text,
            is_cut,
        },
        TextStatus::Pending => Preview::Nothing {
            why: "Its text is being read.".to_owned(),
            is_pending: true,
        },
        _ => nothing(found.reason.as_deref().unwrap_or("the file holds no text")),
    })
}

pub(super) async fn show(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
) -> Answer {
    render(&caller, frame, &path, view, &Posted::default()).await
}

async fn render(
    caller: &Caller,
    frame: Frame,
    path: &DocumentPath,
    view: View,
    unsaved: &Posted,
) -> Answer {
    let Caller { actor, repository } = caller;
    let document = repository.document(actor, &path.case, path.id).await?;
    let beside = async |place| {
        let listing = repository
            .list(actor, &document.case, &view.request(place, 1))
            .await?;
        Ok::<_, Error>(
            listing
                .documents()?
                .first()
                .map(|other| view.at(other.link())),
        )
    };
    let previous = beside(Place {
        before: Some(path.id),
        after: None,
    })
    .await?;
    let next = beside(Place {
        before: None,
        after: Some(path.id),
    })
    .await?;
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
            break;
        }
    }
    versions.reverse();
    let checkout = document
        .checkout
        .clone()
        .filter(|checkout| checkout.expires_at > repository.environment().now());
    page::render(&DocumentPage {
        preview: preview_of(caller, &document).await?,
        is_mine: checkout
            .as_ref()
            .is_some_and(|checkout| checkout.by == actor.name),
        fields: [
            Input::new(
                "name",
                &document.name,
                edits::changed(unsaved, "name", "name_was"),
            ),
            Input::new(
                "folder",
                document.folder.as_deref().unwrap_or_default(),
                edits::changed(unsaved, "folder", "folder_was"),
            ),
        ],
        inputs: edits::attribute_inputs(&document.attributes, unsaved),
        is_editing: unsaved.get("action") == "edit",
        frame,
        document,
        view,
        previous,
        next,
        versions,
        checkout,
    })
}

pub(super) async fn find(caller: Caller, InPath(id): InPath<DocumentId>) -> Answer {
    Ok(page::redirect(
        &caller
            .repository
            .document_by_id(&caller.actor, id)
            .await?
            .link(),
    ))
}

/// Browsers do not show a PDF in a sandbox, so this one type is sent without. It cannot be taken for
/// a page, since sniffing is off.
pub(super) async fn preview(
    State(app): State<App>,
    caller: Caller,
    InPath(path): InPath<DocumentPath>,
    method: Method,
    headers: HeaderMap,
) -> Answer {
    let download = caller
        .repository
        .download(&caller.actor, &path.case, path.id, None)
        .await?;
    let mut response = transfer::send(&app, &caller, &download, &method, &headers).await?;
    if download.content.media_type == PDF
        && let Ok(inline) = transfer::disposition("inline", &download.document.name).try_into()
    {
        let policy = HeaderValue::from_static("script-src 'none'; frame-ancestors 'self'");
        response
            .headers_mut()
            .insert(header::CONTENT_DISPOSITION, inline);
        response
            .headers_mut()
            .insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    Ok(response)
}

pub(super) async fn act(
    caller: Caller,
    mut frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
    Extension(posted): Extension<Posted>,
) -> Answer {
    let back = match posted.get("action") {
        "restore" | "purge" => path.case.link().under("trash"),
        _ => view.at(Link::document(&path.case, path.id)),
    };
    match perform(&caller, &path, &view, &posted, back.clone()).await {
        Err(error)
            if posted.get("action") == "edit"
                && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) =>
        {
            let other = caller
                .repository
                .document(&caller.actor, &path.case, path.id)
                .await?
                .modified_by;
            frame.notice = Some(Notice::error(&match error.kind() {
                ErrorKind::Stale => format!(
                    "this document was changed by {other} while you were editing, so nothing was saved. \
                     The form now shows their version with your changes on top: check it, and save again"
                ),
                _ => error.to_string(),
            }));
            Ok((
                Problem::from(error).status(),
                render(&caller, frame, &path, view, &posted).await?,
            )
                .into_response())
        }
        outcome => page::conclude(&back, outcome),
    }
}

async fn perform(
    Caller { actor, repository }: &Caller,
    path: &DocumentPath,
    view: &View,
    posted: &Posted,
    mut to: Link,
) -> Result<(Link, String)> {
    let target = Target::new(&path.case, path.id).at_revision(posted.revision());
    let mut patch = DocumentPatch::default();
    let done = match posted.get("action") {
        "edit" => {
            let current = repository.document(actor, &path.case, path.id).await?;
            patch.name = edits::changed(posted, "name", "name_was").map(str::to_owned);
            patch.folder = edits::changed(posted, "folder", "folder_was")
                .map(|folder| Some(folder.to_owned()));
            patch.attributes = Some(Some(edits::attribute_edits(posted, &current.attributes)?));
            repository
                .edit(actor, target, &patch)
                .await
                .map(|_| "saved")
        }
        "access" => {
            patch.groups = Some(Some(posted.lines("groups")));
            repository
                .edit(actor, target, &patch)
                .await
                .map(|_| "saved")
        }
        "check-out" => repository
            .check_out(actor, target, None)
            .await
            .map(|_| "the document is checked out to you"),
        "cancel-checkout" => repository
            .cancel_checkout(actor, target)
            .await
            .map(|_| "the check-out is cancelled"),
        "revert" => {
            let version = posted
                .get("version")
                .parse()
                .map_err(|_| posted.unknown())?;
            repository
                .revert(actor, target, version, None)
                .await
                .map(|_| "that version is now the newest")
        }
        "hold" => repository
            .hold_document(actor, target, posted.get("reason"))
            .await
            .map(|_| "the hold is in place"),
        "release" => repository
            .release_document_hold(actor, target, posted.get("hold"))
            .await
            .map(|_| "the hold is released"),
        "move" => {
            let moved = repository
                .move_document(actor, target, &posted.get("case").parse()?)
                .await?;
            return Ok((moved.link(), format!("moved to {}", moved.case)));
        }
        "trash" => {
            to = view.at(path.case.link());
            repository
                .delete(actor, target)
                .await
                .map(|_| "moved to the trash, where it can be restored")
        }
        "restore" => repository.restore(actor, target).await.map(|_| "restored"),
        "purge" => repository
            .purge(actor, target)
            .await
            .map(|()| "erased for good"),
        _ => Err(posted.unknown()),
    };
    Ok((to, done?.to_owned()))
}

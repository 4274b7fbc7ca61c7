//! What the forms on a document's page, and in the trash, can do to it.

use axum::{Extension, response::IntoResponse};
use casestore_core::{Document, DocumentPatch, ErrorKind, Result, Target};

use super::page::render_page;
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::DocumentPath,
        problem::{Answer, Problem},
    },
    web::{
        forms::{
            edits, outcome,
            posted::{PostedForm, unknown_action},
        },
        pages::{case::view::View, confirm},
        render::{
            frame::Frame,
            link::{Link, Linked},
            notice::Notice,
        },
    },
};

/// An action that succeeded.
struct Done {
    message: String,
    /// Set if the document has left the page that the form was on.
    next_page: Option<Link>,
}

pub(crate) async fn act(
    caller: Caller,
    mut frame: Frame,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    let back = if matches!(form.action(), "restore" | "purge") {
        path.case.link().under("trash")
    } else {
        view.apply_to(Link::document(&path.case, path.id))
    };
    if form.action() == "move"
        && !confirm::is_confirmed(&form)
        && let Ok(to) = form.get("case").parse()
    {
        match confirm::about_move(&caller, &[path.id], &to).await {
            Ok(Some(question)) => return confirm::ask(frame, question, &form, &back),
            Ok(None) => {}
            Err(error) => return outcome::failed(&back, error),
        }
    }
    let error = match perform(&caller, &path, &view, &form).await {
        Ok(done) => {
            let to = done.next_page.unwrap_or(back);
            return Ok(outcome::succeeded(&to, &done.message));
        }
        Err(error) => error,
    };
    let is_inaccessible = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden);
    if form.action() != "edit" || is_inaccessible {
        return outcome::failed(&back, error);
    }

    // A redirect would lose what was typed, so a refused edit shows the form again.
    let Caller { actor, repository } = &caller;
    let current = repository.document(actor, &path.case, path.id).await?;
    let message = match error.kind() {
        ErrorKind::Stale => format!(
            "this document was changed by {} while you were editing, so nothing was saved. \
             The form now shows their version with your changes on top: check it, and save again",
            current.modified_by
        ),
        _ => error.to_string(),
    };
    frame.notice = Some(Notice::error(&message));
    let status = Problem::from(error).status();
    let page = render_page(&caller, frame, &path, view, &form).await?;
    Ok((status, page).into_response())
}

async fn perform(
    caller: &Caller,
    path: &DocumentPath,
    view: &View,
    form: &PostedForm,
) -> Result<Done> {
    let Caller { actor, repository } = caller;
    let target = Target::new(&path.case, path.id).at_revision(form.revision());
    let mut next_page = None;

    let message = match form.action() {
        "edit" => {
            let current = repository.document(actor, &path.case, path.id).await?;
            let patch = edit_patch(form, &current)?;
            repository.edit(actor, target, &patch).await?;
            "saved"
        }
        "access" => {
            let mut patch = DocumentPatch::default();
            patch.groups = Some(Some(form.lines("groups")));
            repository.edit(actor, target, &patch).await?;
            "saved"
        }
        "check-out" => {
            repository.check_out(actor, target, None).await?;
            "the document is checked out to you"
        }
        "cancel-checkout" => {
            repository.cancel_checkout(actor, target).await?;
            "the check-out is cancelled"
        }
        "revert" => {
            let version = form.get("version").parse().map_err(|_| unknown_action())?;
            repository.revert(actor, target, version, None).await?;
            "that version is now the newest"
        }
        "hold" => {
            repository
                .place_document_hold(actor, target, &form.hold())
                .await?;
            "the hold is in place"
        }
        "release" => {
            let hold = form.get("hold");
            repository
                .release_document_hold(actor, target, hold)
                .await?;
            "the hold is released"
        }
        "move" => {
            let case = form.get("case").parse()?;
            let moved = match form.non_empty("refile") {
                Some(_) => repository.refile_document(actor, target, &case).await?,
                None => repository.move_document(actor, target, &case).await?,
            };
            return Ok(Done {
                message: format!("moved to {}", moved.case),
                next_page: Some(moved.link()),
            });
        }
        "trash" => {
            repository.delete(actor, target).await?;
            next_page = Some(view.apply_to(path.case.link()));
            "moved to the trash, where it can be restored"
        }
        "restore" => {
            repository.restore(actor, target).await?;
            "restored"
        }
        "purge" => {
            repository.purge(actor, target).await?;
            "erased for good"
        }
        _ => return Err(unknown_action()),
    };
    Ok(Done {
        message: message.to_owned(),
        next_page,
    })
}

fn edit_patch(form: &PostedForm, current: &Document) -> Result<DocumentPatch> {
    let mut patch = DocumentPatch::default();
    if let Some(name) = edits::changed(form, "name", "name_was") {
        patch.name = Some(name.to_owned());
    }
    if let Some(folder) = edits::changed(form, "folder", "folder_was") {
        patch.folder = Some(Some(folder.to_owned()));
    }
    patch.attributes = Some(Some(edits::attribute_edits(form, &current.attributes)?));
    Ok(patch)
}

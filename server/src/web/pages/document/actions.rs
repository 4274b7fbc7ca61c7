//! What the forms on a document's page, and in the trash, can do to it.

use axum::{Extension, extract::State, http::HeaderMap, response::Response};
use casestore_core::{DocumentPatch, NewNote, NewShare, Result, Target};

use super::seen;
use crate::{
    api::pages::WhichFile,
    files::links,
    http::{
        extract::{Caller, InPath, InQuery},
        params::DocumentPath,
        problem::Answer,
    },
    state::App,
    web::{
        forms::{
            edits, outcome,
            posted::{PostedForm, unknown_action},
            values,
        },
        pages::{case::view::View, confirm},
        render::{
            frame::Frame,
            link::{Link, Linked},
            notice::Notice,
        },
    },
};

/// One form, with all that its action may need.
struct Submission<'a> {
    app: &'a App,
    caller: &'a Caller,
    form: &'a PostedForm,
    headers: &'a HeaderMap,
    /// At the revision that the page showed.
    target: Target<'a>,
    view: &'a View,
    /// The page that the form was on.
    here: &'a Link,
}

pub(crate) async fn act(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    headers: HeaderMap,
    InPath(path): InPath<DocumentPath>,
    InQuery(view): InQuery<View>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    if form.action() == "move"
        && !confirm::is_confirmed(&form)
        && let Some(question) =
            confirm::about_move(&caller, &[path.id], &form.get("case").parse()?).await?
    {
        return confirm::ask(frame, question, &form);
    }
    let submission = Submission {
        app: &app,
        caller: &caller,
        form: &form,
        headers: &headers,
        target: Target::new(&path.case, path.id).at_revision(form.revision()),
        view: &view,
        here: &frame.here,
    };
    let result = submission.perform().await;
    Ok(seen::explained(&caller, &path.case, path.id, result).await?)
}

impl Submission<'_> {
    async fn perform(&self) -> Result<Response> {
        let Caller { actor, repository } = self.caller;
        let Self { form, target, .. } = *self;
        let message = match form.action() {
            "edit" => return self.edit().await,
            "move" => return self.move_to_case().await,
            "note" => return self.add_note().await,
            "share" => return self.share().await,
            "file-attachment" => return self.file_attachment().await,
            "trash" => {
                repository.delete(actor, target).await?;
                let listing = self.view.at_its_page(target.case.link());
                return Ok(outcome::succeeded(
                    &listing,
                    "moved to the trash, where it can be restored",
                ));
            }
            "restore" => {
                repository.restore(actor, target).await?;
                return Ok(outcome::succeeded(
                    &target.case.link().under("trash"),
                    "restored",
                ));
            }
            "purge" => {
                repository.purge(actor, target).await?;
                return Ok(outcome::succeeded(
                    &target.case.link().under("trash"),
                    "erased for good",
                ));
            }
            "access" => {
                let mut patch = DocumentPatch::default();
                patch.groups = Some(Some(form.groups()));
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
                let version = form.number("version")?.ok_or_else(unknown_action)?;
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
                repository
                    .release_document_hold(actor, target, form.get("hold"))
                    .await?;
                "the hold is released"
            }
            "remove-note" => {
                repository
                    .remove_note(actor, target, form.get("note"))
                    .await?;
                "the note is removed"
            }
            "revoke-share" => {
                // Stopping a link is right whatever else has changed.
                repository
                    .revoke_share(actor, target.at_revision(None), form.get("share"))
                    .await?;
                "the link is revoked"
            }
            _ => return Err(unknown_action()),
        };
        Ok(outcome::succeeded(self.here, message))
    }

    async fn edit(&self) -> Result<Response> {
        let Caller { actor, repository } = self.caller;
        let current = repository
            .document(actor, self.target.case, self.target.id)
            .await?;
        let mut patch = DocumentPatch::default();
        patch.name = edits::changed(self.form, "name").map(str::to_owned);
        patch.folder = edits::changed(self.form, "folder").map(|folder| Some(folder.to_owned()));
        let attributes = edits::attribute_edits(self.form, &current.attributes)?;
        let hints = edits::hints(&attributes);
        patch.attributes = Some(Some(attributes));
        repository.edit(actor, self.target, &patch).await?;
        Ok(outcome::succeeded_despite(self.here, "saved", &hints))
    }

    async fn move_to_case(&self) -> Result<Response> {
        let Caller { actor, repository } = self.caller;
        let case = self.form.get("case").parse()?;
        let moved = match self.form.non_empty("refile") {
            Some(_) => {
                repository
                    .refile_document(actor, self.target, &case)
                    .await?
            }
            None => repository.move_document(actor, self.target, &case).await?,
        };
        Ok(outcome::succeeded(
            &moved.link(),
            &format!("moved to {}", moved.case),
        ))
    }

    async fn add_note(&self) -> Result<Response> {
        let mut new = NewNote::default();
        new.text = self.form.get("text").to_owned();
        new.version = self.form.number("version")?;
        new.page = self.form.number("page")?;
        new.area = self.form.non_empty("area").map(values::area).transpose()?;
        let note = self
            .app
            .pages()
            .add_note(&self.caller.actor, self.target, &new)
            .await?;
        let here = self
            .here
            .clone()
            .without("page")
            .with_some("page", note.page);
        Ok(outcome::succeeded(&here, "the note is saved"))
    }

    async fn share(&self) -> Result<Response> {
        let mut new = NewShare::default();
        new.expires = self.form.non_empty("expires").map(str::to_owned);
        new.version = self.form.number("version")?;
        new.comment = self.form.non_empty("recipient").map(str::to_owned);
        let (share, token) = self
            .caller
            .repository
            .share(&self.caller.actor, self.target, &new)
            .await?;
        let text = format!(
            "anyone who has this link can download the file until {:.0}. It is shown only this once, so copy it now",
            share.expires_at
        );
        let url = links::share_url(self.app, Some(self.headers), &token);
        Ok(outcome::succeeded_with(
            self.here,
            vec![Notice::with_secret(&text, url)],
        ))
    }

    async fn file_attachment(&self) -> Result<Response> {
        let which = WhichFile {
            version: self.form.number("version")?,
            attachment: Some(self.form.number("attachment")?.ok_or_else(unknown_action)?),
        };
        let source = which
            .source(self.app, self.caller, self.target.case, self.target.id)
            .await?;
        let stored = self
            .app
            .pages()
            .file_attachment(&self.caller.actor, &source)
            .await?;
        let message = match stored.is_new {
            true => "the attachment is filed as this document",
            false => "the attachment had already been filed as this document",
        };
        Ok(outcome::succeeded(&stored.document.link(), message))
    }
}

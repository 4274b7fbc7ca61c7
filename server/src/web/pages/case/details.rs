//! A case's own record: its title and attributes, holds, access and retention.

use std::collections::BTreeMap;

use askama::Template;
use axum::{Extension, response::IntoResponse};
use casestore_core::{Case, CaseId, CasePatch, CaseStatus, Error, ErrorKind, Result};
use serde_json::json;

use super::heading::Heading;
use crate::{
    http::{
        extract::{Caller, InPath},
        params::CasePath,
        problem::{Answer, Problem},
    },
    web::{
        forms::{
            edits::{self, Input},
            outcome,
            posted::{PostedForm, unknown_action},
        },
        render::{
            frame::Frame,
            link::Linked,
            notice::Notice,
            response::render,
            show::{self, ShowCount, ShowTime},
        },
    },
};

#[derive(Template)]
#[template(path = "case/details.html")]
struct DetailsPage {
    frame: Frame,
    heading: Heading,
    case: Case,
    title: Input,
    inputs: Vec<Input>,
    is_editing: bool,
}

pub(crate) async fn show(caller: Caller, frame: Frame, InPath(path): InPath<CasePath>) -> Answer {
    render_page(&caller, frame, &path.case, &PostedForm::default()).await
}

async fn render_page(caller: &Caller, frame: Frame, id: &CaseId, unsaved: &PostedForm) -> Answer {
    let case = caller.repository.case(&caller.actor, id).await?;
    let heading = Heading::new(case.clone(), "Details");
    let title = Input::new(
        "title",
        case.title.as_deref().unwrap_or_default(),
        edits::changed(unsaved, "title", "title_was"),
    );
    let inputs = edits::attribute_inputs(&case.attributes, unsaved);
    render(&DetailsPage {
        frame,
        heading,
        case,
        title,
        inputs,
        is_editing: unsaved.action() == "edit",
    })
}

pub(crate) async fn act(
    caller: Caller,
    mut frame: Frame,
    InPath(path): InPath<CasePath>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    let here = path.case.link().under("details");
    let error = match perform(&caller, &path.case, &form).await {
        result if form.action() == "create" => {
            return outcome::return_to(&path.case.link(), result);
        }
        Err(error) if form.action() == "edit" => error,
        result => return outcome::return_to(&here, result),
    };

    // A redirect would lose what was typed, so a refused edit shows the form again.
    let message = match error.kind() {
        ErrorKind::Stale => String::from(
            "someone changed this case while you were editing, so nothing was saved. \
             The form now shows their version with your changes on top: check it, and save again",
        ),
        ErrorKind::Invalid | ErrorKind::TooLarge => error.to_string(),
        _ => return outcome::failed(&here, error),
    };
    frame.notice = Some(Notice::error(&message));
    let status = Problem::from(error).status();
    let page = render_page(&caller, frame, &path.case, &form).await?;
    Ok((status, page).into_response())
}

async fn create(caller: &Caller, case: &CaseId, form: &PostedForm) -> Result<&'static str> {
    let Caller { actor, repository } = caller;
    let mut patch = CasePatch::default();
    patch.title = Some(form.non_empty("title").map(str::to_owned));
    patch.groups = Some(Some(form.groups()));
    let error = match repository.edit_case(actor, case, Some(0), &patch).await {
        Ok(_) => return Ok("the case is created"),
        Err(error) => error,
    };
    match error.kind() {
        // The form was sent twice, or someone else was quicker.
        ErrorKind::Stale => {
            let found = repository.case(actor, case).await?;
            let mut groups = form.groups();
            groups.sort();
            if found.groups == groups && found.title.as_deref() == form.non_empty("title") {
                return Ok("the case is created");
            }
            Err(Error::conflict(
                "someone has just created this case; check its details before you add documents",
            ))
        }
        ErrorKind::NotFound => Err(Error::not_found(
            "you cannot use this ID; choose another, or ask an admin",
        )),
        _ => Err(error),
    }
}

/// Does what the form asks, and returns the notice to show.
async fn perform(caller: &Caller, case: &CaseId, form: &PostedForm) -> Result<&'static str> {
    let Caller { actor, repository } = caller;
    let mut patch = CasePatch::default();
    match form.action() {
        "create" => return create(caller, case, form).await,
        "hold" => {
            repository
                .place_case_hold(actor, case, &form.hold())
                .await?;
            return Ok("the hold is in place");
        }
        "release" => {
            let hold = form.get("hold");
            repository.release_case_hold(actor, case, hold).await?;
            return Ok("the hold is released");
        }
        "edit" => {
            if let Some(title) = edits::changed(form, "title", "title_was") {
                patch.title = Some(Some(title.to_owned()));
            }
            let current = repository.case(actor, case).await?;
            patch.attributes = Some(Some(edits::attribute_edits(form, &current.attributes)?));
        }
        "close" => patch.status = Some(CaseStatus::Closed),
        "reopen" => patch.status = Some(CaseStatus::Open),
        "access" => patch.groups = Some(Some(form.lines("groups"))),
        "retain" => patch = retention_patch(form)?,
        _ => return Err(unknown_action()),
    }

    let revision = form.revision();
    repository.edit_case(actor, case, revision, &patch).await?;
    Ok("saved")
}

/// Goes through JSON, so that the form accepts the same dates and periods as the API.
fn retention_patch(form: &PostedForm) -> Result<CasePatch> {
    let mut fields = BTreeMap::new();
    for name in ["retain_until", "retain_after_close"] {
        if let Some(value) = form.non_empty(name) {
            fields.insert(name, value);
        }
    }
    serde_json::from_value(json!(fields))
        .map_err(|cause| Error::invalid("the retention cannot be used").caused_by(&cause))
}

//! A case's own record: its title and attributes, holds, access and retention.

use askama::Template;
use axum::{Extension, response::Response};
use casestore_core::{
    Case, CaseId, CasePatch, CaseStatus, Error, ErrorKind, Result, written::dates,
};
use jiff::{Timestamp, tz::TimeZone};

use super::heading::Heading;
use crate::{
    http::{
        extract::{Caller, InPath},
        params::CasePath,
        problem::Answer,
    },
    web::{
        forms::{
            edits::{self, Input},
            groups, outcome,
            posted::{PostedForm, unknown_action},
        },
        render::{
            frame::Frame,
            link::Linked,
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
}

pub(crate) async fn show(caller: Caller, frame: Frame, InPath(path): InPath<CasePath>) -> Answer {
    let case = caller.repository.case(&caller.actor, &path.case).await?;
    let title = case.title.as_deref().unwrap_or_default();
    render(&DetailsPage {
        heading: Heading::new(case.clone(), "Details"),
        title: Input::new("title", title, edits::changed(&frame.unsaved, "title")),
        inputs: edits::attribute_inputs(&case.attributes, &frame.unsaved),
        frame,
        case,
    })
}

pub(crate) async fn act(
    caller: Caller,
    InPath(path): InPath<CasePath>,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    if form.action() == "create" {
        return Ok(outcome::succeeded(
            &path.case.link(),
            create(&caller, &path.case, &form).await?,
        ));
    }
    match perform(&caller, &path.case, &form).await {
        Err(error) if error.kind() == ErrorKind::Stale => Err(changed_meanwhile().into()),
        result => Ok(result?),
    }
}

fn changed_meanwhile() -> Error {
    Error::new(
        ErrorKind::Stale,
        "someone changed this case while you had this page open, so nothing was done. \
         The page now shows it as it is, with what you entered: check it, and try again",
    )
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

async fn perform(caller: &Caller, case: &CaseId, form: &PostedForm) -> Result<Response> {
    let Caller { actor, repository } = caller;
    let here = case.link().under("details");
    let current = repository.case(actor, case).await?;
    if form.revision().is_some_and(|seen| seen != current.revision) {
        return Err(changed_meanwhile());
    }

    let mut patch = CasePatch::default();
    let mut hints = Vec::new();
    match form.action() {
        "hold" => {
            repository
                .place_case_hold(actor, case, &form.hold())
                .await?;
            return Ok(outcome::succeeded(&here, "the hold is in place"));
        }
        "release" => {
            repository
                .release_case_hold(actor, case, form.get("hold"))
                .await?;
            return Ok(outcome::succeeded(&here, "the hold is released"));
        }
        "edit" => {
            patch.title = edits::changed(form, "title").map(|title| Some(title.to_owned()));
            let attributes = edits::attribute_edits(form, &current.attributes)?;
            hints = edits::hints(&attributes);
            patch.attributes = Some(Some(attributes));
        }
        "close" => patch.status = Some(CaseStatus::Closed),
        "reopen" => patch.status = Some(CaseStatus::Open),
        "access" => patch.groups = Some(Some(form.groups())),
        "retain" => patch = retention_patch(form, repository.environment().now())?,
        _ => return Err(unknown_action()),
    }
    repository
        .edit_case(actor, case, form.revision(), &patch)
        .await?;
    Ok(outcome::succeeded_despite(&here, "saved", &hints))
}

fn retention_patch(form: &PostedForm, now: Timestamp) -> Result<CasePatch> {
    let mut patch = CasePatch::default();
    patch.retain_after_close = form
        .non_empty("retain_after_close")
        .map(|period| Some(period.to_owned()));
    if let Some(day) = form.non_empty("retain_until") {
        let [day_first, month_first] = dates::readings(day);
        let end = day_first
            .filter(|_| day_first == month_first)
            .map(|date| date.end(&TimeZone::UTC));
        let end = end.filter(|end| *end > now).ok_or_else(|| {
            Error::invalid(format!("{day} is not a day in the future, so it would keep nothing; write the last day to keep, like 2031-12-31"))
        })?;
        patch.retain_until = Some(Some(end));
    } else if patch.retain_after_close.is_none() {
        return Err(Error::invalid(
            "the form is empty; give a day, or a period after the case closes",
        ));
    }
    Ok(patch)
}

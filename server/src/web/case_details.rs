//! A case's own record: its title and attributes, holds, access and retention.

use askama::Template;
use axum::{Extension, response::IntoResponse};
use casestore_core::{Case, CaseId, CasePatch, CaseStatus, Error, ErrorKind, Result};
use serde_json::json;

use super::{
    case::Heading,
    edits::{self, Input},
    page::{self, Frame, Notice},
    session::Posted,
    show::{self, Linked, ShowCount, ShowTime},
};
use crate::{
    api::CasePath,
    extract::{Caller, InPath},
    problem::{Answer, Problem},
};

#[derive(Template)]
#[template(path = "case_details.html")]
struct DetailsPage {
    frame: Frame,
    heading: Heading,
    case: Case,
    title: Input,
    inputs: Vec<Input>,
    is_editing: bool,
}

pub(super) async fn show(caller: Caller, frame: Frame, InPath(path): InPath<CasePath>) -> Answer {
    render(&caller, frame, &path.case, &Posted::default()).await
}

async fn render(caller: &Caller, frame: Frame, id: &CaseId, unsaved: &Posted) -> Answer {
    let case = caller.repository.case(&caller.actor, id).await?;
    let heading = Heading {
        id: case.case.clone(),
        case: Some(case.clone()),
        tab: "Details",
    };
    let title = Input::new(
        "title",
        case.title.as_deref().unwrap_or_default(),
        edits::changed(unsaved, "title", "title_was"),
    );
    let inputs = edits::attribute_inputs(&case.attributes, unsaved);
    page::render(&DetailsPage {
        frame,
        heading,
        case,
        title,
        inputs,
        is_editing: unsaved.get("action") == "edit",
    })
}

pub(super) async fn act(
    caller: Caller,
    mut frame: Frame,
    InPath(path): InPath<CasePath>,
    Extension(posted): Extension<Posted>,
) -> Answer {
    let here = path.case.link().under("details");
    match perform(&caller, &path.case, &posted).await {
        Err(error)
            if posted.get("action") == "edit"
                && matches!(
                    error.kind(),
                    ErrorKind::Stale | ErrorKind::Invalid | ErrorKind::TooLarge
                ) =>
        {
            frame.notice = Some(Notice::error(&match error.kind() {
                ErrorKind::Stale => "someone changed this case while you were editing, so nothing was saved. \
                    The form now shows their version with your changes on top: check it, and save again"
                    .to_owned(),
                _ => error.to_string(),
            }));
            Ok((
                Problem::from(error).status(),
                render(&caller, frame, &path.case, &posted).await?,
            )
                .into_response())
        }
        outcome => page::conclude(&here, outcome.map(|done| (here.clone(), done.to_owned()))),
    }
}

async fn perform(
    Caller { actor, repository }: &Caller,
    case: &CaseId,
    posted: &Posted,
) -> Result<&'static str> {
    let mut patch = CasePatch::default();
    match posted.get("action") {
        "hold" => {
            return repository
                .hold_case(actor, case, posted.get("reason"))
                .await
                .map(|_| "the hold is in place");
        }
        "release" => {
            return repository
                .release_case_hold(actor, case, posted.get("hold"))
                .await
                .map(|_| "the hold is released");
        }
        "edit" => {
            patch.title =
                edits::changed(posted, "title", "title_was").map(|title| Some(title.to_owned()));
            patch.attributes = Some(Some(edits::attribute_edits(
                posted,
                &repository.case(actor, case).await?.attributes,
            )?));
        }
        "close" => patch.status = Some(CaseStatus::Closed),
        "reopen" => patch.status = Some(CaseStatus::Open),
        "access" => patch.groups = Some(Some(posted.lines("groups"))),
        "retain" => {
            let fields = ["retain_until", "retain_after_close"]
                .into_iter()
                .filter_map(|name| Some((name, posted.unless_empty(name)?)));
            patch =
                serde_json::from_value(json!(fields.collect::<std::collections::BTreeMap<_, _>>()))
                    .map_err(|cause| {
                        Error::invalid("the retention cannot be used").caused_by(&cause)
                    })?;
        }
        _ => return Err(posted.unknown()),
    }
    repository
        .edit_case(actor, case, posted.revision(), &patch)
        .await
        .map(|_| "saved")
}

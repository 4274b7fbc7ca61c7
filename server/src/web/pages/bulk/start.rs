//! From the form under a list of documents to a bulk job.

use axum::{Extension, response::Response};
use casestore_core::{BulkAction, BulkRequest, DocumentPatch, Error, ErrorKind, Result, Scalar};

use crate::{
    http::{extract::Caller, problem::Answer},
    web::{
        forms::{
            outcome,
            posted::{PostedForm, unknown_action},
        },
        pages::confirm::{self, Question},
        render::{frame::Frame, link::Link, response::redirect},
    },
};

pub(crate) async fn act(
    caller: Caller,
    frame: Frame,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    let back = Link::local(form.get("back")).unwrap_or_else(|| Link::to("/"));
    let start = async {
        let request = request(&form)?;
        if !confirm::is_confirmed(&form)
            && let Some(question) = question(&caller, &request).await?
        {
            return Ok(confirm::ask(frame, question, &form, &back));
        }
        let job = caller
            .repository
            .begin_bulk(&caller.actor, &request)
            .await?;
        Result::<Answer<Response>>::Ok(Ok(redirect(&Link::job(&job.id).with("back", &back))))
    };
    match start.await {
        Ok(answer) => answer,
        // What is missing is a case that was typed, and not this page.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            outcome::failed(&back, Error::invalid(error.to_string()))
        }
        Err(error) => outcome::failed(&back, error),
    }
}

fn request(form: &PostedForm) -> Result<BulkRequest> {
    let mut request = BulkRequest::new(BulkAction::Delete);
    match form.action() {
        "edit" => {
            request.action = BulkAction::Edit;
            request.patch = Some(patch(form)?);
        }
        "move" => {
            request.action = BulkAction::Move;
            request.to = Some(form.get("case").parse()?);
        }
        "hold" => {
            request.action = BulkAction::Hold;
            request.hold = Some(form.hold());
        }
        "delete" => {}
        _ => return Err(unknown_action()),
    }

    if form.non_empty("all").is_some() {
        request.query = Some(form.non_empty("q").unwrap_or("*").to_owned());
        return Ok(request);
    }
    request.ids = form.all("id").map(str::parse).collect::<Result<_>>()?;
    if request.ids.is_empty() {
        return Err(Error::invalid(
            "no document is ticked; tick those that you want to change",
        ));
    }
    Ok(request)
}

fn patch(form: &PostedForm) -> Result<DocumentPatch> {
    let mut patch = DocumentPatch::default();
    patch.folder = form
        .non_empty("folder")
        .map(|folder| Some(folder.to_owned()));
    let value = form.non_empty("value");
    match form.non_empty("attribute") {
        Some(name) => {
            let value = value.map(|text| Scalar::typed(text).into());
            patch.attributes = Some(Some([(name.to_owned(), value)].into()));
        }
        None if value.is_some() => {
            return Err(Error::invalid(
                "the value has no attribute name; give it one",
            ));
        }
        None => {}
    }
    Ok(patch)
}

async fn question(caller: &Caller, request: &BulkRequest) -> Result<Option<Question>> {
    let Some(query) = &request.query else {
        return match &request.to {
            Some(to) => confirm::about_move(caller, &request.ids, to).await,
            None => Ok(None),
        };
    };
    let mut detail = format!("This applies to every document that matches {query}, on all pages.");
    if let Some(to) = &request.to {
        detail += &match caller.repository.case(&caller.actor, to).await {
            Ok(_) => format!(" Whoever can see {to} will see them, even those who cannot now."),
            Err(_) => format!(
                " There is no case {to}, so this would start it; check the ID for a typing mistake."
            ),
        };
    }
    Ok(Some(Question {
        title: "Change all the results?".to_owned(),
        detail,
        answer: "Change them all",
    }))
}

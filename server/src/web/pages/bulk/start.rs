//! From the form under a list of documents to a bulk job.

use axum::Extension;
use casestore_core::{BulkAction, BulkRequest, Document, DocumentPatch, Error, Result, Scalar};

use crate::{
    http::{extract::Caller, problem::Answer},
    web::{
        forms::{
            edits, outcome,
            posted::{PostedForm, unknown_action},
        },
        pages::{
            confirm::{self, Question},
            document::seen,
        },
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::redirect,
        },
    },
};

pub(crate) async fn act(
    caller: Caller,
    frame: Frame,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    let ticked = ticked(&caller, &form).await?;
    if let Some(page) = page_for(&form, &ticked)? {
        return Ok(redirect(&page));
    }
    let request = request(&form)?;
    check_unchanged(&form, &ticked)?;
    if !confirm::is_confirmed(&form)
        && let Some(question) = question(&caller, &request).await?
    {
        return confirm::ask(frame, question, &form);
    }
    let job = caller
        .repository
        .begin_bulk(&caller.actor, &request)
        .await?;
    let page = Link::job(&job.id).with("back", &frame.here);
    let edits = request.patch.and_then(|patch| patch.attributes?);
    Ok(match edits::hints(&edits.unwrap_or_default()).as_slice() {
        [] => outcome::go_on(&page),
        hints => outcome::succeeded_despite(&page, "the change has begun", hints),
    })
}

async fn ticked(caller: &Caller, form: &PostedForm) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for id in form.all("id").filter(|_| form.non_empty("all").is_none()) {
        documents.push(
            caller
                .repository
                .document_by_id(&caller.actor, id.parse()?)
                .await?,
        );
    }
    Ok(documents)
}

/// Two of the actions change nothing, and only lead to a page.
fn page_for(form: &PostedForm, ticked: &[Document]) -> Result<Option<Link>> {
    match (form.action(), ticked) {
        ("compare", [left, right]) => Ok(Some(
            Link::to("/compare")
                .with("left", left.id)
                .with("right", right.id),
        )),
        ("compare", _) => Err(Error::invalid(
            "tick the two documents that you want side by side",
        )),
        ("bundle", [first, others @ ..]) if others.iter().all(|other| other.case == first.case) => {
            let page = first.case.link().under("bundle");
            Ok(Some(
                ticked
                    .iter()
                    .fold(page, |page, document| page.with("id", document.id)),
            ))
        }
        ("bundle", _) => Err(Error::invalid(
            "a bundle is made of documents of one case; tick those",
        )),
        _ => Ok(None),
    }
}

fn check_unchanged(form: &PostedForm, ticked: &[Document]) -> Result<()> {
    let name = form.get("attribute");
    for document in ticked {
        let mut revisions = form.all("seen").filter_map(|seen| seen.split_once(' '));
        let revision = revisions.find(|(id, _)| *id == document.id.to_string());
        if revision.is_some_and(|(_, revision)| revision != document.revision.to_string()) {
            return Err(seen::changed_meanwhile(document));
        }
        let mut names = document.attributes.keys();
        if form.action() == "edit"
            && !document.attributes.contains_key(name)
            && let Some(other) = names.find(|other| edits::is_same_name(other, name))
        {
            return Err(Error::conflict(format!(
                "{} has that attribute as {other:?}; spell it so",
                document.name
            )));
        }
    }
    Ok(())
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

//! A page that asks before a form takes effect, and sends the same form again if the answer is yes.

use askama::Template;
use casestore_core::{CaseId, DocumentId, ErrorKind, MoveEffect, Result};

use crate::{
    http::{extract::Caller, problem::Answer},
    web::{
        forms::posted::PostedForm,
        render::{frame::Frame, response::render},
    },
};

#[derive(Template)]
#[template(path = "confirm.html")]
struct ConfirmPage<'a> {
    frame: Frame,
    question: Question,
    form: &'a PostedForm,
}

pub(super) struct Question {
    pub title: String,
    pub detail: String,
    /// What the button says.
    pub answer: &'static str,
}

pub(super) fn is_confirmed(form: &PostedForm) -> bool {
    form.non_empty("confirmed").is_some()
}

pub(super) fn ask(frame: Frame, question: Question, form: &PostedForm) -> Answer {
    render(&ConfirmPage {
        frame,
        question,
        form,
    })
}

/// `None` if moving these documents starts no case, and shows none of them to more people.
pub(super) async fn about_move(
    caller: &Caller,
    ids: &[DocumentId],
    to: &CaseId,
) -> Result<Option<Question>> {
    let Caller { actor, repository } = caller;
    for id in ids {
        let effect = match repository.move_effect(actor, *id, to).await {
            // The move itself says what is missing.
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            effect => effect?,
        };
        match effect {
            Some(MoveEffect::StartsCase) => {
                return Ok(Some(Question {
                    title: format!("Start the case {to}?"),
                    detail: "There is no case with this ID, so check it for a typing mistake. The new case would get the groups \
                             of the one that the document leaves."
                        .to_owned(),
                    answer: "Start the case and move",
                }));
            }
            Some(_) => {
                let groups = repository.case(actor, to).await?.groups;
                let who = match groups.as_slice() {
                    [] => "Everyone who is signed in".to_owned(),
                    groups => format!("Members of {}", groups.join(", ")),
                };
                return Ok(Some(Question {
                    title: "Show this to more people?".to_owned(),
                    detail: format!(
                        "{who} can see {to}. After the move, people who cannot see the document now will."
                    ),
                    answer: "Move anyway",
                }));
            }
            None => {}
        }
    }
    Ok(None)
}

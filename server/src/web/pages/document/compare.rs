//! Two documents, or two versions of one, side by side.

use askama::Template;
use axum::extract::State;
use casestore_core::{Document, DocumentId, Result};
use serde::Deserialize;

use super::preview::{Pane, Preview};
use crate::{
    api::pages::WhichFile,
    http::{
        extract::{Caller, InQuery},
        problem::Answer,
    },
    state::App,
    web::{
        pages::case::choices::{self, Choices},
        render::{
            frame::Frame,
            link::Linked,
            response::render,
            show::{self, ShowCount, ShowTime},
        },
    },
};

#[derive(Template)]
#[template(path = "document/compare.html")]
struct ComparePage {
    frame: Frame,
    sides: [Side; 2],
    /// The documents of the left one's case.
    choices: Choices,
}

struct Side {
    /// Begins the names of its parameters.
    key: &'static str,
    document: Document,
    pane: Pane,
}

#[derive(Deserialize)]
pub(crate) struct Pair {
    left: DocumentId,
    left_version: Option<u64>,
    /// Without it, the same document.
    right: Option<DocumentId>,
    right_version: Option<u64>,
}

impl Side {
    async fn read(
        app: &App,
        caller: &Caller,
        key: &'static str,
        id: DocumentId,
        version: Option<u64>,
    ) -> Result<Self> {
        let document = caller.repository.document_by_id(&caller.actor, id).await?;
        let which = WhichFile {
            version,
            attachment: None,
        };
        let pane = Pane::read(app, caller, &document, which, false).await?;
        Ok(Self {
            key,
            document,
            pane,
        })
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    InQuery(pair): InQuery<Pair>,
) -> Answer {
    let right = pair.right.unwrap_or(pair.left);
    let left = Side::read(&app, &caller, "left", pair.left, pair.left_version).await?;
    let right = Side::read(&app, &caller, "right", right, pair.right_version).await?;
    let choices = choices::of_case(&caller, &left.document.case).await?;
    render(&ComparePage {
        frame,
        sides: [left, right],
        choices,
    })
}

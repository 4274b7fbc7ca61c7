//! A case's trash.

use askama::Template;
use casestore_core::CaseStatus;

use super::{
    heading::Heading,
    rows::{RowSource, Rows},
    view::{PageBoundary, View},
};
use crate::{
    http::{
        extract::{Caller, InPath, InQuery},
        params::CasePath,
        problem::Answer,
    },
    web::render::{
        frame::Frame,
        link::Linked,
        response::render,
        show::{ShowCount, ShowKind, ShowTime},
    },
};

#[derive(Template)]
#[template(path = "case/trash.html")]
struct TrashPage {
    frame: Frame,
    heading: Heading,
    rows: Rows,
}

pub(crate) async fn show(
    caller: Caller,
    frame: Frame,
    InPath(path): InPath<CasePath>,
    InQuery(boundary): InQuery<PageBoundary>,
) -> Answer {
    let heading = Heading::read(&caller, path.case, "Trash").await?;
    // In the trash, that is the time of its deletion.
    let view = View::default().sorted_by("-modified_at".to_owned());
    let rows = Rows::read(&caller, &heading.id, RowSource::Trash, &view, boundary).await?;
    render(&TrashPage {
        frame,
        heading,
        rows,
    })
}

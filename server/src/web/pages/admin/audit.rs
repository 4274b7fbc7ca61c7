//! Who did what across the repository, as a page and as CSV.

use askama::Template;
use axum::{body::Body, http::header, response::IntoResponse};
use casestore_core::{Action, AuditEvent, AuditTrail, Error, Result, limits};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    api::audit::AuditFilter,
    files::download::disposition,
    http::{
        extract::{Caller, InQuery},
        params::Paging,
        problem::Answer,
    },
    web::render::{
        event,
        frame::Frame,
        link::{Link, Linked},
        response::render,
        show::{self, ShowTime},
    },
};

const PAGE_SIZE: usize = 50;

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    frame: Frame,
    filter: AuditFilter,
    trail: AuditTrail,
    /// Why the filter cannot be applied. The form keeps what was typed.
    problem: Option<String>,
    is_first: bool,
}

impl AuditPage {
    fn link(&self, path: &'static str) -> Link {
        let filter = &self.filter;
        Link::to(path)
            .with("since", &filter.since)
            .with("until", &filter.until)
            .with("by", &filter.by)
            .with("action", &filter.action)
            .with("case", &filter.case)
            .with("document", &filter.document)
    }
}

pub(crate) async fn show(
    Caller { actor, repository }: Caller,
    frame: Frame,
    InQuery(filter): InQuery<AuditFilter>,
    InQuery(paging): InQuery<Paging>,
) -> Answer {
    let is_first = paging.cursor.is_none();
    let read = async {
        let mut request = filter.request(paging, repository.environment().now())?;
        request.limit = PAGE_SIZE;
        request.newest_first = true;
        repository.audit(&actor, &request).await
    };
    let (trail, problem) = match read.await {
        Ok(trail) => (trail, None),
        Err(error) => (
            AuditTrail::default(),
            Some(show::sentence(&error.to_string())),
        ),
    };
    render(&AuditPage {
        frame,
        filter,
        trail,
        problem,
        is_first,
    })
}

pub(crate) async fn send_csv(
    Caller { actor, repository }: Caller,
    InQuery(filter): InQuery<AuditFilter>,
) -> Answer {
    let paging = Paging {
        limit: Some(limits::PAGE_ITEMS),
        cursor: None,
    };
    let request = filter.request(paging, repository.environment().now())?;
    // Read before the status is sent, so that a bad filter gets its error.
    let first = repository.audit(&actor, &request).await?;
    let start = csv(&first.events, true)?;

    let next_page = move |cursor: Option<String>| {
        let (actor, repository, mut request) = (actor.clone(), repository.clone(), request.clone());
        async move {
            if cursor.is_none() {
                return Ok::<_, Error>(None);
            }
            request.cursor = cursor;
            let page = repository.audit(&actor, &request).await?;
            Ok(Some((csv(&page.events, false)?, page.next)))
        }
    };
    let rest = stream::try_unfold(first.next, next_page)
        .inspect_err(|error| tracing::error!(%error, "an audit's CSV was cut off"));
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            disposition("attachment", "audit.csv"),
        ),
    ];
    let body = Body::from_stream(stream::iter([Ok(start)]).chain(rest));
    Ok((headers, body).into_response())
}

fn csv(events: &[AuditEvent], is_start: bool) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    casestore_transfer::write_events(&mut bytes, events, is_start)
        .map_err(|cause| Error::io("cannot write the CSV", &cause))?;
    Ok(bytes)
}

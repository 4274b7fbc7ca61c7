//! The routes. Each handler translates HTTP and calls one operation; the rules lie below.

mod backup;
mod batch;
mod cases;
pub(crate) mod content;
pub(crate) mod documents;
pub(crate) mod export;
mod filing;
mod health;
mod indexes;
mod protection;
mod search;
mod text;
mod tokens;
pub(crate) mod versions;

use std::time::Duration;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
    middleware::{self, Next},
};
use casestore_core::{Actor, CaseId, DocumentId, Lane};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;

use crate::{
    App,
    body::BodyRoom,
    extract::{InQuery, WriteLane, WriteOptions},
    problem::{Answer, Problem},
};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

type Routes = OpenApiRouter<App>;

pub(crate) fn signed_in() -> Routes {
    [
        documents::routes(),
        content::routes(),
        text::routes(),
        versions::routes(),
        filing::routes(),
        protection::routes(),
        cases::routes(),
        search::routes(),
        indexes::routes(),
        tokens::routes(),
        batch::routes(),
        export::routes(),
        backup::routes(),
    ]
    .into_iter()
    .fold(Routes::new(), Routes::merge)
}

pub(crate) fn public() -> Routes {
    health::routes()
}

pub(crate) fn routes(app: &App) -> Router<App> {
    Router::from(signed_in())
        .layer(middleware::from_fn_with_state(
            app.clone(),
            admit_and_honour_options,
        ))
        .layer(DefaultBodyLimit::disable())
}

pub(crate) fn public_routes() -> Router<App> {
    public().into()
}

async fn admit_and_honour_options(
    State(app): State<App>,
    method: Method,
    options: Answer<InQuery<WriteOptions>>,
    mut request: Request,
    next: Next,
) -> Answer {
    // The owner can always get in, if only to revoke the token of whoever fills the places.
    let is_owner = request.extensions().get::<crate::app::Owner>().is_some();
    let actor = request
        .extensions()
        .get::<Actor>()
        .ok_or_else(|| crate::sign_in::refused("sign in first"))?
        .clone();
    let place = if is_owner {
        None
    } else {
        Some(app.admission().admit(&actor, &request).await?)
    };
    if method.is_safe() {
        return Ok(next.run(request).await);
    }
    let InQuery(options) = options?;
    request.extensions_mut().insert(options);
    let room = BodyRoom::new(&app, actor);
    request.extensions_mut().insert(room.clone());
    if options.lane == WriteLane::Bulk {
        app.repository().pace().give_way().await;
    }
    let mut response = next.run(request).await;
    drop((place, room));
    if options.wait && response.status().is_success() {
        let lane = if options.lane == WriteLane::Bulk {
            Lane::Bulk
        } else {
            Lane::Live
        };
        let wait = async {
            app.need_workers().await?;
            app.indexes().wait_for_lane(lane).await
        };
        // The write has happened either way, so an index that cannot keep up is no reason to fail it.
        let is_searchable = matches!(tokio::time::timeout(LONGEST_WAIT, wait).await, Ok(Ok(())));
        response.headers_mut().insert(
            "casestore-searchable",
            HeaderValue::from_static(if is_searchable { "true" } else { "false" }),
        );
    }
    Ok(response)
}

pub(crate) async fn no_such_route(uri: Uri, headers: HeaderMap) -> Answer {
    if uri.path().starts_with("/v1/cases//") {
        return Err(Problem::new(
            StatusCode::BAD_REQUEST,
            "the case ID is empty; give it at least one character",
        ));
    }
    if headers
        .get(header::ACCEPT)
        .is_some_and(|types| types.as_bytes().starts_with(b"text/html"))
    {
        return Ok(crate::web::failure(&Problem::new(
            StatusCode::NOT_FOUND,
            "there is no page at this address",
        )));
    }
    Err(Problem::new(
        StatusCode::NOT_FOUND,
        "there is no such route; see /openapi.json, and write a / in a case ID as %2F",
    ))
}

pub(crate) async fn no_such_method(method: Method) -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("this route does not take {method}; see /openapi.json"),
    )
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct CasePath {
    pub case: CaseId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct DocumentPath {
    pub case: CaseId,
    pub id: DocumentId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// 100 by default; 20 for search.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(100)
    }
}

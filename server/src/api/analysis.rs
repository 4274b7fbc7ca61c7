//! Reports, and the dump of everything.

use std::convert::Infallible;

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use casestore_core::{Error, Result};
use casestore_search::{Report, ReportRequest};
use futures::StreamExt;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::content::Binary,
    files::download::disposition,
    http::{
        extract::{Caller, InQuery},
        params::TimeZone,
        problem::Answer,
        routes::Routes,
        warnings,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(report), Policy::reader(Class::Search))
        .api(routes!(dump_everything), Policy::admin(Class::Read))
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ReportFormat {
    #[default]
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Formatted {
    /// With `csv`, each warning is a percent-encoded `Casestore-Warning` header.
    #[serde(default)]
    #[param(inline)]
    format: ReportFormat,
}

/// Count and add up the documents that match
///
/// Each of `by`, `sum`, `avg`, `min` and `max` can be repeated, or take several fields with commas between them.
#[utoipa::path(get, path = "/v1/report", tag = "search",
    responses((status = OK, content((Report = "application/json"), (String = "text/csv")))),
    params(("q" = Option<String>, Query, description = "A query, such as `type:invoice created_at:2024`"),
        ("by" = Option<Vec<String>>, Query, description = "Up to two fields to group by. A date's may end in `:year`, `:quarter`, `:month`, `:week` or `:day`"),
        ("sum" = Option<Vec<String>>, Query, description = "Fields to add up"),
        ("avg" = Option<Vec<String>>, Query, description = "Fields to average"),
        ("min" = Option<Vec<String>>, Query, description = "Fields whose lowest number or earliest date is wanted"),
        ("max" = Option<Vec<String>>, Query, description = "Fields whose highest number or latest date is wanted"),
        ("index" = Option<String>, Query, description = "`default`, unless another is named"),
        TimeZone, Formatted))]
async fn report(
    State(app): State<App>,
    Caller { actor, .. }: Caller,
    InQuery(Formatted { format }): InQuery<Formatted>,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let request = ReportRequest::from_parameters(pairs);
    let report = app.report(&actor, &request).await?;
    Ok(match format {
        ReportFormat::Json => Json(report).into_response(),
        ReportFormat::Csv => as_csv(&request, &report)?,
    })
}

pub(crate) fn as_csv(request: &ReportRequest, report: &Report) -> Result<Response> {
    let mut csv = Vec::new();
    let rows = report.rows.iter().map(|row| request.cells(row));
    casestore_transfer::write_table(&mut csv, &request.headings(), rows)
        .map_err(|cause| Error::io("cannot write the report", &cause))?;
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            disposition("attachment", "report.csv"),
        ),
    ];
    Ok((headers, warnings::headers(&report.warnings), csv).into_response())
}

/// Stream all cases, documents, texts and events, as JSON Lines
///
/// Each line is an object with one key: `case`, `document`, `text` or `event`. The last has `end`, or else `error`.
#[utoipa::path(get, path = "/v1/dump", tag = "export", responses((status = OK, body = Binary, content_type = "application/x-ndjson")))]
async fn dump_everything(Caller { actor, repository }: Caller) -> Answer {
    let chunks = repository.dump_for_analysis(&actor).await?;
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

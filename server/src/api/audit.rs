//! The audit of the whole repository: who did what, and when.

use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{Action, AuditRequest, AuditTrail, CaseId, DocumentId, Result, moment};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InQuery},
        params::Paging,
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(audit), Policy::reader(Class::Filter))
        .api(routes!(record_export), Policy::reader(Class::Write))
        .api(routes!(forget_searches), Policy::admin(Class::Write))
}

/// A parameter's text, unless it is blank, as a form's empty field is.
pub(super) fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

pub(super) fn actions(text: &str) -> Result<Vec<Action>> {
    text.split(',').filter_map(given).map(str::parse).collect()
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub(crate) struct AuditFilter {
    /// From this time, UTC day or month, such as `2026-11`; or for this long, such as `30d`.
    pub since: String,
    /// Up to and including this time, UTC day or month.
    pub until: String,
    /// Only what this person did.
    pub by: String,
    /// Only these actions, with commas between them.
    pub action: String,
    /// Only this case. Without one, the audit needs an admin.
    pub case: String,
    /// Only this document.
    pub document: String,
}

impl AuditFilter {
    pub fn request(&self, paging: Paging, now: Timestamp) -> Result<AuditRequest> {
        let mut request = AuditRequest::default();
        request.since = given(&self.since)
            .map(|text| moment::first(text, now))
            .transpose()?;
        request.until = given(&self.until)
            .map(|text| moment::last(text, now))
            .transpose()?;
        request.by = given(&self.by).map(str::to_owned);
        request.actions = actions(&self.action)?;
        request.case = given(&self.case).map(str::parse::<CaseId>).transpose()?;
        request.document = given(&self.document)
            .map(str::parse::<DocumentId>)
            .transpose()?;
        request.limit = paging.limit();
        request.cursor = paging.cursor;
        Ok(request)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Direction {
    /// Begin with the latest event, and go back in time.
    #[serde(default)]
    newest_first: bool,
}

/// Page through who did what, across the repository
///
/// With no `case`, it needs an admin. A page may be short, or empty, and still have a `next`.
#[utoipa::path(get, path = "/v1/audit", tag = "events", params(AuditFilter, Direction, Paging), responses((status = OK, body = AuditTrail)))]
async fn audit(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InQuery(filter): InQuery<AuditFilter>,
    InQuery(direction): InQuery<Direction>,
    InQuery(paging): InQuery<Paging>,
) -> Answer<Json<AuditTrail>> {
    let mut request = filter.request(paging, repository.environment().now())?;
    request.newest_first = direction.newest_first;
    app.finish_upgrade().await?;
    Ok(Json(repository.audit(&actor, &request).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OwnExport {
    /// Leave it out for the hits of a search.
    case: Option<CaseId>,
}

/// Record an export that you make from listings and downloads
///
/// The routes that send a ZIP record theirs.
#[utoipa::path(post, path = "/v1/audit/exports", tag = "events", request_body = Option<OwnExport>, responses((status = NO_CONTENT)))]
async fn record_export(
    Caller { actor, repository }: Caller,
    InBody(export): InBody<OwnExport>,
) -> Answer<StatusCode> {
    repository
        .record_export(&actor, export.case.as_ref())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Until {
    /// Up to and including this time, UTC day or month; or until this long ago, such as `90d`.
    #[param(example = "90d")]
    until: String,
}

#[derive(Serialize, ToSchema)]
struct ForgottenSearches {
    /// How many searches lost their words.
    searches: u64,
}

/// Erase the words of audited searches, and keep their events
#[utoipa::path(delete, path = "/v1/audit/search-words", tag = "events", params(Until), responses((status = OK, body = ForgottenSearches)))]
async fn forget_searches(
    Caller { actor, repository }: Caller,
    InQuery(Until { until }): InQuery<Until>,
) -> Answer<Json<ForgottenSearches>> {
    let until = moment::last(&until, repository.environment().now())?;
    let searches = repository.forget_searches(&actor, until).await?;
    Ok(Json(ForgottenSearches { searches }))
}

//! The event log: its feed, and proof that it is whole.

use std::time::Duration;

use axum::{Extension, Json, body::Body, extract::State, http::header, response::IntoResponse};
use casestore_core::{Checkpoint, Error, Feed, FeedRequest, Result, Role, Verification};
use futures::StreamExt;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    api::audit::{actions, given},
    http::{
        connections::Stopping,
        extract::{Caller, InBody, InQuery},
        params::Paging,
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_events), Policy::reader(Class::Follow))
        .api(routes!(checkpoint), Policy::admin(Class::Read))
        .api(routes!(verify_events), Policy::admin(Class::Write))
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Following {
    /// If there is no event yet, wait for one: up to 60 seconds, as in `30` or `30s`.
    wait: String,
    /// With no cursor, start after the newest event, and not at the first.
    from_now: bool,
    /// Only these actions, with commas between them.
    action: String,
}

impl Following {
    fn wait(&self) -> Result<Duration> {
        let Some(text) = given(&self.wait) else {
            return Ok(Duration::ZERO);
        };
        let wait = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => text
                .parse::<SignedDuration>()
                .ok()
                .and_then(|wait| wait.try_into().ok()),
        };
        wait.ok_or_else(|| Error::invalid(format!("wait is {text:?}; give seconds, such as 30")))
    }
}

/// Follow every change and access, across all cases
///
/// Whoever follows `next` gets each event that they may see exactly once. `next` is never null.
#[utoipa::path(get, path = "/v1/events", tag = "events", params(Paging, Following), responses((status = OK, body = Feed)))]
async fn list_events(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    stopping: Option<Extension<Stopping>>,
    InQuery(paging): InQuery<Paging>,
    InQuery(following): InQuery<Following>,
) -> Answer<Json<Feed>> {
    let mut request = FeedRequest::default();
    request.limit = paging.limit();
    request.cursor = paging.cursor;
    request.wait = following.wait()?;
    request.from_now = following.from_now;
    request.actions = actions(&following.action)?;
    app.finish_upgrade().await?;

    // A server that stops answers at once, so that it need not wait for its followers.
    let Extension(Stopping(stop)) = stopping.unwrap_or_default();
    if let Some(feed) = stop
        .run_until_cancelled(repository.events(&actor, &request))
        .await
    {
        return Ok(Json(feed?));
    }
    request.wait = Duration::ZERO;
    Ok(Json(repository.events(&actor, &request).await?))
}

#[derive(Serialize, ToSchema)]
struct NewCheckpoint {
    #[schema(value_type = String)]
    checkpoint: Checkpoint,
}

/// Get a checkpoint of the event log, to keep elsewhere
#[utoipa::path(get, path = "/v1/events/checkpoint", tag = "events", responses((status = OK, body = NewCheckpoint)))]
async fn checkpoint(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
) -> Answer<Json<NewCheckpoint>> {
    app.finish_upgrade().await?;
    let checkpoint = repository.checkpoint(&actor).await?;
    Ok(Json(NewCheckpoint { checkpoint }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewVerification {
    /// Without one, a log that was rewritten or rolled back as a whole passes.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    checkpoints: Vec<Checkpoint>,
}

/// Verify the event log, and every history, trail and record against it
///
/// The answer is JSON Lines: a report each second, the last of which is `finished` or has an `error`.
#[utoipa::path(post, path = "/v1/events/verify", tag = "events", request_body = Option<NewVerification>,
    responses((status = OK, body = Verification, content_type = "application/x-ndjson")))]
async fn verify_events(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InBody(new): InBody<NewVerification>,
) -> Answer {
    actor.require(Role::Admin)?;
    let permit = app.admission().admit_export(&actor)?;
    let reports = repository.verify_events(&actor, new.checkpoints).await?;
    let lines = reports.map(move |report| {
        let _held_until_the_end = &permit;
        serde_json::to_string(&report).map(|json| json + "\n")
    });
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson")];
    Ok((headers, Body::from_stream(lines)).into_response())
}

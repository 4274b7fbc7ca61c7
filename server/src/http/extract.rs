//! The parts of a request, each refused with a problem document that says what is wrong.

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::request::Parts,
};
use casestore_core::{Actor, Error, Repository, moment};
use serde::de::DeserializeOwned;

use crate::{
    http::{
        body::{BodyBudget, JSON_BYTES, incoming},
        params::{TimeZone, WriteOptions, WriteQueue},
        problem::{Answer, Problem, unauthenticated},
    },
    state::App,
};

/// Who is asking, and the repository as their request should use it.
pub(crate) struct Caller {
    pub actor: Actor,
    pub repository: Repository,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Self> {
        let Some(mut actor) = parts.extensions.remove::<Actor>() else {
            return Err(unauthenticated("sign in first").into());
        };
        if parts.uri.query().is_some_and(|query| query.contains("tz=")) {
            let InQuery(TimeZone { tz }) = InQuery::from_request_parts(parts, app).await?;
            if let Some(name) = tz.filter(|name| !name.is_empty()) {
                actor.time_zone = moment::time_zone(&name)?;
            }
        }
        let options = parts.extensions.get::<WriteOptions>();
        let repository = if options.is_some_and(|options| options.lane == WriteQueue::Bulk) {
            app.repository().bulk()
        } else {
            app.repository().clone()
        };
        Ok(Self { actor, repository })
    }
}

/// Without the words that the framework puts before the cause.
fn unreadable_address(rejection: &str) -> Error {
    let cause = rejection
        .split_once(": ")
        .map_or(rejection, |(_, cause)| cause);
    Error::invalid(format!(
        "a part of the address cannot be read ({cause}); check it for a typing mistake"
    ))
}

pub(crate) struct InPath<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for InPath<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let Path(value) = Path::from_request_parts(parts, state)
            .await
            .map_err(|rejection| unreadable_address(&rejection.body_text()))?;
        Ok(Self(value))
    }
}

pub(crate) struct InQuery<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for InQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let Query(value) = Query::try_from_uri(&parts.uri)
            .map_err(|rejection| unreadable_address(&rejection.body_text()))?;
        Ok(Self(value))
    }
}

/// A JSON body, whatever media type it claims. No body at all reads as `{}`.
pub(crate) struct InBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for InBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        let budget = BodyBudget::of(&request)?;
        let body = incoming(request.into_body().into_data_stream());
        let value = budget.read_json(body, JSON_BYTES).await?;
        Ok(Self(value))
    }
}

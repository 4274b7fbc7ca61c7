//! The parts of a request, each refused with a problem document that says what is wrong.

use std::time::Duration;

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{HeaderMap, header, request::Parts},
};
use bytes::Bytes;
use casestore_core::{Actor, Error, ErrorKind, Repository, Result, content::ByteStream, limits};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::{
    App,
    body::BodyRoom,
    problem::{Answer, Problem},
};

/// Leaves room for white space and escapes around the largest metadata.
pub(crate) const JSON_BYTES: usize = 8 * limits::METADATA_BYTES;

/// A body that sends nothing for this long is given up.
const SILENCE: Duration = Duration::from_secs(60);

/// Who is asking, and the repository as their request should use it.
pub(crate) struct Caller {
    pub actor: Actor,
    pub repository: Repository,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WriteLane {
    #[default]
    Live,
    Bulk,
}

/// What any write may ask for.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct WriteOptions {
    /// Answer once the change is searchable, or after 30 seconds. The `Casestore-Searchable` header says which.
    #[serde(default)]
    pub wait: bool,
    /// `bulk` is for imports, which yield to people's work.
    #[serde(default)]
    #[param(inline)]
    pub lane: WriteLane,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Self> {
        let actor = parts
            .extensions
            .remove::<Actor>()
            .ok_or_else(|| Error::new(ErrorKind::Unauthenticated, "sign in first"))?;
        let is_bulk = parts
            .extensions
            .get::<WriteOptions>()
            .is_some_and(|options| options.lane == WriteLane::Bulk);
        Ok(Self {
            actor,
            repository: if is_bulk {
                app.repository().bulk()
            } else {
                app.repository().clone()
            },
        })
    }
}

pub(crate) struct InPath<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for InPath<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let path = Path::from_request_parts(parts, state)
            .await
            .map_err(|rejection| Error::invalid(rejection.body_text()))?;
        Ok(Self(path.0))
    }
}

pub(crate) struct InQuery<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for InQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(
            Query::try_from_uri(&parts.uri)
                .map_err(|rejection| Error::invalid(rejection.body_text()))?
                .0,
        ))
    }
}

/// A JSON body, whatever media type it claims. No body at all reads as `{}`.
pub(crate) struct InBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for InBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        let room = BodyRoom::of(&request)?;
        Ok(Self(
            room.read_json(incoming(request.into_body().into_data_stream()), JSON_BYTES)
                .await?,
        ))
    }
}

/// A request's bytes. A failure to receive them is the sender's to put right.
pub(crate) fn incoming<'a, E: std::error::Error + 'static>(
    body: impl Stream<Item = Result<Bytes, E>> + Send + 'a,
) -> ByteStream<'a> {
    let next = |mut body: futures::stream::BoxStream<'a, _>| async move {
        let chunk = tokio::time::timeout(SILENCE, body.try_next())
            .await
            .map_err(|_| Error::invalid("the upload stalled for a minute; send it again"))?;
        Ok(chunk?.map(|chunk| (chunk, body)))
    };
    stream::try_unfold(body.map_err(|cause| cut_off(&cause)).boxed(), next).boxed()
}

pub(crate) fn cut_off(cause: &(dyn std::error::Error + 'static)) -> Error {
    Error::invalid("the upload was cut off or malformed, and nothing was stored (send it again)")
        .caused_by(cause)
}

/// The revision that `If-Match` names.
pub(crate) fn if_match(headers: &HeaderMap) -> Result<Option<u64>> {
    let Some(value) = headers.get(header::IF_MATCH).filter(|value| *value != "*") else {
        return Ok(None);
    };
    let revision = value
        .to_str()
        .ok()
        .and_then(|text| text.trim_start_matches("W/").trim_matches('"').parse().ok());
    revision.map(Some).ok_or_else(|| {
        // Another ETag is one that does not match, and anything else is no ETag at all.
        let kind = if value.len() > 1 && value.as_bytes().ends_with(b"\"") {
            ErrorKind::Stale
        } else {
            ErrorKind::Invalid
        };
        Error::new(
            kind,
            "If-Match does not name a revision; send the record's ETag, such as \"3\"",
        )
    })
}

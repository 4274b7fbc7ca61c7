//! Content on its way out: ranges, validators, and headers that keep a file from running as the site.

use bytes::Bytes;
use std::ops::Range;

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::IntoResponse,
};
use casestore_core::{Download, Error, ErrorKind, Result, content::ByteStream, shown};
use futures::Stream;
use futures::{StreamExt, TryStreamExt, stream};
use http_range_header::{EndPosition, StartPosition};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    App,
    extract::Caller,
    problem::{Answer, Problem},
};

/// A download that is no larger is sent in one piece, and needs no place.
const SMALL_BYTES: u64 = 64 * 1024;
const PIPELINED_BYTES: u64 = 64 * 1024 * 1024;

/// `attachment` or `inline`, with a name in both the plain form and that of RFC 8187.
pub(crate) fn disposition(kind: &str, name: &str) -> String {
    let name = shown::in_true_order(name);
    let plain: String = name
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || " ._-()".contains(c) {
                c
            } else {
                '_'
            }
        })
        .collect();
    format!(
        "{kind}; filename=\"{plain}\"; filename*=UTF-8''{}",
        utf8_percent_encode(&name, NON_ALPHANUMERIC)
    )
}

pub(crate) async fn send(
    app: &App,
    Caller { actor, repository }: &Caller,
    download: &Download,
    method: &Method,
    request: &HeaderMap,
) -> Answer {
    let size = download.content.size;
    let tag = format!("\"{}\"", download.content.sha256);
    let text = |name| {
        request
            .get(name)
            .and_then(|value: &HeaderValue| value.to_str().ok())
    };
    let is_among = |tags: &str, tag: &str| tags == "*" || tags.contains(tag);
    let revision = format!("\"{}\"", download.document.revision);
    if text(header::IF_MATCH)
        .is_some_and(|tags| !is_among(tags, &tag) && !is_among(tags, &revision))
    {
        return Err(Error::new(
            ErrorKind::Stale,
            "the content is not what If-Match names; fetch it afresh",
        )
        .into());
    }
    // A cache takes these from a 304 too, and so learns of a new name.
    let headers = [
        (
            header::CONTENT_DISPOSITION,
            disposition("attachment", &download.document.name),
        ),
        (header::ETAG, tag.clone()),
        (header::CACHE_CONTROL, "private, no-cache".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'".to_owned(),
        ),
    ];
    let record = async || {
        if method == Method::HEAD {
            Ok(())
        } else {
            repository.record_download(actor, download).await
        }
    };
    if text(header::IF_NONE_MATCH).is_some_and(|tags| is_among(tags, &tag)) {
        record().await?;
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    let range = text(header::RANGE)
        .filter(|_| text(header::IF_RANGE).is_none_or(|wanted| wanted == tag))
        .and_then(|range| single_range(range, size));
    if range.as_ref().is_some_and(Range::is_empty) {
        let problem = Problem::new(
            StatusCode::RANGE_NOT_SATISFIABLE,
            format!("the content has {size} bytes; ask for a range inside them"),
        );
        return Ok((
            [(header::CONTENT_RANGE, format!("bytes */{size}"))],
            problem,
        )
            .into_response());
    }
    let length = range.as_ref().map_or(size, |range| range.end - range.start);
    let place = if length > SMALL_BYTES {
        Some(app.admission().admit_download(actor).await?)
    } else {
        None
    };
    let mut body = repository
        .read_content(download, range.clone().filter(|range| *range != (0..size)))
        .await?;
    // Read before the status is sent, so that a small damaged file gets an error and not a cut-off reply.
    let first = body.try_next().await?;
    record().await?;
    let rest = body.inspect_err(move |error| {
        let _held_until_the_end = &place;
        tracing::error!(%error, "a download was cut off");
    });
    let body = stream::iter(first.map(Ok)).chain(rest);
    let body = if size > PIPELINED_BYTES {
        in_a_task(body)
    } else {
        body.boxed()
    };
    let of_body = [
        (header::CONTENT_TYPE, download.content.media_type.clone()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::ACCEPT_RANGES, "bytes".to_owned()),
    ];
    let part = range.map(|range| {
        [(
            header::CONTENT_RANGE,
            format!("bytes {}-{}/{size}", range.start, range.end - 1),
        )]
    });
    let status = if part.is_some() {
        StatusCode::PARTIAL_CONTENT
    } else {
        StatusCode::OK
    };
    Ok((status, headers, of_body, part, Body::from_stream(body)).into_response())
}

/// Reads and checks the next blocks on another core while the last is being sent.
fn in_a_task(body: impl Stream<Item = Result<Bytes>> + Send + 'static) -> ByteStream<'static> {
    let (blocks, mut receiver) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        let mut body = std::pin::pin!(body);
        while let Ok(room) = blocks.reserve().await
            && let Some(block) = body.next().await
        {
            room.send(block);
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
}

/// `None` for a header that is malformed or asks for several ranges, which HTTP lets a server ignore.
fn single_range(header: &str, size: u64) -> Option<Range<u64>> {
    let [range] = http_range_header::parse_range_header(header).ok()?.ranges[..] else {
        return None;
    };
    Some(match (range.start, range.end) {
        (StartPosition::FromLast(count), _) => size.saturating_sub(count)..size,
        (StartPosition::Index(start), EndPosition::LastByte) => start..size,
        (StartPosition::Index(start), EndPosition::Index(last)) => {
            start..last.saturating_add(1).min(size)
        }
    })
}

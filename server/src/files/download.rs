//! Sends content, with ranges, validators, and headers that keep a file from running as the site.

use std::ops::Range;

use axum::{
    body::Body,
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use casestore_core::{AccessKind, Download, Error, ErrorKind, Result, content::ByteStream, shown};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http_range_header::{EndPosition, StartPosition};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    admission::pool::Permit,
    http::{
        extract::Caller,
        problem::{Answer, Problem},
    },
    state::App,
};

/// A file that is no larger is sent in one piece, and needs no permit.
const SMALL_BYTES: u64 = 64 * 1024;
/// A larger file is read by a task of its own.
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

/// Have a browser save the file, and run nothing in it.
pub(crate) fn inert_headers(name: &str) -> [(HeaderName, String); 4] {
    [
        (header::CONTENT_DISPOSITION, disposition("attachment", name)),
        (header::CACHE_CONTROL, "private, no-cache".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'".to_owned(),
        ),
    ]
}

/// Whether the caller has the content with this ETag already.
pub(crate) fn is_cached(request: &HeaderMap, tag: &str) -> bool {
    text(request, header::IF_NONE_MATCH).is_some_and(|tags| is_among(tags, tag))
}

/// It is audited as `access`, if at all. A `permit` is held until the body ends, in place of one for a download.
pub(crate) async fn send(
    app: &App,
    caller: &Caller,
    download: &Download,
    access: Option<AccessKind>,
    method: &Method,
    request: &HeaderMap,
    mut permit: Option<Permit>,
) -> Answer {
    let size = download.content.size;
    let tag = format!("\"{}\"", download.content.sha256);
    check_if_match(request, &tag, download.document.revision)?;

    // A cache takes these from a 304 too, and so learns of a new name.
    let name = download.document.file_name(&download.content);
    let headers = (inert_headers(&name), [(header::ETAG, tag.clone())]);
    if is_cached(request, &tag) {
        record(caller, download, access, method).await?;
        return Ok((StatusCode::NOT_MODIFIED, headers, ()).into_response());
    }

    let range = requested_range(request, &tag, size);
    if range.as_ref().is_some_and(Range::is_empty) {
        return Ok(range_not_satisfiable(size));
    }
    let length = range.as_ref().map_or(size, |range| range.end - range.start);
    if size > SMALL_BYTES && permit.is_none() {
        permit = Some(app.admission().admit_download(&caller.actor).await?);
    }

    let partial = range.clone().filter(|range| *range != (0..size));
    let mut body = caller.repository.read_content(download, partial).await?;
    // Read before the status is sent, so that a small damaged file gets an error and not a cut-off
    // response.
    let first = body.try_next().await?;
    record(caller, download, access, method).await?;

    let rest = body.inspect_err(move |error| {
        let _held_until_the_end = &permit;
        tracing::error!(%error, "a download was cut off");
    });
    let body = stream::iter(first.map(Ok)).chain(rest);
    let body = if size > PIPELINED_BYTES {
        in_a_task(body)
    } else {
        body.boxed()
    };

    let body_headers = [
        (header::CONTENT_TYPE, download.content.media_type.clone()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::ACCEPT_RANGES, "bytes".to_owned()),
    ];
    let content_range = range.map(|range| {
        [(
            header::CONTENT_RANGE,
            format!("bytes {}-{}/{size}", range.start, range.end - 1),
        )]
    });
    let status = if content_range.is_some() {
        StatusCode::PARTIAL_CONTENT
    } else {
        StatusCode::OK
    };
    Ok((
        status,
        headers,
        body_headers,
        content_range,
        Body::from_stream(body),
    )
        .into_response())
}

fn text(request: &HeaderMap, name: HeaderName) -> Option<&str> {
    request.get(name)?.to_str().ok()
}

fn is_among(tags: &str, tag: &str) -> bool {
    tags == "*" || tags.contains(tag)
}

/// The header may give the content's ETag or the record's.
fn check_if_match(request: &HeaderMap, tag: &str, revision: u64) -> Result<()> {
    let Some(tags) = text(request, header::IF_MATCH) else {
        return Ok(());
    };
    if is_among(tags, tag) || is_among(tags, &format!("\"{revision}\"")) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Stale,
        "the content is not what If-Match names; fetch it afresh",
    ))
}

/// Adds the download to the audit trail, unless only the headers were asked for.
async fn record(
    caller: &Caller,
    download: &Download,
    access: Option<AccessKind>,
    method: &Method,
) -> Result<()> {
    let Some(access) = access.filter(|_| method != Method::HEAD) else {
        return Ok(());
    };
    caller
        .repository
        .record_access(&caller.actor, download, access)
        .await
}

fn requested_range(request: &HeaderMap, tag: &str, size: u64) -> Option<Range<u64>> {
    if text(request, header::IF_RANGE).is_some_and(|wanted| wanted != tag) {
        return None;
    }
    single_range(text(request, header::RANGE)?, size)
}

fn range_not_satisfiable(size: u64) -> Response {
    let problem = Problem::new(
        StatusCode::RANGE_NOT_SATISFIABLE,
        format!("the content has {size} bytes; ask for a range inside them"),
    );
    let headers = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
    (headers, problem).into_response()
}

/// Reads and checks the next blocks on another core while the last is being sent.
fn in_a_task(body: impl Stream<Item = Result<Bytes>> + Send + 'static) -> ByteStream<'static> {
    let (blocks, mut receiver) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        let mut body = std::pin::pin!(body);
        while let Ok(slot) = blocks.reserve().await
            && let Some(block) = body.next().await
        {
            slot.send(block);
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
}

/// `None` if the header is malformed or asks for several ranges. HTTP lets a server ignore those.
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

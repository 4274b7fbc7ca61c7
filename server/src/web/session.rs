//! From a cookie to an actor, and the checks that keep another site from acting in their name.

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use casestore_core::{Actor, Error, ErrorKind, Result, Role};
use sha2::{Digest, Sha256};

use super::{
    link::Link,
    page::{self, Frame, Notice},
};
use crate::{
    App,
    body::BodyRoom,
    extract::{JSON_BYTES, incoming},
    problem::{Answer, Problem},
    sign_in::refused,
};

pub(super) const SESSION: &str = "casestore_session";
/// Where the script, which sends files and not forms, puts the CSRF value.
const FROM_SCRIPT: &str = "casestore-csrf";

/// A form's fields, in order.
#[derive(Clone, Default)]
pub(super) struct Posted(Vec<(String, String)>);

impl Posted {
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(field, _)| field == name)
            .map(|(_, value)| value.trim())
    }

    pub fn get(&self, name: &'static str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn unless_empty(&self, name: &'static str) -> Option<String> {
        Some(self.get(name))
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
    }

    /// A field that holds one item a line.
    pub fn lines(&self, name: &'static str) -> Vec<String> {
        self.get(name)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub fn revision(&self) -> Option<u64> {
        self.get("revision").parse().ok()
    }

    pub fn unknown(&self) -> Error {
        Error::invalid("this page has no such action; reload it and try again")
    }
}

/// A value that only the holder of `secret` can know, and that does not give the secret away.
pub(super) fn derived(purpose: &str, secret: &str) -> String {
    hex::encode(
        Sha256::new()
            .chain_update(purpose)
            .chain_update([0])
            .chain_update(secret)
            .finalize(),
    )
}

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Whether the browser says that another site sent it here.
pub(super) fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) != Some(host(headers))
        }
        (None, None) => false,
    }
}

pub(super) fn host(headers: &HeaderMap) -> &str {
    text(headers, "x-forwarded-host")
        .and_then(|hosts| hosts.split(',').next())
        .or(text(headers, "host"))
        .unwrap_or_default()
}

fn forged() -> Error {
    Error::new(
        ErrorKind::Forbidden,
        "this form is out of date, or came from another site; reload the page and try again",
    )
}

/// Finds who is asking, reads their form, and turns a problem into a page.
pub(super) async fn recognise(State(app): State<App>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let is_script = headers.contains_key(FROM_SCRIPT);
    let is_get = request.method() == Method::GET;
    let mut frame = Frame {
        notice: Notice::left_for(headers).filter(|_| is_get && !is_script),
        ..Frame::default()
    };
    let has_notice = frame.notice.is_some();
    let mut response = match prepare(&app, request, &mut frame).await {
        Ok((request, _room)) => next.run(request).await,
        Err(error) => Problem::from(error).into_response(),
    };
    if let Some(problem) = response
        .extensions()
        .get::<Problem>()
        .filter(|_| !is_script)
    {
        response = page::framed_failure(frame, problem);
    }
    let is_page = response.headers().get(header::REFERRER_POLICY).is_some();
    if has_notice && is_page {
        page::with_cookie(response, page::cookie(page::NOTICE, String::new()))
    } else {
        response
    }
}

async fn prepare(app: &App, request: Request, frame: &mut Frame) -> Result<(Request, BodyRoom)> {
    let (mut head, mut body) = request.into_parts();
    if let Some(secret) = page::read_cookie(&head.headers, SESSION) {
        (frame.actor, frame.csrf) = (
            app.repository().find_session(&secret).await?,
            derived("csrf", &secret),
        );
    }
    if !head.method.is_safe() && is_from_elsewhere(&head.headers) {
        return Err(forged());
    }
    // Strangers share one caller's room.
    let room = BodyRoom::new(
        app,
        frame
            .actor
            .clone()
            .unwrap_or_else(|| Actor::new("", Role::Reader, Vec::new())),
    );
    let mut posted = Posted::default();
    if !head.method.is_safe() && !head.headers.contains_key(FROM_SCRIPT) {
        // Signing in is all that a stranger can ask for.
        let most_bytes = if frame.actor.is_some() {
            JSON_BYTES
        } else {
            64 * 1024
        };
        let form = room
            .read_whole(
                incoming(std::mem::take::<Body>(&mut body).into_data_stream()),
                "form",
                most_bytes,
            )
            .await?;
        posted = Posted(form_urlencoded::parse(&form).into_owned().collect());
    }
    head.extensions.insert(posted);
    head.extensions.insert(frame.clone());
    head.extensions.insert(room.clone());
    Ok((Request::from_parts(head, body), room))
}

pub(super) async fn require(State(app): State<App>, mut request: Request, next: Next) -> Answer {
    let frame = request.extensions().get::<Frame>();
    let from_script = text(request.headers(), FROM_SCRIPT);
    let Some((frame, actor)) = frame.and_then(|frame| Some((frame, frame.actor.clone()?))) else {
        if from_script.is_some() {
            return Err(refused("you are no longer signed in; reload the page").into());
        }
        let back = request
            .uri()
            .path_and_query()
            .filter(|address| *address != "/" && request.method().is_safe());
        return Ok(page::redirect(
            &Link::to("/sign-in").with("next", back.map_or("", |address| address.as_str())),
        ));
    };
    let sent = from_script
        .or(request
            .extensions()
            .get::<Posted>()
            .map(|posted| posted.get("csrf")))
        .unwrap_or_default();
    // Hashed again, so that the time which the comparison takes says nothing.
    if !request.method().is_safe() && derived("", sent) != derived("", &frame.csrf) {
        return Err(forged().into());
    }
    let _place = app.admission().admit(&actor, &request).await?;
    request.extensions_mut().insert::<Actor>(actor);
    Ok(next.run(request).await)
}

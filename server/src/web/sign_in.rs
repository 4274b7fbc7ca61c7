//! Signing in with a token or through an OpenID Connect issuer, and signing out.

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
};
use casestore_core::{Error, Result};
use serde::Deserialize;

use super::{
    link::Link,
    page::{self, Frame, Notice},
    session::{self, Posted, SESSION},
};
use crate::{
    App,
    extract::InQuery,
    oidc::{Attempt, Oidc},
    problem::Answer,
    sign_in::refused,
};

/// Ties the issuer's answer to the browser that asked.
const ATTEMPT: &str = "casestore_sign_in";

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    frame: Frame,
    next: &'a str,
    issuer: Option<Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arrival {
    next: String,
    token: Option<String>,
}

fn form(app: &App, notice: Option<Notice>, next: &str) -> Answer {
    let issuer = issuer(app)
        .ok()
        .map(|_| Link::to("/sign-in/oidc").with("next", next));
    page::render(&SignInPage {
        frame: Frame {
            notice,
            ..Frame::default()
        },
        next,
        issuer,
    })
}

/// A token in the address signs in, unless another site made the link: that could put someone into its account.
pub(super) async fn show(
    State(app): State<App>,
    frame: Frame,
    headers: HeaderMap,
    InQuery(arrival): InQuery<Arrival>,
) -> Answer {
    // Browsers say where a link came from only to HTTPS and to this machine.
    let is_local = ["127.0.0.1", "localhost", "[::1]"].contains(
        &session::host(&headers)
            .trim_end_matches(char::is_numeric)
            .trim_end_matches(':'),
    );
    let would_know = is_local || headers.contains_key("sec-fetch-site");
    match arrival
        .token
        .filter(|_| would_know && !session::is_from_elsewhere(&headers))
    {
        Some(token) => try_token(&app, &headers, &token, &arrival.next).await,
        None => form(&app, frame.notice, &arrival.next),
    }
}

pub(super) async fn with_token(
    State(app): State<App>,
    headers: HeaderMap,
    Extension(posted): Extension<Posted>,
) -> Answer {
    try_token(&app, &headers, posted.get("token"), posted.get("next")).await
}

async fn try_token(app: &App, headers: &HeaderMap, token: &str, next: &str) -> Answer {
    let Some(secret) = app.repository().begin_token_session(token).await? else {
        let notice = Notice::error(
            "that token is unknown, expired or revoked; check it, or ask an admin for a new one",
        );
        return Ok((StatusCode::UNAUTHORIZED, form(app, Some(notice), next)?).into_response());
    };
    Ok(enter(headers, secret, next))
}

fn is_secure(headers: &HeaderMap) -> bool {
    session::text(headers, "x-forwarded-proto").is_some_and(|scheme| scheme.starts_with("https"))
        || session::text(headers, "origin").is_some_and(|origin| origin.starts_with("https:"))
}

fn with_secret(
    response: Response,
    headers: &HeaderMap,
    name: &'static str,
    secret: String,
) -> Response {
    let mut cookie = page::cookie(name, secret);
    cookie.set_secure(is_secure(headers));
    page::with_cookie(response, cookie)
}

fn enter(headers: &HeaderMap, secret: String, next: &str) -> Response {
    with_secret(
        page::redirect(&Link::local(next).unwrap_or_else(|| Link::to("/"))),
        headers,
        SESSION,
        secret,
    )
}

pub(super) async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Answer {
    app.repository()
        .end_session(&page::read_cookie(&headers, SESSION).unwrap_or_default())
        .await?;
    let page = Link::to("/sign-in");
    Ok(with_secret(
        page::conclude(&page, Ok((page.clone(), "you are signed out".into())))?,
        &headers,
        SESSION,
        String::new(),
    ))
}

fn issuer(app: &App) -> Result<&Oidc> {
    app.oidc()
        .filter(|oidc| oidc.settings.client_id.is_some())
        .ok_or_else(|| Error::not_found("single sign-on is not set up here; sign in with a token"))
}

/// The issuer sends people back only to addresses registered with it, so a false `Host` gains nothing.
fn attempt(headers: &HeaderMap, secret: &str) -> Attempt {
    let scheme = if is_secure(headers) { "https" } else { "http" };
    let [state, nonce, verifier] =
        ["state", "nonce", "verifier"].map(|purpose| session::derived(purpose, secret));
    Attempt {
        callback: format!("{scheme}://{}/sign-in/callback", session::host(headers)),
        state,
        nonce,
        verifier,
    }
}

pub(super) async fn leave_for_issuer(
    State(app): State<App>,
    headers: HeaderMap,
    InQuery(arrival): InQuery<Arrival>,
) -> Answer {
    let secret = format!(
        "{} {}",
        hex::encode(rand::random::<[u8; 32]>()),
        arrival.next
    );
    let address = issuer(&app)?
        .sign_in_address(&attempt(&headers, &secret))
        .await?;
    Ok(with_secret(
        Redirect::to(address.as_str()).into_response(),
        &headers,
        ATTEMPT,
        secret,
    ))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Callback {
    state: String,
    code: Option<String>,
    error: String,
}

pub(super) async fn return_from_issuer(
    State(app): State<App>,
    headers: HeaderMap,
    InQuery(callback): InQuery<Callback>,
) -> Answer {
    let secret = page::read_cookie(&headers, ATTEMPT)
        .filter(|secret| attempt(&headers, secret).state == callback.state);
    let secret = secret
        .ok_or_else(|| refused("this sign-in was not begun in this browser; sign in again"))?;
    let code = callback.code.ok_or_else(|| {
        refused(&format!(
            "the sign-in service refused ({}); sign in again",
            callback.error
        ))
    })?;
    let actor = issuer(&app)?
        .redeem(&attempt(&headers, &secret), &code)
        .await?;
    let next = secret.split_once(' ').map_or("", |(_, next)| next);
    let response = enter(&headers, app.repository().begin_session(actor).await?, next);
    Ok(with_secret(response, &headers, ATTEMPT, String::new()))
}

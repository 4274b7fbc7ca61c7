//! Signing in through an OpenID Connect issuer.

use axum::{
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    secrets,
    sign_in::{SignInParams, issuer, redirect_with_session},
};
use crate::{
    auth::oidc::Attempt,
    http::{
        extract::InQuery,
        origin,
        problem::{Answer, unauthenticated},
    },
    state::App,
    web::cookies,
};

/// Ties the issuer's answer to the browser that asked. It holds a random value, a space, and the
/// page to open afterwards.
const ATTEMPT_COOKIE: &str = "casestore_sign_in";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CallbackParams {
    state: String,
    code: Option<String>,
    error: String,
}

/// Sends the browser to the issuer.
pub(crate) async fn begin(
    State(app): State<App>,
    headers: HeaderMap,
    InQuery(params): InQuery<SignInParams>,
) -> Answer {
    let random = hex::encode(rand::random::<[u8; 32]>());
    let secret = format!("{random} {}", params.next);
    let attempt = derive_attempt(&headers, &secret);
    let address = issuer(&app)?.sign_in_address(&attempt).await?;

    let mut response = Redirect::to(address.as_str()).into_response();
    secrets::set_cookie(&mut response, &headers, ATTEMPT_COOKIE, secret);
    Ok(response)
}

/// Begins a session when the issuer sends the browser back.
pub(crate) async fn finish(
    State(app): State<App>,
    headers: HeaderMap,
    InQuery(callback): InQuery<CallbackParams>,
) -> Answer {
    let not_begun = || unauthenticated("this sign-in was not begun in this browser; sign in again");
    let secret = cookies::read(&headers, ATTEMPT_COOKIE).ok_or_else(not_begun)?;
    let attempt = derive_attempt(&headers, &secret);
    if attempt.state != callback.state {
        return Err(not_begun().into());
    }

    let Some(code) = callback.code else {
        let message = format!(
            "the sign-in service refused ({}); sign in again",
            callback.error
        );
        return Err(unauthenticated(&message).into());
    };
    let actor = issuer(&app)?.redeem(&attempt, &code).await?;
    let session_secret = app.credentials().begin_session(actor).await?;

    let next = secret.split_once(' ').map_or("", |(_, next)| next);
    let mut response = redirect_with_session(&headers, session_secret, next);
    secrets::clear_cookie(&mut response, &headers, ATTEMPT_COOKIE);
    Ok(response)
}

fn derive_attempt(headers: &HeaderMap, secret: &str) -> Attempt {
    Attempt {
        // The issuer redirects only to URLs registered with it, so a false `Host` gains nothing.
        callback: format!("{}/sign-in/callback", origin::of(headers)),
        state: secrets::derive("state", secret),
        nonce: secrets::derive("nonce", secret),
        verifier: secrets::derive("verifier", secret),
    }
}

//! The secrets that a browser keeps in cookies, and the values derived from them.

use axum::{http::HeaderMap, response::Response};
use sha2::{Digest, Sha256};

use crate::{http::origin::is_https, web::cookies};

pub(super) const SESSION_COOKIE: &str = "casestore_session";

/// Over HTTPS the cookie is marked `Secure`.
pub(super) fn set_cookie(
    response: &mut Response,
    request_headers: &HeaderMap,
    name: &'static str,
    secret: String,
) {
    let mut cookie = cookies::build(name, secret);
    cookie.set_secure(is_https(request_headers));
    cookies::set(response, &cookie);
}

pub(super) fn clear_cookie(
    response: &mut Response,
    request_headers: &HeaderMap,
    name: &'static str,
) {
    set_cookie(response, request_headers, name, String::new());
}

/// A value that only the holder of `secret` can know, and that does not give the secret away.
pub(super) fn derive(purpose: &str, secret: &str) -> String {
    let hash = Sha256::new()
        .chain_update(purpose)
        .chain_update([0])
        .chain_update(secret)
        .finalize();
    hex::encode(hash)
}

//! The checks that keep another site from acting in a user's name (cross-site request forgery).

use axum::{extract::Request, http::request::Parts};
use casestore_core::{Error, ErrorKind, Result};

use super::secrets;
use crate::{
    http::origin::{header_text, is_cross_site},
    web::forms::posted::PostedForm,
};

/// Where the pages' script, which sends files and not forms, puts the token.
pub(super) const SCRIPT_HEADER: &str = "casestore-csrf";

pub(super) fn token(session_secret: &str) -> String {
    secrets::derive("csrf", session_secret)
}

/// Refuses a write that the browser says came from another site.
pub(super) fn check_origin(head: &Parts) -> Result<()> {
    if !head.method.is_safe() && is_cross_site(&head.headers) {
        return Err(forged());
    }
    Ok(())
}

/// Refuses a write that does not carry the session's token.
pub(super) fn check_token(request: &Request, expected: &str) -> Result<()> {
    if request.method().is_safe() {
        return Ok(());
    }

    let in_header = header_text(request.headers(), SCRIPT_HEADER);
    let form = request.extensions().get::<PostedForm>();
    let in_form = form.map(|form| form.get("csrf"));
    let sent = in_header.or(in_form).unwrap_or_default();

    // Hashed again, so that the time which the comparison takes says nothing.
    if secrets::derive("", sent) != secrets::derive("", expected) {
        return Err(forged());
    }
    Ok(())
}

fn forged() -> Error {
    Error::new(
        ErrorKind::Forbidden,
        "this form is out of date, or came from another site; check it, and send it again",
    )
}

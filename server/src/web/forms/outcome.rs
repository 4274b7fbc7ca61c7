//! The answer to a form: a redirect, with a notice for the page that it leads to.

use axum::response::Response;
use casestore_core::{Error, ErrorKind, Result};

use crate::{
    http::problem::Answer,
    web::render::{link::Link, notice, response::redirect},
};

/// Goes on to a page, which says what was done.
pub(crate) fn succeeded(to: &Link, message: &str) -> Response {
    let mut response = redirect(to);
    notice::set_done(&mut response, message);
    response
}

/// Goes `back` with the reason, if the user can put it right. Any other error gets the error page.
pub(crate) fn failed(back: &Link, error: Error) -> Answer {
    match error.kind() {
        ErrorKind::Invalid | ErrorKind::Conflict | ErrorKind::Stale => {
            let mut response = redirect(back);
            notice::set_error(&mut response, &error.to_string());
            Ok(response)
        }
        _ => Err(error.into()),
    }
}

/// For an action that leads to the same page whether it succeeds or not.
pub(crate) fn return_to(page: &Link, result: Result<&str>) -> Answer {
    match result {
        Ok(message) => Ok(succeeded(page, message)),
        Err(error) => failed(page, error),
    }
}

//! The message at the top of a page. A cookie carries it from an action to the page that follows.

use axum::{http::HeaderMap, response::Response};

use super::show;
use crate::web::cookies;

const COOKIE: &str = "casestore_notice";
const MAX_COOKIE_BYTES: usize = 1000;

#[derive(Clone)]
pub(crate) struct Notice {
    pub is_error: bool,
    pub text: String,
}

impl Notice {
    pub fn error(text: &str) -> Self {
        Self {
            is_error: true,
            text: show::sentence(text),
        }
    }

    /// The notice that the last action left.
    pub fn from_cookie(headers: &HeaderMap) -> Option<Self> {
        let cookie = cookies::read(headers, COOKIE)?;
        let (kind, text) = cookie.split_once(':')?;
        Some(Self {
            is_error: kind == "error",
            text: show::sentence(text),
        })
    }
}

/// Has the next page say that an action succeeded.
pub(crate) fn set_done(response: &mut Response, text: &str) {
    set_cookie(response, format!("done:{text}"));
}

/// Has the next page say why an action was refused.
pub(crate) fn set_error(response: &mut Response, text: &str) {
    set_cookie(response, format!("error:{text}"));
}

pub(crate) fn clear(response: &mut Response) {
    set_cookie(response, String::new());
}

fn set_cookie(response: &mut Response, mut value: String) {
    value.truncate(value.floor_char_boundary(MAX_COOKIE_BYTES));
    cookies::set(response, &cookies::build(COOKIE, value));
}

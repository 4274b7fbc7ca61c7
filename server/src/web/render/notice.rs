//! The messages at the top of a page. A cookie carries one from an action to the page that follows.

use axum::{http::HeaderMap, response::Response};

use crate::web::cookies;

const COOKIE: &str = "casestore_notice";
const MAX_COOKIE_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Done,
    Warning,
    Error,
}

#[derive(Clone)]
pub(crate) struct Notice {
    pub tone: Tone,
    pub text: String,
    /// Shown below the text, to be copied.
    pub secret: Option<String>,
}

impl Notice {
    fn new(tone: Tone, text: &str) -> Self {
        Self {
            tone,
            text: text.to_owned(),
            secret: None,
        }
    }

    pub fn done(text: &str) -> Self {
        Self::new(Tone::Done, text)
    }

    pub fn warning(text: &str) -> Self {
        Self::new(Tone::Warning, text)
    }

    pub fn error(text: &str) -> Self {
        Self::new(Tone::Error, text)
    }

    pub fn with_secret(text: &str, secret: String) -> Self {
        Self {
            secret: Some(secret),
            ..Self::done(text)
        }
    }

    /// The notice that the last action left.
    pub fn from_cookie(headers: &HeaderMap) -> Option<Self> {
        Some(Self::done(
            cookies::read(headers, COOKIE)?.strip_prefix("done:")?,
        ))
    }

    pub fn class(&self) -> &'static str {
        match self.tone {
            Tone::Done => "notice",
            Tone::Warning => "notice warn",
            Tone::Error => "notice error",
        }
    }

    pub fn role(&self) -> &'static str {
        match self.tone {
            Tone::Error => "alert",
            _ => "status",
        }
    }
}

/// Has the next page say that an action succeeded.
pub(crate) fn set_done(response: &mut Response, text: &str) {
    set_cookie(response, format!("done:{text}"));
}

pub(crate) fn clear(response: &mut Response) {
    set_cookie(response, String::new());
}

fn set_cookie(response: &mut Response, mut value: String) {
    value.truncate(value.floor_char_boundary(MAX_COOKIE_BYTES));
    cookies::set(response, &cookies::build(COOKIE, value));
}

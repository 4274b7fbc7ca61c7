//! What every page has: its frame, its headers, and the notice that an action leaves for the next.

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderValue, header, request::Parts},
    response::{Html, IntoResponse, Redirect, Response},
};
use casestore_core::{Actor, Error, ErrorKind, Result, Role, shown};
use cookie::{Cookie, SameSite};

use super::link::Link;
use crate::problem::{Answer, Problem};

pub(super) const NOTICE: &str = "casestore_notice";
const NOTICE_BYTES: usize = 1000;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; frame-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone, Default)]
pub(super) struct Frame {
    pub actor: Option<Actor>,
    /// Every form sends it back, which another site cannot do.
    pub csrf: String,
    pub notice: Option<Notice>,
    /// What the box at the top holds.
    pub query: String,
}

#[derive(Clone)]
pub(super) struct Notice {
    pub is_error: bool,
    pub text: String,
}

impl Notice {
    pub fn error(text: &str) -> Self {
        Self {
            is_error: true,
            text: sentence(text),
        }
    }

    pub fn left_for(request: &HeaderMap) -> Option<Self> {
        let cookie = read_cookie(request, NOTICE)?;
        let (kind, text) = cookie.split_once(':')?;
        Some(Self {
            is_error: kind == "error",
            text: sentence(text),
        })
    }
}

/// An error's message as a page shows it.
pub(super) fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at(message.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}

impl Frame {
    fn has_role(&self, role: Role) -> bool {
        self.actor.as_ref().is_some_and(|actor| actor.role >= role)
    }

    pub fn may_write(&self) -> bool {
        self.has_role(Role::Writer)
    }

    pub fn is_admin(&self) -> bool {
        self.has_role(Role::Admin)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Frame {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(parts.extensions.remove().unwrap_or_default())
    }
}

pub(super) fn render(page: &impl Template) -> Answer {
    let html = page
        .render()
        .map_err(|cause| Error::internal("cannot write the page").caused_by(&cause))?;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Html(in_true_order(html))).into_response())
}

/// Keeps users' text from reversing what follows it. A form's value must come back as it was, so it is only escaped.
fn in_true_order(html: String) -> String {
    if !html.contains(shown::is_direction_control) {
        return html;
    }
    let escaped = |value: &str| {
        let escape = |c: char| {
            if shown::is_direction_control(c) {
                format!("&#{};", u32::from(c))
            } else {
                c.into()
            }
        };
        value.chars().map(escape).collect::<String>()
    };
    let mut safe = String::with_capacity(html.len());
    // Users' own angle brackets are escaped by now, so each piece is a tag and then the text after it.
    for piece in html.split_inclusive('<') {
        let (tag, text) = piece.split_at(piece.find('>').unwrap_or(0));
        safe.push_str(&escaped(tag));
        safe.push_str(&if tag.starts_with("textarea") {
            escaped(text).into()
        } else {
            shown::in_true_order(text)
        });
    }
    safe
}

pub(super) fn redirect(to: &Link) -> Response {
    Redirect::to(&to.to_string()).into_response()
}

/// Ends an action: on to where it leads, or `back` with the reason why it was refused.
pub(super) fn conclude(back: &Link, outcome: Result<(Link, String)>) -> Answer {
    let (to, mut notice) = match outcome {
        Ok((to, done)) => (to, format!("done:{done}")),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Invalid | ErrorKind::Conflict | ErrorKind::Stale
            ) =>
        {
            (back.clone(), format!("error:{error}"))
        }
        Err(error) => return Err(error.into()),
    };
    notice.truncate(notice.floor_char_boundary(NOTICE_BYTES));
    Ok(with_cookie(redirect(&to), cookie(NOTICE, notice)))
}

pub(super) fn read_cookie(request: &HeaderMap, name: &str) -> Option<String> {
    let lines = request
        .get_all(header::COOKIE)
        .into_iter()
        .filter_map(|line| std::str::from_utf8(line.as_bytes()).ok());
    lines
        .flat_map(Cookie::split_parse_encoded)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

/// Lax, so that a link from a claims system opens signed in. An empty value removes it.
pub(super) fn cookie(name: &'static str, value: String) -> Cookie<'static> {
    let mut cookie = Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .build();
    if cookie.value().is_empty() {
        cookie.make_removal();
    }
    cookie
}

pub(super) fn with_cookie(mut response: Response, cookie: Cookie<'_>) -> Response {
    if let Ok(value) = HeaderValue::try_from(cookie.encoded().to_string()) {
        response.headers_mut().append(header::SET_COOKIE, value);
    }
    response
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    frame: Frame,
    title: &'a str,
    detail: String,
}

pub(super) fn framed_failure(frame: Frame, problem: &Problem) -> Response {
    let title = match problem.status {
        404 => "Nothing here",
        401 | 403 => "Not allowed",
        503 => "Not available just now",
        500.. => "Something went wrong",
        _ => "That did not work",
    };
    (
        problem.status(),
        render(&FailurePage {
            frame,
            title,
            detail: sentence(&problem.detail),
        }),
    )
        .into_response()
}

pub(crate) fn failure(problem: &Problem) -> Response {
    framed_failure(Frame::default(), problem)
}

//! A page as an HTTP response, with the headers and the escaping that every page gets.

use askama::Template;
use axum::{
    http::header,
    response::{Html, IntoResponse, Redirect, Response},
};
use casestore_core::{Error, shown};

use super::link::Link;
use crate::http::problem::Answer;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; frame-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

pub(crate) fn render(page: &impl Template) -> Answer {
    let html = page
        .render()
        .map_err(|cause| Error::internal("cannot write the page").caused_by(&cause))?;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Html(neutralise_direction_controls(html))).into_response())
}

/// Whether [`render`] made the response: nothing else sets this header.
pub(crate) fn is_page(response: &Response) -> bool {
    response.headers().contains_key(header::REFERRER_POLICY)
}

pub(crate) fn redirect(to: &Link) -> Response {
    Redirect::to(&to.to_string()).into_response()
}

/// Keeps users' text from reversing what follows it. A form's value must come back as it was, so
/// there the controls are only escaped.
fn neutralise_direction_controls(html: String) -> String {
    if !html.contains(shown::is_direction_control) {
        return html;
    }

    let mut safe = String::with_capacity(html.len());
    // Users' own angle brackets are escaped by now, so each piece is a tag and the text after it.
    for piece in html.split_inclusive('<') {
        let (tag, text) = piece.split_at(piece.find('>').unwrap_or(0));
        push_escaped(&mut safe, tag);
        if tag.starts_with("textarea") {
            push_escaped(&mut safe, text);
        } else {
            safe.push_str(&shown::in_true_order(text));
        }
    }
    safe
}

/// Appends `text`, with each direction control as a character reference.
fn push_escaped(html: &mut String, text: &str) {
    for character in text.chars() {
        if shown::is_direction_control(character) {
            html.push_str(&format!("&#{};", u32::from(character)));
        } else {
            html.push(character);
        }
    }
}

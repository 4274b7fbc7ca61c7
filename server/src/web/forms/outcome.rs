//! The answer to a form that has taken effect.

use axum::response::Response;

use super::{posted::PostedForm, reshow::Reshow};
use crate::web::render::{
    link::Link,
    notice::{self, Notice},
    response::redirect,
};

/// Marks such an answer, with the page that it leads to.
#[derive(Clone)]
pub(super) struct Done(pub Link);

/// Goes on to a page.
pub(crate) fn go_on(to: &Link) -> Response {
    let mut response = redirect(to);
    response.extensions_mut().insert(Done(to.clone()));
    response
}

/// Goes on to a page, which says what was done.
pub(crate) fn succeeded(to: &Link, message: &str) -> Response {
    let mut response = go_on(to);
    notice::set_done(&mut response, message);
    response
}

/// Shows the page at once, for notices that no cookie should carry: a secret, or a document's words.
pub(crate) fn succeeded_with(to: &Link, notices: Vec<Notice>) -> Response {
    Reshow::new(to.clone(), PostedForm::default(), notices).attach_to(go_on(to))
}

/// As [`succeeded`], with any warnings below the message.
pub(crate) fn succeeded_despite(to: &Link, message: &str, warnings: &[String]) -> Response {
    if warnings.is_empty() {
        return succeeded(to, message);
    }
    let mut notices = vec![Notice::done(message)];
    notices.extend(warnings.iter().map(|warning| Notice::warning(warning)));
    succeeded_with(to, notices)
}

//! Answers a form with a page as it is now, with notices and with what was typed. A redirect could carry neither.

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::Response,
};
use tower::ServiceExt;

use super::posted::PostedForm;
use crate::web::render::{link::Link, notice::Notice, response::is_page};

/// On a response, it asks for that. On the page's request, it fills in the frame.
#[derive(Clone)]
pub(crate) struct Reshow {
    page: Link,
    pub unsaved: PostedForm,
    pub notices: Vec<Notice>,
}

impl Reshow {
    pub fn new(page: Link, unsaved: PostedForm, notices: Vec<Notice>) -> Self {
        Self {
            page,
            unsaved,
            notices,
        }
    }

    /// `response` is sent as it is if the address leads to no page.
    pub fn attach_to(self, mut response: Response) -> Response {
        response.extensions_mut().insert(self);
        response
    }
}

/// `pages` has all the routes, without this layer.
pub(crate) async fn reshow(State(pages): State<Router>, request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let old_cookies: Vec<_> = request
        .headers()
        .get_all(header::COOKIE)
        .iter()
        .cloned()
        .collect();
    let mut answer = next.run(request).await;
    let Some(reshow) = answer.extensions_mut().remove::<Reshow>() else {
        return answer;
    };

    let new_cookies: Vec<_> = answer
        .headers()
        .get_all(header::SET_COOKIE)
        .iter()
        .cloned()
        .collect();
    let mut request = Request::get(reshow.page.to_string()).extension(reshow);
    // The first cookie of a name counts, so a session that has just begun comes before the one that ended.
    for cookie in new_cookies
        .iter()
        .filter_map(without_attributes)
        .chain(old_cookies)
    {
        request = request.header(header::COOKIE, cookie);
    }
    let Ok(request) = request.body(Body::empty()) else {
        return answer;
    };
    let Ok(mut page) = pages.oneshot(request).await;
    if !is_page(&page) {
        return answer;
    }
    *page.status_mut() = match answer.status() {
        status if status.is_redirection() => StatusCode::OK,
        status => status,
    };
    for cookie in new_cookies {
        page.headers_mut().append(header::SET_COOKIE, cookie);
    }
    page
}

fn without_attributes(set_cookie: &HeaderValue) -> Option<HeaderValue> {
    set_cookie.to_str().ok()?.split(';').next()?.parse().ok()
}

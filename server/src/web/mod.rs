//! The web pages. They call the same operations as the API, and files pass through its handlers.

mod assets;
mod case;
mod case_details;
mod charts;
mod document;
mod edits;
mod history;
mod home;
mod link;
mod operations;
mod page;
mod reference;
mod search;
mod session;
mod show;
mod sign_in;
mod survey;
mod tokens;

use axum::{
    Router, middleware,
    routing::{get, post},
};

pub(crate) use self::page::failure;
use crate::{App, api};

pub(crate) fn routes(app: &App) -> Router<App> {
    let signed_in = Router::new()
        .route("/", get(home::show))
        .route("/suggestions", get(home::suggest))
        .route("/cases", get(home::open))
        .route("/cases/{case}", get(case::documents))
        .route("/cases/{case}/trash", get(case::trash))
        .route(
            "/cases/{case}/details",
            get(case_details::show).post(case_details::act),
        )
        .route("/cases/{case}/history", get(history::of_case))
        .route("/cases/{case}/export", get(api::export::export_case))
        .route(
            "/cases/{case}/documents",
            post(api::documents::create_document),
        )
        .route(
            "/cases/{case}/documents/{id}",
            get(document::show).post(document::act),
        )
        .route(
            "/cases/{case}/documents/{id}/history",
            get(history::of_document),
        )
        .route(
            "/cases/{case}/documents/{id}/preview",
            get(document::preview),
        )
        .route(
            "/cases/{case}/documents/{id}/content",
            get(api::content::get_content).post(api::content::put_content),
        )
        .route(
            "/cases/{case}/documents/{id}/checkin",
            post(api::versions::check_in),
        )
        .route("/documents/{id}", get(document::find))
        .route("/search", get(search::show))
        .route("/export", get(api::export::export_search))
        .route("/operations", get(operations::show).post(operations::act))
        .route("/operations/tokens", get(tokens::show).post(tokens::act))
        .route("/sign-out", post(sign_in::sign_out))
        .route_layer(middleware::from_fn_with_state(
            app.clone(),
            session::require,
        ));
    signed_in
        .route("/sign-in", get(sign_in::show).post(sign_in::with_token))
        .route("/sign-in/oidc", get(sign_in::leave_for_issuer))
        .route("/sign-in/callback", get(sign_in::return_from_issuer))
        .route("/api", get(reference::show))
        .route_layer(middleware::from_fn_with_state(
            app.clone(),
            session::recognise,
        ))
        .route("/assets/{name}", get(assets::send))
}

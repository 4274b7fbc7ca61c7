//! Making, listing and revoking tokens.

use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{NewToken, TokenInfo};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    admission::policy::{Class, Policy},
    http::{
        extract::{Caller, InBody, InPath},
        problem::Answer,
        routes::Routes,
    },
    state::App,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api(routes!(list_tokens), Policy::admin(Class::Read))
        .api(routes!(create_token), Policy::admin(Class::Write))
        .api(routes!(revoke_token), Policy::admin(Class::Write))
}

#[derive(Serialize, ToSchema)]
struct CreatedToken {
    /// The secret. It is shown only here.
    token: String,
    #[serde(flatten)]
    info: TokenInfo,
}

#[derive(Serialize, ToSchema)]
struct TokenList {
    tokens: Vec<TokenInfo>,
}

/// Make a token
#[utoipa::path(post, path = "/v1/tokens", tag = "tokens", request_body = NewToken, responses((status = CREATED, body = CreatedToken)))]
async fn create_token(
    Caller { actor, repository }: Caller,
    InBody(new): InBody<NewToken>,
) -> Answer<(StatusCode, Json<CreatedToken>)> {
    let (token, info) = repository.create_token(&actor, new).await?;
    Ok((StatusCode::CREATED, Json(CreatedToken { token, info })))
}

/// List tokens
#[utoipa::path(get, path = "/v1/tokens", tag = "tokens", responses((status = OK, body = TokenList)))]
async fn list_tokens(Caller { actor, repository }: Caller) -> Answer<Json<TokenList>> {
    let tokens = repository.tokens(&actor).await?;
    Ok(Json(TokenList { tokens }))
}

/// Revoke a token by its ID or secret, or all tokens of a name
#[utoipa::path(delete, path = "/v1/tokens/{token}", tag = "tokens", params(("token" = String, Path)), responses((status = OK, body = TokenList)))]
async fn revoke_token(
    State(app): State<App>,
    Caller { actor, repository }: Caller,
    InPath(token): InPath<String>,
) -> Answer<Json<TokenList>> {
    let tokens = repository.revoke_tokens(&actor, &token).await?;
    app.token_cache().clear();
    Ok(Json(TokenList { tokens }))
}

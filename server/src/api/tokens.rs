use axum::{Json, extract::State, http::StatusCode};
use casestore_core::{NewToken, TokenInfo};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    App,
    extract::{Caller, InBody, InPath},
    problem::Answer,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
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
    caller: Caller,
    InBody(new): InBody<NewToken>,
) -> Answer<(StatusCode, Json<CreatedToken>)> {
    let (token, info) = caller.repository.create_token(&caller.actor, new).await?;
    Ok((StatusCode::CREATED, Json(CreatedToken { token, info })))
}

/// List tokens
#[utoipa::path(get, path = "/v1/tokens", tag = "tokens", responses((status = OK, body = TokenList)))]
async fn list_tokens(caller: Caller) -> Answer<Json<TokenList>> {
    Ok(Json(TokenList {
        tokens: caller.repository.tokens(&caller.actor).await?,
    }))
}

/// Revoke a token by its ID or secret, or all tokens of a name
#[utoipa::path(delete, path = "/v1/tokens/{token}", tag = "tokens", params(("token" = String, Path)), responses((status = OK, body = TokenList)))]
async fn revoke_token(
    State(app): State<App>,
    caller: Caller,
    InPath(token): InPath<String>,
) -> Answer<Json<TokenList>> {
    let tokens = caller
        .repository
        .revoke_tokens(&caller.actor, &token)
        .await?;
    app.tokens().clear();
    Ok(Json(TokenList { tokens }))
}

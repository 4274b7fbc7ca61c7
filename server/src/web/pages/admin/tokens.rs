//! Creating, listing and revoking tokens.

use std::time::Duration;

use askama::Template;
use axum::{Extension, extract::State};
use casestore_core::{Error, NewToken, Result, TokenInfo};
use jiff::Timestamp;

use crate::{
    http::{extract::Caller, problem::Answer},
    state::App,
    web::{
        forms::{outcome, posted::PostedForm},
        render::{
            frame::Frame,
            link::Link,
            notice::Notice,
            response::render,
            show::{self, ShowTime},
        },
    },
};

const SECONDS_PER_DAY: u64 = 24 * 3600;

#[derive(Template)]
#[template(path = "admin/tokens.html")]
struct TokensPage {
    frame: Frame,
    tokens: Vec<TokenInfo>,
    now: Timestamp,
}

pub(crate) async fn show(caller: Caller, frame: Frame) -> Answer {
    render(&TokensPage {
        frame,
        tokens: caller.repository.tokens(&caller.actor).await?,
        now: caller.repository.environment().now(),
    })
}

pub(crate) async fn act(
    State(app): State<App>,
    caller: Caller,
    Extension(form): Extension<PostedForm>,
) -> Answer {
    let here = Link::to("/operations/tokens");
    if form.action() == "revoke" {
        return Ok(outcome::succeeded(
            &here,
            revoke(&app, &caller, &form).await?,
        ));
    }
    let (secret, token) = create(&caller, &form).await?;
    let text = format!(
        "the token for {} is shown only this once. Copy it now",
        token.name
    );
    Ok(outcome::succeeded_with(
        &here,
        vec![Notice::with_secret(&text, secret)],
    ))
}

async fn revoke(app: &App, caller: &Caller, form: &PostedForm) -> Result<&'static str> {
    let Caller { actor, repository } = caller;
    let result = repository.revoke_tokens(actor, form.get("token")).await;
    // Even after an error, since the write may have gone through.
    app.token_cache().clear();
    result?;
    Ok("the token is revoked")
}

async fn create(caller: &Caller, form: &PostedForm) -> Result<(String, TokenInfo)> {
    let Caller { actor, repository } = caller;
    let mut token = NewToken::new(form.get("name"), form.get("role").parse()?);
    if let Some(days) = form.non_empty("days") {
        let days: u16 = days.parse().map_err(|_| {
            Error::invalid(format!(
                "{days:?} is not a number of days up to {}; correct it, or leave it empty",
                u16::MAX
            ))
        })?;
        let lifetime = Duration::from_secs(u64::from(days) * SECONDS_PER_DAY);
        token.expires_at = Some(repository.environment().after(lifetime));
    }
    token.groups = form.groups();
    repository.create_token(actor, token).await
}

//! For admins: making, listing and revoking tokens.

use std::time::Duration;

use askama::Template;
use axum::{Extension, extract::State};
use casestore_core::{NewToken, Result, TokenInfo};

use super::{
    link::Link,
    page::{self, Frame},
    session::Posted,
    show::{self, ShowTime},
};
use crate::{App, extract::Caller, problem::Answer};

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokensPage {
    frame: Frame,
    tokens: Vec<TokenInfo>,
    made: Option<(String, TokenInfo)>,
}

pub(super) async fn show(caller: Caller, frame: Frame) -> Answer {
    page::render(&TokensPage {
        frame,
        tokens: caller.repository.tokens(&caller.actor).await?,
        made: None,
    })
}

pub(super) async fn act(
    State(app): State<App>,
    caller: Caller,
    frame: Frame,
    Extension(posted): Extension<Posted>,
) -> Answer {
    let here = Link::to("/operations/tokens");
    if posted.get("action") == "revoke" {
        let revoked = caller
            .repository
            .revoke_tokens(&caller.actor, posted.get("token"))
            .await;
        app.tokens().clear();
        return page::conclude(
            &here,
            revoked.map(|_| (here.clone(), "the token is revoked".to_owned())),
        );
    }
    match create(&caller, &posted).await {
        // No redirect here: it would have to carry the secret.
        Ok(made) => page::render(&TokensPage {
            frame,
            tokens: caller.repository.tokens(&caller.actor).await?,
            made: Some(made),
        }),
        Err(error) => page::conclude(&here, Err(error)),
    }
}

async fn create(
    Caller { actor, repository }: &Caller,
    posted: &Posted,
) -> Result<(String, TokenInfo)> {
    let mut new = NewToken::new(posted.get("name"), posted.get("role").parse()?);
    let days = posted
        .unless_empty("days")
        .map(|days| days.parse::<u16>())
        .transpose()
        .map_err(|_| posted.unknown())?;
    new.expires_at = days.map(|days| {
        repository
            .environment()
            .after(Duration::from_secs(u64::from(days) * 24 * 3600))
    });
    new.groups = posted.lines("groups");
    repository.create_token(actor, new).await
}

//! From a bearer token to an [`Actor`].

use std::{collections::HashMap, time::Duration};

use axum::{
    extract::{Request, State},
    http::header,
    middleware::Next,
};
use casestore_core::{Actor, Error, ErrorKind, Result};
use jiff::Timestamp;
use parking_lot::RwLock;

use crate::{App, problem::Answer};

/// So also the longest that a token revoked on another node goes on working here.
const REMEMBER: Duration = Duration::from_secs(2);
const MOST_REMEMBERED: usize = 10_000;

/// Saves a read of the store on most requests.
#[derive(Default)]
pub(crate) struct TokenCache(RwLock<HashMap<String, (Actor, Timestamp)>>);

impl TokenCache {
    pub fn clear(&self) {
        self.0.write().clear();
    }
}

pub(crate) fn refused(message: &str) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}

impl App {
    pub(crate) async fn sign_in(&self, secret: &str) -> Result<Actor> {
        let environment = self.repository().environment();
        if let Some((actor, _)) = self
            .tokens()
            .0
            .read()
            .get(secret)
            .filter(|(_, until)| *until > environment.now())
        {
            return Ok(actor.clone());
        }
        let until = environment.after(REMEMBER);
        let (actor, expires_at) = match self.oidc().filter(|_| secret.contains('.')) {
            Some(oidc) => oidc.actor(&oidc.claims(secret, &oidc.settings.audience).await?)?,
            None => {
                let token = self.repository().find_token(secret).await?;
                let token = token.ok_or_else(|| {
                    refused("the token is unknown, expired or revoked; ask an admin for a new one")
                })?;
                (
                    Actor::new(token.name, token.role, token.groups),
                    token.expires_at,
                )
            }
        };
        let mut remembered = self.tokens().0.write();
        if remembered.len() >= MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(
            secret.to_owned(),
            (
                actor.clone(),
                expires_at.map_or(until, |end| end.min(until)),
            ),
        );
        Ok(actor)
    }
}

pub(crate) async fn require_token(
    State(app): State<App>,
    mut request: Request,
    next: Next,
) -> Answer {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, secret)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    else {
        return Err(refused(
            "send `Authorization: Bearer TOKEN`; an admin makes one with `casestore token create`",
        )
        .into());
    };
    let actor = app.sign_in(secret.trim()).await?;
    request.extensions_mut().insert(actor);
    Ok(next.run(request).await)
}

//! From a token's or a browser session's secret to whom it stands for.
//!
//! Sessions are stored, so that every node honours one and signing out ends it.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Action, Actor, AuditEvent, ControlTables, Result, Role, TokenInfo,
    storage::{
        stores::Stores,
        tables::{SESSIONS, TOKENS},
    },
};

const SESSION_LENGTH: Duration = Duration::from_secs(10 * 3600);
/// Each new session clears away this many that have ended, so they cannot pile up.
const SESSIONS_SWEPT: usize = 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Session {
    /// A token's hash. The session ends when the token does.
    Token(String),
    Person {
        name: String,
        role: Role,
        groups: Vec<String>,
    },
}

/// A secret of 256 random bits cannot be guessed from its hash, so it needs no salt or slow hash.
pub(crate) fn hash_secret(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// A session's secret and its row's name both begin with the second in which it ends.
fn session_end(secret_or_name: &str) -> i64 {
    secret_or_name
        .split_once('.')
        .and_then(|(end, _)| end.parse().ok())
        .unwrap_or(0)
}

fn session_row_name(secret: &str) -> String {
    format!("{:012}.{}", session_end(secret), hash_secret(secret))
}

/// Tokens and browser sessions, for whatever signs people in. It can begin a session for anyone.
pub struct Credentials {
    stores: Arc<Stores>,
    control: ControlTables,
}

impl Credentials {
    pub(crate) fn new(stores: &Arc<Stores>) -> Self {
        Self {
            stores: stores.clone(),
            control: ControlTables::new(stores),
        }
    }

    /// The token with this secret, unless it has expired or been revoked.
    pub async fn find_token(&self, secret: &str) -> Result<Option<TokenInfo>> {
        self.token_by_hash(&hash_secret(secret)).await
    }

    /// The new session's secret, unless the token is unknown, expired or revoked.
    pub async fn begin_token_session(&self, token: &str) -> Result<Option<String>> {
        let Some(TokenInfo { id, name, .. }) = self.find_token(token).await? else {
            return Ok(None);
        };
        let session = Session::Token(hash_secret(token));
        self.begin(&session, &name, &format!("token {id}"))
            .await
            .map(Some)
    }

    /// The secret of a new session for someone whom the caller has identified.
    pub async fn begin_session(&self, actor: Actor) -> Result<String> {
        let Actor {
            name, role, groups, ..
        } = actor;
        let session = Session::Person {
            name: name.clone(),
            role,
            groups,
        };
        self.begin(&session, &name, &format!("single sign-on, {role}"))
            .await
    }

    /// Whose session this is, unless it has ended.
    pub async fn find_session(&self, secret: &str) -> Result<Option<Actor>> {
        if session_end(secret) <= self.stores.now().as_second() {
            return Ok(None);
        }
        let Some(row) = self
            .control
            .row(&SESSIONS, &session_row_name(secret))
            .await?
        else {
            return Ok(None);
        };
        match row.value {
            Session::Person { name, role, groups } => Ok(Some(Actor::new(name, role, groups))),
            Session::Token(hash) => {
                let token = self.token_by_hash(&hash).await?;
                Ok(token.map(|token| Actor::new(token.name, token.role, token.groups)))
            }
        }
    }

    /// Signs out. It succeeds if there is no such session.
    pub async fn end_session(&self, secret: &str) -> Result<()> {
        let name = session_row_name(secret);
        let Some(row) = self.control.row::<Session>(&SESSIONS, &name).await? else {
            return Ok(());
        };
        let mut writes = vec![SESSIONS.remove(&row)];
        if let Some(actor) = self.find_session(secret).await? {
            let event = AuditEvent::blank(self.stores.now(), &actor.name, Action::SignedOut);
            writes.extend(self.stores.event_writes(event)?);
        }
        self.stores.commit_even_in_restore(writes).await?;
        Ok(())
    }

    /// Whether a token that is still good gives just this actor's name, role and groups.
    pub(crate) async fn has_token(&self, actor: &Actor) -> Result<bool> {
        let now = self.stores.now();
        let rows = self.control.all_rows::<TokenInfo>(&TOKENS).await?;
        Ok(rows.into_iter().map(|row| row.value).any(|token| {
            token.expires_at.is_none_or(|end| end > now)
                && token.name == actor.name
                && token.role == actor.role
                && token.groups == actor.groups
        }))
    }

    async fn token_by_hash(&self, hash: &str) -> Result<Option<TokenInfo>> {
        let row = self.control.row::<TokenInfo>(&TOKENS, hash).await?;
        let now = self.stores.now();
        Ok(row
            .map(|row| row.value)
            .filter(|token| token.expires_at.is_none_or(|end| end > now)))
    }

    async fn begin(&self, session: &Session, name: &str, how: &str) -> Result<String> {
        let end = self.stores.environment.after(SESSION_LENGTH).as_second();
        let secret = format!("{end}.{}", hex::encode(rand::random::<[u8; 32]>()));
        let event = AuditEvent::of_repository(self.stores.now(), name, Action::SignedIn, how);
        let mut writes = self.stores.event_writes(event)?;
        writes.push(SESSIONS.put(&session_row_name(&secret), session)?);
        self.stores.commit_even_in_restore(writes).await?;

        let oldest = self
            .control
            .rows::<Session>(&SESSIONS, None, SESSIONS_SWEPT)
            .await?;
        let now = self.stores.now().as_second();
        let ended = oldest.iter().filter(|row| session_end(&row.name) < now);
        self.stores
            .kv
            .delete_many(ended.map(|row| SESSIONS.key(&row.name)).collect())
            .await?;
        Ok(secret)
    }
}

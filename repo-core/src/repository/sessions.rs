//! Browser sessions. They are stored, so that every node honours one and signing out ends it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Repository, Table, tokens::hash};
use crate::{Actor, Result, Role};

const SESSIONS: Table = Table::new("sessions");
const LENGTH: Duration = Duration::from_secs(10 * 3600);
/// Each new session clears away this many that have ended, so they cannot pile up.
const SWEPT: usize = 20;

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

/// A secret begins with the second in which it ends, so rows lie in that order.
fn row_name(secret: &str) -> (i64, String) {
    let end = secret
        .split_once('.')
        .and_then(|(end, _)| end.parse().ok())
        .unwrap_or(0);
    (end, format!("{end:012}.{}", hash(secret)))
}

impl Repository {
    /// The new session's secret, unless the token is unknown, expired or revoked.
    pub async fn begin_token_session(&self, token: &str) -> Result<Option<String>> {
        match self.find_token(token).await? {
            Some(_) => self.begin(&Session::Token(hash(token))).await.map(Some),
            None => Ok(None),
        }
    }

    /// The secret of a new session for someone whom the caller has identified.
    pub async fn begin_session(&self, Actor { name, role, groups }: Actor) -> Result<String> {
        self.begin(&Session::Person { name, role, groups }).await
    }

    async fn begin(&self, session: &Session) -> Result<String> {
        let random = hex::encode(rand::random::<[u8; 32]>());
        let secret = format!("{}.{random}", self.environment().after(LENGTH).as_second());
        self.write_rows(vec![SESSIONS.put(&row_name(&secret).1, session)?])
            .await?;
        let oldest = self.rows::<Session>(&SESSIONS, None, SWEPT).await?;
        let ended = oldest
            .iter()
            .filter(|row| row_name(&row.name).0 < self.environment().now().as_second());
        self.kv()
            .delete_many(ended.map(|row| SESSIONS.remove(row).key).collect())
            .await?;
        Ok(secret)
    }

    /// Whose session this is, unless it has ended.
    pub async fn find_session(&self, secret: &str) -> Result<Option<Actor>> {
        let (end, name) = row_name(secret);
        if end <= self.environment().now().as_second() {
            return Ok(None);
        }
        Ok(
            match self.row(&SESSIONS, &name).await?.map(|row| row.value) {
                None => None,
                Some(Session::Person { name, role, groups }) => {
                    Some(Actor::new(name, role, groups))
                }
                Some(Session::Token(hash)) => self
                    .token_by_hash(&hash)
                    .await?
                    .map(|token| Actor::new(token.name, token.role, token.groups)),
            },
        )
    }

    pub async fn end_session(&self, secret: &str) -> Result<()> {
        self.kv()
            .delete_many(vec![crate::keys::control(&SESSIONS, &row_name(secret).1)])
            .await
    }
}

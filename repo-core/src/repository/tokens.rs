//! API tokens. Only their hashes are stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Repository, Table, restore_state::no_restore_condition};
use crate::{Actor, Error, Result, Role, limits};

const TOKENS: Table = Table::new("tokens");

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewToken {
    /// Who uses it. The history shows this name.
    pub name: String,
    pub role: Role,
    #[serde(default)]
    pub groups: Vec<String>,
    pub expires_at: Option<Timestamp>,
}

impl NewToken {
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self {
            name: name.into(),
            role,
            groups: Vec::new(),
            expires_at: None,
        }
    }
}

/// All about a token but the secret itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct TokenInfo {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    pub created_at: Timestamp,
    pub created_by: String,
    pub expires_at: Option<Timestamp>,
}

// A secret of 256 random bits cannot be guessed from its hash, so it needs no salt or slow hash.
pub(super) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Repository {
    /// Returns the secret, which cannot be read again.
    pub async fn create_token(&self, actor: &Actor, new: NewToken) -> Result<(String, TokenInfo)> {
        actor.require(Role::Admin)?;
        limits::check_line("the token's name", &new.name, limits::LABEL_BYTES)?;
        let now = self.environment().now();
        if new.expires_at.is_some_and(|end| end <= now) {
            return Err(Error::invalid(
                "expires_at has already passed; give a time in the future",
            ));
        }
        let secret = format!("cst_{}", hex::encode(rand::random::<[u8; 32]>()));
        let info = TokenInfo {
            id: self.environment().random_name(),
            name: new.name,
            role: new.role,
            groups: crate::actor::tidy_groups(&new.groups)?,
            created_at: now,
            created_by: actor.name.clone(),
            expires_at: new.expires_at,
        };
        self.write_rows(vec![TOKENS.put(&hash(&secret), &info)?])
            .await?;
        Ok((secret, info))
    }

    /// The token with this secret, unless it has expired or been revoked.
    pub async fn find_token(&self, secret: &str) -> Result<Option<TokenInfo>> {
        self.token_by_hash(&hash(secret)).await
    }

    pub(super) async fn token_by_hash(&self, hash: &str) -> Result<Option<TokenInfo>> {
        let token = self
            .row::<TokenInfo>(&TOKENS, hash)
            .await?
            .map(|row| row.value);
        Ok(token.filter(|token| {
            token
                .expires_at
                .is_none_or(|end| end > self.environment().now())
        }))
    }

    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<TokenInfo>> {
        actor.require(Role::Admin)?;
        let mut tokens: Vec<TokenInfo> = self
            .all_rows(&TOKENS)
            .await?
            .into_iter()
            .map(|row| row.value)
            .collect();
        tokens.sort_by_key(|token| token.created_at);
        Ok(tokens)
    }

    /// Revokes the token with this ID or secret, or all with this name.
    pub async fn revoke_tokens(&self, actor: &Actor, id_or_name: &str) -> Result<Vec<TokenInfo>> {
        actor.require(Role::Admin)?;
        let mut revoked = Vec::new();
        for row in self.all_rows::<TokenInfo>(&TOKENS).await? {
            if row.value.id == id_or_name
                || row.value.name == id_or_name
                || row.name == hash(id_or_name)
            {
                // A restore that is run again would bring the token back.
                if !self
                    .write_rows(vec![TOKENS.remove(&row), no_restore_condition()])
                    .await?
                {
                    self.check_not_restoring().await?;
                }
                revoked.push(row.value);
            }
        }
        if revoked.is_empty() {
            return Err(Error::not_found(format!(
                "no token has the ID or name {id_or_name:?}; list the tokens to see them"
            )));
        }
        Ok(revoked)
    }
}

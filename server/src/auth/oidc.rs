//! An OpenID Connect issuer: its bearer tokens, and signing a browser in through it.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use casestore_core::{Actor, Error, Result, Role};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::Jwk};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::{sync::Mutex, time::Instant};

use crate::sign_in::refused;

/// A key that the issuer has withdrawn works at most this much longer.
const KEYS_FRESH_FOR: Duration = Duration::from_secs(60);
/// Tokens with unknown keys make the issuer be asked no more often than this.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// While the issuer is down, keys that it published this recently go on working.
const KEYS_USABLE_FOR: Duration = Duration::from_secs(3600);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const CLOCK_LEEWAY_SECONDS: u64 = 30;

/// The `[oidc]` section of the configuration.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OidcSettings {
    pub issuer: String,
    pub audience: String,
    /// These three name claims, with dots for one inside another. `sub`, `roles` and `groups` by default.
    pub name_claim: Option<String>,
    pub role_claim: Option<String>,
    pub groups_claim: Option<String>,
    /// From values of the role claim or groups to roles. Without it, the role claim holds a role's name.
    #[serde(default)]
    pub roles: BTreeMap<String, Role>,
    /// For someone who matches none. Without it, they are refused.
    pub default_role: Option<Role>,
    /// With it, the web pages offer to sign in through the issuer.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// `openid profile` by default.
    pub scope: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
}

/// One browser's way to the issuer and back.
pub(crate) struct Attempt {
    pub callback: String,
    pub state: String,
    pub nonce: String,
    pub verifier: String,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

#[derive(Default)]
struct Keys {
    keys: Vec<Jwk>,
    fetched_at: Option<Instant>,
    asked_at: Option<Instant>,
}

pub(crate) struct Oidc {
    pub settings: OidcSettings,
    http: reqwest::Client,
    keys: Mutex<Keys>,
}

fn values<'a>(claims: &'a Value, name: &str) -> Vec<&'a str> {
    match claims.get(name).or_else(|| {
        name.split('.')
            .try_fold(claims, |claims, part| claims.get(part))
    }) {
        Some(Value::String(value)) => vec![value],
        Some(Value::Array(values)) => values.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

impl Oidc {
    pub fn new(settings: OidcSettings) -> Result<Self> {
        let http = reqwest::Client::builder().timeout(ANSWER_WITHIN).build();
        Ok(Self {
            settings,
            http: http.map_err(|cause| Error::internal("cannot set up HTTP").caused_by(&cause))?,
            keys: Mutex::default(),
        })
    }

    async fn ask<T: DeserializeOwned>(&self, request: reqwest::RequestBuilder) -> Result<T> {
        let answer = async { request.send().await?.error_for_status()?.json().await };
        answer.await.map_err(|cause| {
            Error::unavailable("the sign-in service did not answer properly (check [oidc])")
                .caused_by(&cause)
        })
    }

    async fn discover(&self) -> Result<Discovery> {
        let issuer = self.settings.issuer.as_str();
        let discovery: Discovery = self
            .ask(self.http.get(format!(
                "{}/.well-known/openid-configuration",
                issuer.trim_end_matches('/')
            )))
            .await?;
        if discovery.issuer != issuer {
            return Err(Error::unavailable(format!(
                "the sign-in service calls itself {}; set oidc.issuer to exactly that",
                discovery.issuer
            )));
        }
        Ok(discovery)
    }

    async fn key(&self, id: Option<&str>) -> Result<Jwk> {
        let mut held = self.keys.lock().await;
        let find = |held: &Keys, age| {
            let key = held
                .keys
                .iter()
                .find(|key| id.is_none() || key.common.key_id.as_deref() == id);
            key.filter(|_| held.fetched_at.is_some_and(|at| at.elapsed() < age))
                .cloned()
        };
        if find(&held, KEYS_FRESH_FOR).is_none()
            && held
                .asked_at
                .is_none_or(|at| at.elapsed() > ASK_AGAIN_AFTER)
        {
            let published = async {
                self.ask::<KeySet>(self.http.get(self.discover().await?.jwks_uri))
                    .await
            }
            .await;
            held.asked_at = Some(Instant::now());
            match published {
                // A set may hold kinds of key that are not for signing, or are unknown here.
                Ok(set) => {
                    (held.keys, held.fetched_at) = (
                        set.keys
                            .into_iter()
                            .filter_map(|key| serde_json::from_value(key).ok())
                            .collect(),
                        held.asked_at,
                    )
                }
                Err(error) => return find(&held, KEYS_USABLE_FOR).ok_or(error),
            }
        }
        find(&held, KEYS_USABLE_FOR).ok_or_else(|| {
            refused(
                "the token is signed with a key that its issuer does not publish; sign in again",
            )
        })
    }

    /// The token's claims, once its signature, issuer, audience and expiry have been checked.
    pub async fn claims(&self, token: &str, audience: &str) -> Result<Value> {
        let unusable =
            |cause| refused("the token is not valid here (sign in again)").caused_by(&cause);
        let header = jsonwebtoken::decode_header(token).map_err(unusable)?;
        // Published keys are no secret, so a signature made with a shared one proves nothing.
        if matches!(
            header.alg,
            Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512
        ) {
            return Err(refused(
                "the token is signed with a shared secret; have the issuer use RS256 or ES256",
            ));
        }
        let key =
            DecodingKey::from_jwk(&self.key(header.kid.as_deref()).await?).map_err(unusable)?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[audience]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_LEEWAY_SECONDS);
        Ok(jsonwebtoken::decode(token, &key, &validation)
            .map_err(unusable)?
            .claims)
    }

    /// Begins the authorization code flow, with PKCE.
    pub async fn sign_in_address(&self, attempt: &Attempt) -> Result<reqwest::Url> {
        let parameters = [
            ("response_type", "code"),
            (
                "client_id",
                self.settings.client_id.as_deref().unwrap_or_default(),
            ),
            (
                "scope",
                self.settings.scope.as_deref().unwrap_or("openid profile"),
            ),
            ("redirect_uri", &attempt.callback),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            (
                "code_challenge",
                &URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier)),
            ),
            ("code_challenge_method", "S256"),
        ];
        reqwest::Url::parse_with_params(
            &self
                .discover()
                .await?
                .authorization_endpoint
                .unwrap_or_default(),
            parameters,
        )
        .map_err(|_| {
            Error::unavailable("the sign-in service names no page to sign in at; check oidc.issuer")
        })
    }

    /// Exchanges the code that the browser brought back for who signed in.
    pub async fn redeem(&self, attempt: &Attempt, code: &str) -> Result<Actor> {
        let client = self.settings.client_id.as_deref().unwrap_or_default();
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.callback),
            ("code_verifier", &attempt.verifier),
        ];
        let mut request = self
            .http
            .post(self.discover().await?.token_endpoint.unwrap_or_default());
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match &self.settings.client_secret {
            Some(secret) => request = request.basic_auth(encoded(client), Some(encoded(secret))),
            None => form.push(("client_id", client)),
        }
        let answer: Value = self.ask(request.form(&form)).await?;
        let claims = self
            .claims(answer["id_token"].as_str().unwrap_or_default(), client)
            .await?;
        if claims["nonce"] != attempt.nonce {
            return Err(refused(
                "the sign-in service answered for another attempt; sign in again",
            ));
        }
        Ok(self.actor(&claims)?.0)
    }

    /// Who the claims describe, and when they expire.
    pub fn actor(&self, claims: &Value) -> Result<(Actor, Option<Timestamp>)> {
        let OidcSettings {
            name_claim,
            role_claim,
            groups_claim,
            roles,
            default_role,
            ..
        } = &self.settings;
        let name = values(claims, name_claim.as_deref().unwrap_or("sub"))
            .first()
            .copied()
            .filter(|name| !name.trim().is_empty());
        let name = name.ok_or_else(|| refused("the token names nobody; check oidc.name_claim"))?;
        let stated = values(claims, role_claim.as_deref().unwrap_or("roles"));
        let groups = values(claims, groups_claim.as_deref().unwrap_or("groups"));
        let role = match roles.is_empty() {
            true => stated.iter().filter_map(|value| value.parse().ok()).max(),
            false => stated
                .iter()
                .chain(&groups)
                .filter_map(|value| roles.get(*value).copied())
                .max(),
        };
        let no_role = || {
            Error::new(
                casestore_core::ErrorKind::Forbidden,
                "you are signed in, but have no role here; ask an admin for one",
            )
        };
        let actor = Actor::new(
            name,
            role.or(*default_role).ok_or_else(no_role)?,
            groups.into_iter().map(str::to_owned).collect(),
        );
        Ok((
            actor,
            claims["exp"]
                .as_i64()
                .and_then(|second| Timestamp::from_second(second).ok()),
        ))
    }
}

//! An OpenID Connect issuer: its bearer tokens, and signing a browser in through it.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use casestore_core::{Actor, Error, Result};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::Jwk};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    auth::{claims, oidc_settings::OidcSettings},
    http::problem::unauthenticated,
};

/// A key that the issuer has withdrawn works at most this much longer.
const KEYS_FRESH_FOR: Duration = Duration::from_secs(60);
/// However many tokens name unknown keys, the issuer is asked no more often than this.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// While the issuer is down, keys that it published this recently go on working.
const KEYS_USABLE_FOR: Duration = Duration::from_secs(3600);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const CLOCK_LEEWAY_SECONDS: u64 = 30;

#[derive(Clone, Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
}

/// The values of one browser's sign-in, from the redirect to the issuer until its return.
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

impl Keys {
    /// `None` too if the keys were fetched more than `max_age` ago.
    fn find(&self, id: Option<&str>, max_age: Duration) -> Option<Jwk> {
        if self.fetched_at?.elapsed() >= max_age {
            return None;
        }
        let is_wanted = |key: &&Jwk| id.is_none() || key.common.key_id.as_deref() == id;
        self.keys.iter().find(is_wanted).cloned()
    }
}

pub(crate) struct Oidc {
    pub settings: OidcSettings,
    http: reqwest::Client,
    keys: Mutex<Keys>,
}

impl Oidc {
    pub fn new(settings: OidcSettings) -> Result<Self> {
        let http = reqwest::Client::builder()
            .timeout(ANSWER_WITHIN)
            .build()
            .map_err(|cause| Error::internal("cannot set up HTTP").caused_by(&cause))?;
        Ok(Self {
            settings,
            http,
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
        let url = format!(
            "{}/.well-known/openid-configuration",
            issuer.trim_end_matches('/')
        );
        let discovery: Discovery = self.ask(self.http.get(url)).await?;
        if discovery.issuer != issuer {
            return Err(Error::unavailable(format!(
                "the sign-in service calls itself {}; set oidc.issuer to exactly that",
                discovery.issuer
            )));
        }
        Ok(discovery)
    }

    async fn fetch_keys(&self) -> Result<Vec<Jwk>> {
        let url = self.discover().await?.jwks_uri;
        let set: KeySet = self.ask(self.http.get(url)).await?;
        // A set may hold kinds of key that are not for signing, or are unknown here.
        let usable = set
            .keys
            .into_iter()
            .filter_map(|key| serde_json::from_value(key).ok());
        Ok(usable.collect())
    }

    async fn key(&self, id: Option<&str>) -> Result<Jwk> {
        let mut held = self.keys.lock().await;
        let may_ask = held
            .asked_at
            .is_none_or(|at| at.elapsed() > ASK_AGAIN_AFTER);
        if may_ask && held.find(id, KEYS_FRESH_FOR).is_none() {
            let fetched = self.fetch_keys().await;
            held.asked_at = Some(Instant::now());
            match fetched {
                Ok(keys) => {
                    held.keys = keys;
                    held.fetched_at = held.asked_at;
                }
                Err(error) => return held.find(id, KEYS_USABLE_FOR).ok_or(error),
            }
        }
        held.find(id, KEYS_USABLE_FOR).ok_or_else(|| {
            unauthenticated(
                "the token is signed with a key that its issuer does not publish; sign in again",
            )
        })
    }

    /// The token's claims, once its signature, issuer, audience and expiry have been checked.
    pub async fn claims(&self, token: &str, audience: &str) -> Result<Value> {
        let unusable = |cause| {
            unauthenticated("the token is not valid here (sign in again)").caused_by(&cause)
        };
        let header = jsonwebtoken::decode_header(token).map_err(unusable)?;
        // Published keys are no secret, so a signature made with a shared one proves nothing.
        if matches!(
            header.alg,
            Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512
        ) {
            return Err(unauthenticated(
                "the token is signed with a shared secret; have the issuer use RS256 or ES256",
            ));
        }

        let jwk = self.key(header.kid.as_deref()).await?;
        let key = DecodingKey::from_jwk(&jwk).map_err(unusable)?;

        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[audience]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_LEEWAY_SECONDS;
        let decoded = jsonwebtoken::decode(token, &key, &validation).map_err(unusable)?;
        Ok(decoded.claims)
    }

    /// Begins the authorization code flow, with PKCE.
    pub async fn sign_in_address(&self, attempt: &Attempt) -> Result<reqwest::Url> {
        let client = self.settings.client_id.as_deref().unwrap_or_default();
        let scope = self.settings.scope.as_deref().unwrap_or("openid profile");
        let challenge = URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier));
        let parameters = [
            ("response_type", "code"),
            ("client_id", client),
            ("scope", scope),
            ("redirect_uri", &attempt.callback),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let endpoint = self.discover().await?.authorization_endpoint;
        reqwest::Url::parse_with_params(&endpoint.unwrap_or_default(), parameters).map_err(|_| {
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
        let endpoint = self.discover().await?.token_endpoint;
        let mut request = self.http.post(endpoint.unwrap_or_default());
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match &self.settings.client_secret {
            Some(secret) => request = request.basic_auth(encoded(client), Some(encoded(secret))),
            None => form.push(("client_id", client)),
        }

        let answer: Value = self.ask(request.form(&form)).await?;
        let id_token = answer["id_token"].as_str().unwrap_or_default();
        let verified = self.claims(id_token, client).await?;
        if verified["nonce"] != attempt.nonce {
            return Err(unauthenticated(
                "the sign-in service answered for another attempt; sign in again",
            ));
        }
        claims::actor(&self.settings, &verified)
    }
}

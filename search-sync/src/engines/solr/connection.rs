//! Requests to Solr: sign-in, timeouts, and errors that say where to look.

use std::time::Duration;

use casestore_core::{Error, Result};
use reqwest::{Client, Method, RequestBuilder, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::settings::SolrSettings;
use crate::engines::remote;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    http: Client,
    base: Url,
    basic_auth: Option<(String, Option<String>)>,
}

impl Connection {
    pub fn new(settings: &SolrSettings) -> Result<Self> {
        let unusable =
            |cause| Error::misconfigured("cannot use the [search] settings").caused_by(&cause);
        let http = casestore_tls::http_client("search.ca_file", settings.ca_file.as_deref())?
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT);
        // Solr's own tools show the address with this ending.
        let root = settings.url.trim_end_matches('/');
        Ok(Self {
            http: http.build().map_err(unusable)?,
            base: remote::server_url(root.strip_suffix("/solr").unwrap_or(root))?,
            basic_auth: settings
                .username
                .clone()
                .map(|name| (name, settings.password.clone())),
        })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.base))
            .header("accept", "application/json");
        match &self.basic_auth {
            Some((name, password)) => request.basic_auth(name, password.as_ref()),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let server = format!("Solr at {}", self.base);
        let unreachable = |cause: reqwest::Error| remote::unreachable(&server, cause.without_url());
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        if status.is_success() {
            return remote::parse_answer(&server, &body);
        }
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let reason = answer["error"]["msg"]
            .as_str()
            .unwrap_or("it gave no reason");
        Err(match status.as_u16() {
            401 | 403 => Error::unavailable(format!(
                "{server} refused the sign-in ({status}); check search.username and search.password"
            )),
            400 => Error::invalid(format!("{server} refused a request: {reason}")),
            _ => Error::unavailable(format!("{server} answered {status}: {reason}")),
        })
    }
}

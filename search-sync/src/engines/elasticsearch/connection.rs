//! Requests to the cluster: sign-in, timeouts, and errors that say where to look.

use std::time::Duration;

use bytes::Bytes;
use casestore_core::{Error, Result};
use casestore_tls::Authorities;
use elasticsearch::{
    auth::Credentials,
    cert::{Certificate, CertificateValidation},
    http::{
        Method, Url,
        headers::{HeaderMap, HeaderValue},
        transport::{SingleNodeConnectionPool, Transport, TransportBuilder},
    },
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{settings::ElasticsearchSettings, signer::Signer};
use crate::engines::remote;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const BULK_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    transport: Transport,
    base: Url,
    signer: Option<Signer>,
}

pub(super) struct Answer {
    pub status: u16,
    body: Bytes,
    server: String,
}

fn unusable(cause: impl std::error::Error + 'static) -> Error {
    Error::misconfigured("cannot use the [search] settings").caused_by(&cause)
}

impl Connection {
    pub async fn new(settings: &ElasticsearchSettings) -> Result<Self> {
        let base: Url = remote::server_url(&settings.url)?;
        let mut transport = TransportBuilder::new(SingleNodeConnectionPool::new(base.clone()))
            .enable_meta_header(false);
        let mut signer = None;
        match (
            &settings.username,
            &settings.api_key,
            &settings.sigv4_region,
        ) {
            (None, None, None) => {}
            (Some(name), None, None) => {
                transport = transport.auth(Credentials::Basic(
                    name.clone(),
                    settings.password.clone().unwrap_or_default(),
                ))
            }
            (None, Some(key), None) => {
                transport = transport.auth(Credentials::EncodedApiKey(key.clone()))
            }
            (None, None, Some(region)) => signer = Some(Signer::new(region).await?),
            _ => {
                return Err(Error::misconfigured(
                    "set only one of search.username, search.api_key and search.sigv4_region",
                ));
            }
        }
        if let Some(path) = &settings.ca_file {
            let file = Authorities::read("search.ca_file", path)?;
            let authorities = Certificate::from_pem(file.pem()).map_err(unusable)?;
            transport = transport.cert_validation(CertificateValidation::Full(authorities));
        }
        let transport = transport.build().map_err(unusable)?;
        Ok(Self {
            transport,
            base,
            signer,
        })
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        self.send_bytes(
            method,
            path,
            body.map(|body| body.to_string().into()),
            "application/json",
            REQUEST_TIMEOUT,
        )
        .await
    }

    pub async fn send_lines(&self, path: &str, lines: Bytes) -> Result<Answer> {
        self.send_bytes(
            Method::Post,
            path,
            Some(lines),
            "application/x-ndjson",
            BULK_TIMEOUT,
        )
        .await
    }

    async fn send_bytes(
        &self,
        method: Method,
        path: &str,
        body: Option<Bytes>,
        media_type: &'static str,
        timeout: Duration,
    ) -> Result<Answer> {
        let server = format!("the search engine at {}", self.base);
        let mut headers = match &self.signer {
            Some(signer) => {
                signer
                    .headers(
                        method,
                        &format!("{}{path}", self.base),
                        body.as_deref().unwrap_or_default(),
                    )
                    .await?
            }
            None => HeaderMap::new(),
        };
        // The client's own defaults are vendor media types, which OpenSearch refuses.
        headers.insert("content-type", HeaderValue::from_static(media_type));
        headers.insert("accept", HeaderValue::from_static("application/json"));
        let unreachable = |cause| remote::unreachable(&server, cause);
        let response = self
            .transport
            .send::<_, ()>(method, path, headers, None, body, Some(timeout))
            .await
            .map_err(unreachable)?;
        let status = response.status_code().as_u16();
        let body = response.bytes().await.map_err(unreachable)?;
        Ok(Answer {
            status,
            body,
            server,
        })
    }
}

impl Answer {
    fn error(&self) -> Value {
        if self.status < 400 {
            return Value::Null;
        }
        let Ok(mut body) = serde_json::from_slice::<Value>(&self.body) else {
            return Value::Null;
        };
        body.get_mut("error").map(Value::take).unwrap_or_default()
    }

    pub fn error_type(&self) -> String {
        self.error()["type"].as_str().unwrap_or_default().to_owned()
    }

    /// A bare 404 could come from a proxy, and must not start a rebuild.
    pub fn is_missing_index(&self) -> bool {
        self.error_type() == "index_not_found_exception"
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let server = &self.server;
        let status = self.status;
        let error = self.error();
        let reason = error["root_cause"][0]["reason"]
            .as_str()
            .or(error["reason"].as_str())
            .unwrap_or("it gave no reason");
        match status {
            200..300 => remote::parse_answer(server, &self.body),
            401 | 403 => Err(Error::unavailable(format!(
                "{server} refused the sign-in ({status}, {reason}); check the credentials under [search]"
            ))),
            _ if self.is_missing_index() => Err(Error::damaged(format!(
                "{server} has lost the index, which will be rebuilt"
            ))),
            400 => Err(Error::invalid(format!(
                "{server} refused a request: {reason}"
            ))),
            _ => Err(Error::unavailable(format!(
                "{server} answered {status}: {reason}"
            ))),
        }
    }
}

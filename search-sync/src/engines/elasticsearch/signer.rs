//! Signing requests with AWS credentials, for Amazon OpenSearch Service.

use std::time::{Duration, SystemTime};

use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider},
};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4,
};
use casestore_core::{Error, Result};
use elasticsearch::http::{
    Method,
    headers::{HeaderMap, HeaderName},
};
use tokio::sync::Mutex;

const RENEW_CREDENTIALS_EARLY: Duration = Duration::from_secs(120);

pub(super) struct Signer {
    region: String,
    provider: SharedCredentialsProvider,
    credentials: Mutex<Option<Credentials>>,
}

fn signing_error(cause: impl std::error::Error + 'static) -> Error {
    Error::unavailable("cannot sign a request to the search engine (check the AWS credentials)")
        .caused_by(&cause)
}

impl Signer {
    pub async fn new(region: &str) -> Result<Self> {
        let config = aws_config::from_env()
            .region(aws_config::Region::new(region.to_owned()))
            .load()
            .await;
        let provider = config
            .credentials_provider()
            .ok_or_else(|| Error::misconfigured("search.sigv4_region needs AWS credentials"))?;
        Ok(Self {
            region: region.to_owned(),
            provider,
            credentials: Mutex::default(),
        })
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut cached = self.credentials.lock().await;
        if let Some(credentials) = cached.as_ref()
            && credentials
                .expiry()
                .is_none_or(|end| end > SystemTime::now() + RENEW_CREDENTIALS_EARLY)
        {
            return Ok(credentials.clone());
        }
        let credentials = self
            .provider
            .provide_credentials()
            .await
            .map_err(signing_error)?;
        *cached = Some(credentials.clone());
        Ok(credentials)
    }

    pub async fn headers(&self, method: Method, url: &str, body: &[u8]) -> Result<HeaderMap> {
        let identity = self.credentials().await?.into();
        let method = format!("{method:?}").to_uppercase();
        let params = v4::SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("es")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(signing_error)?
            .into();
        let request =
            SignableRequest::new(&method, url, std::iter::empty(), SignableBody::Bytes(body))
                .map_err(signing_error)?;
        let (signed, _) = sign(request, &params).map_err(signing_error)?.into_parts();
        signed
            .headers()
            .map(|(name, value)| {
                Ok((
                    HeaderName::try_from(name).map_err(signing_error)?,
                    value.parse().map_err(signing_error)?,
                ))
            })
            .collect()
    }
}

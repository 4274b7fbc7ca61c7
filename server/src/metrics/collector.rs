//! Holds the metrics between scrapes, and writes them out.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use casestore_core::{Actor, Error, Result};
use casestore_crawler::Status;
use casestore_runtime::Runtime;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
};
use tokio::{sync::Mutex, time::Instant};

use crate::metrics::gauges::{self, Labels};

/// The route needs no token, so however often it is asked it reads the store only this often.
const FRESH_FOR: Duration = Duration::from_secs(1);

pub(crate) struct Metrics {
    requests: Family<Labels, Histogram>,
    status: Mutex<Option<CachedStatus>>,
}

struct CachedStatus {
    read_at: Instant,
    /// `None` if the store did not answer.
    status: Option<Status>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
            status: Mutex::default(),
        }
    }
}

impl Metrics {
    pub fn observe_request(
        &self,
        route: &str,
        method: &Method,
        status: StatusCode,
        took: Duration,
    ) {
        let kind = if method.is_safe() { "read" } else { "write" };
        let labels = vec![
            ("route", route.to_owned()),
            ("kind", kind.to_owned()),
            ("status", status.as_str().to_owned()),
        ];
        self.requests
            .get_or_create(&labels)
            .observe(took.as_secs_f64());
    }

    /// Every metric, in the OpenMetrics text format.
    pub async fn render(&self, runtime: &Runtime) -> Result<String> {
        let mut cached = self.status.lock().await;
        let is_stale = cached
            .as_ref()
            .is_none_or(|cached| cached.read_at.elapsed() > FRESH_FOR);
        if is_stale {
            let status = runtime.status(&Actor::admin("metrics")).await.ok();
            *cached = Some(CachedStatus {
                read_at: Instant::now(),
                status,
            });
        }
        let status = cached.as_ref().and_then(|cached| cached.status.as_ref());

        let registry = gauges::registry(&self.requests, status);
        let mut text = String::new();
        encode(&mut text, &registry)
            .map_err(|cause| Error::internal("cannot write metrics").caused_by(&cause))?;
        Ok(text)
    }
}

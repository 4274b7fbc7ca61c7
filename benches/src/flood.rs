//! One request at a steady rate that the server cannot keep up with.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use reqwest::{Client, StatusCode};
use serde_json::{Value, json};
use tokio::task::JoinSet;

#[derive(clap::Args)]
pub struct Flood {
    url: String,
    token: String,
    per_second: u32,
    requests: u32,
}

impl Flood {
    /// Fails if a request gets no response, or any status but 200 or 503.
    pub async fn run(&self) -> Result<Value> {
        let client = Client::builder().no_proxy().build()?;
        let began = Instant::now();
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / self.per_second);
        let mut calls = JoinSet::new();
        for _ in 0..self.requests {
            ticks.tick().await;
            let started = Instant::now();
            let request = client.get(&self.url).bearer_auth(&self.token).send();
            calls.spawn(async move {
                let response = request.await?;
                let status = response.status();
                response.bytes().await?;
                match status {
                    StatusCode::OK => Ok(None),
                    StatusCode::SERVICE_UNAVAILABLE => Ok(Some(started.elapsed())),
                    _ => bail!("the server answered {status}"),
                }
            });
        }
        let offered = f64::from(self.requests) / began.elapsed().as_secs_f64();

        let mut refusals = Vec::new();
        for result in calls.join_all().await {
            if let Some(time) = result? {
                refusals.push(time);
            }
        }
        refusals.sort();
        Ok(json!({
            "offered": offered,
            "served": (self.requests as usize - refusals.len()) as f64 / began.elapsed().as_secs_f64(),
            "refused": refusals.len(),
            "refusal_ms": refusals.get(refusals.len() / 2).map_or(0.0, |time| time.as_secs_f64() * 1000.0),
        }))
    }
}

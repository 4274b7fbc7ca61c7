//! Load at a steady rate. A request starts on time however slow those before it are.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::data;

/// One write in this many is watched until a search finds it.
const SAMPLE_EVERY: u64 = 20;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, clap::Args)]
pub struct Load {
    url: String,
    token: String,
    cases: u64,
    per_second: u32,
    requests: u64,
    seed: u64,
}

impl Load {
    fn request(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
    }

    /// `call` gets the route of a random case's documents and its own number, and says whether to time it.
    async fn run<F>(&self, call: impl Fn(Client, String, u64) -> F) -> Result<Value>
    where
        F: Future<Output = Result<bool>> + Send + 'static,
    {
        let client = Client::builder().no_proxy().build()?;
        let mut random = StdRng::seed_from_u64(self.seed);
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / self.per_second);
        let mut calls = JoinSet::new();
        for number in 0..self.requests {
            ticks.tick().await;
            let path = format!(
                "/v1/cases/{}/documents",
                data::case(random.random_range(0..self.cases))
            );
            let started = Instant::now();
            let call = call(client.clone(), path, number);
            calls.spawn(async move {
                let is_timed = call.await?;
                anyhow::Ok(is_timed.then(|| started.elapsed()))
            });
        }

        let mut times = Vec::new();
        for result in calls.join_all().await {
            if let Some(time) = result? {
                times.push(time);
            }
        }
        times.sort();
        let milliseconds =
            |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
        Ok(json!({"p50": milliseconds(50), "p99": milliseconds(99)}))
    }

    pub async fn list(&self) -> Result<Value> {
        self.run(|client, path, _| {
            let request = self.request(&client, Method::GET, &path);
            async move {
                let response = request.send().await?.error_for_status()?;
                let body = response.bytes().await?;
                ensure!(body.len() > 100, "{path} is empty");
                Ok(true)
            }
        })
        .await
    }

    pub async fn freshness(&self) -> Result<Value> {
        self.run(|client, path, number| {
            let load = self.clone();
            let mark = format!("w{}-{number}", self.seed);
            async move {
                let document = json!({"name": "fresh.pdf", "attributes": {"mark": mark}});
                load.request(&client, Method::POST, &path)
                    .json(&document)
                    .send()
                    .await?
                    .error_for_status()?;
                let search = || {
                    load.request(&client, Method::GET, &format!("/v1/search?q=mark:{mark}"))
                        .send()
                };
                let is_sampled = number % SAMPLE_EVERY == 0;
                while is_sampled
                    && search().await?.error_for_status()?.json::<Value>().await?["total"] == 0
                {
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                Ok(is_sampled)
            }
        })
        .await
    }
}

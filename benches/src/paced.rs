//! Load at a steady rate. A request starts on time however slow those before it are.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::data;

/// One write in this many is watched until a search finds it.
const WATCHED: u64 = 20;
const LOOK_EVERY: Duration = Duration::from_millis(20);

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
                call.await
                    .map(|is_timed| is_timed.then(|| started.elapsed()))
            });
        }
        let mut times = calls
            .join_all()
            .await
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<Vec<_>>>()?;
        times.sort();
        let milliseconds =
            |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
        Ok(json!({"p50": milliseconds(50), "p99": milliseconds(99)}))
    }

    pub async fn list(&self) -> Result<Value> {
        self.run(|client, path, _| {
            let request = self.request(&client, Method::GET, &path);
            async move {
                ensure!(
                    request
                        .send()
                        .await?
                        .error_for_status()?
                        .bytes()
                        .await?
                        .len()
                        > 100,
                    "{path} is empty"
                );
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
                while number % WATCHED == 0
                    && search().await?.error_for_status()?.json::<Value>().await?["total"] == 0
                {
                    tokio::time::sleep(LOOK_EVERY).await;
                }
                Ok(number % WATCHED == 0)
            }
        })
        .await
    }
}

//! Load at a steady rate. A request starts on time however slow those before it are.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinSet};

use crate::data;

/// One write in this many is watched until a search finds it.
const SAMPLE_EVERY: u64 = 20;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const FEED_WAIT_SECONDS: u32 = 30;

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
        Ok(percentiles(times))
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

    /// Times each write from its being sent until a follower has its event, which must come exactly once.
    pub async fn feed(&self) -> Result<Value> {
        let mut follower = Follower::from_now(self).await?;
        let (acknowledge, mut acknowledged) = mpsc::unbounded_channel();
        let writes = self.run(move |client, path, _| {
            let document = json!({"name": "followed.pdf"});
            let request = self.request(&client, Method::POST, &path).json(&document);
            let acknowledge = acknowledge.clone();
            let sent = Instant::now();
            async move {
                let stored: Value = request.send().await?.error_for_status()?.json().await?;
                acknowledge.send((text(&stored, "id")?, sent))?;
                Ok(true)
            }
        });
        tokio::try_join!(writes, follower.follow())?;

        let mut times = Vec::new();
        while let Some((id, sent)) = acknowledged.recv().await {
            let seen = follower.seen.remove(&id);
            times.push(seen.with_context(|| format!("the feed never gave {id}"))? - sent);
        }
        let others = follower.seen.len();
        ensure!(others == 0, "the feed gave {others} that nobody wrote");
        Ok(percentiles(times))
    }
}

struct Follower<'a> {
    load: &'a Load,
    client: Client,
    cursor: String,
    /// When each document's event arrived.
    seen: HashMap<String, Instant>,
}

impl<'a> Follower<'a> {
    async fn from_now(load: &'a Load) -> Result<Self> {
        let client = Client::builder().no_proxy().build()?;
        let request = load.request(&client, Method::GET, "/v1/events?from_now=true");
        let page: Value = request.send().await?.error_for_status()?.json().await?;
        Ok(Self {
            load,
            client,
            cursor: text(&page, "next")?,
            seen: HashMap::new(),
        })
    }

    async fn follow(&mut self) -> Result<()> {
        let writes = usize::try_from(self.load.requests)?;
        while self.seen.len() < writes {
            let events = self.read_page(FEED_WAIT_SECONDS).await?;
            let seen = self.seen.len();
            ensure!(events > 0, "the feed ended after {seen} of {writes} writes");
        }
        // A repeat could come after the last new event.
        while self.read_page(0).await? > 0 {}
        Ok(())
    }

    /// Says how many events the page had.
    async fn read_page(&mut self, wait_seconds: u32) -> Result<usize> {
        let path = format!("/v1/events?wait={wait_seconds}&limit=1000");
        let request = self.load.request(&self.client, Method::GET, &path);
        let response = request.query(&[("cursor", &self.cursor)]).send().await?;
        let page: Value = response.error_for_status()?.json().await?;
        let arrived = Instant::now();
        let events = page["events"].as_array().context("no `events`")?;
        for event in events {
            let earlier = self.seen.insert(text(event, "document")?, arrived);
            ensure!(earlier.is_none(), "the feed gave a write twice: {event}");
        }
        self.cursor = text(&page, "next")?;
        Ok(events.len())
    }
}

fn text(object: &Value, field: &str) -> Result<String> {
    let text = object[field].as_str().map(str::to_owned);
    text.with_context(|| format!("no `{field}` in {object}"))
}

pub fn percentiles(mut times: Vec<Duration>) -> Value {
    times.sort();
    let milliseconds = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
    json!({"p50": milliseconds(50), "p99": milliseconds(99)})
}

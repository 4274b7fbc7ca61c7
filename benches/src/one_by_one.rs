//! Listings from one client, who asks again as soon as it has the answer.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use reqwest::Client;
use serde_json::Value;

use crate::{data, paced::percentiles};

#[derive(clap::Args)]
pub struct OneByOne {
    url: String,
    token: String,
    cases: u64,
    /// How many are timed, at most. As many go before them, so that the server's code is warm.
    listings: usize,
    seed: u64,
    /// Time the cases that went before, and not others.
    #[arg(long)]
    repeated: bool,
}

impl OneByOne {
    pub async fn run(&self) -> Result<Value> {
        let client = Client::builder().no_proxy().build()?;
        let mut cases: Vec<_> = (0..self.cases).collect();
        cases.shuffle(&mut StdRng::seed_from_u64(self.seed));
        let count = self.listings.min(cases.len() / 2);
        let (before, others) = cases.split_at(count);
        for case in before.iter().cycle().take(self.listings) {
            self.list(&client, *case).await?;
        }

        let timed: Vec<_> = if self.repeated {
            before.iter().cycle().take(self.listings).collect()
        } else {
            others.iter().take(count).collect()
        };
        let mut times = Vec::new();
        for case in timed {
            times.push(self.list(&client, *case).await?);
        }
        Ok(percentiles(times))
    }

    async fn list(&self, client: &Client, case: u64) -> Result<Duration> {
        let url = format!("{}/v1/cases/{}/documents", self.url, data::case(case));
        let request = client.get(&url).bearer_auth(&self.token);
        let started = Instant::now();
        let body = request.send().await?.error_for_status()?.bytes().await?;
        ensure!(body.len() > 100, "{url} is empty");
        Ok(started.elapsed())
    }
}

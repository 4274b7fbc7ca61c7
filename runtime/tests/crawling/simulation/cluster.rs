//! Nodes that are replaced when they crash, for a simulation that is judged at its end.

use std::time::Duration;

use casestore_core::{CaseId, Document, ErrorKind, ListRequest, Repository};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::sleep;

use super::feed::Consumer;
use crate::support::world::*;

/// Longer than a row store's write can be under way.
const LATEST_ARRIVAL: Duration = Duration::from_secs(31);

pub struct Cluster {
    pub world: World,
    pub nodes: Vec<Node>,
    pub random: StdRng,
    pub consumer: Consumer,
    /// Starts a new node's background work.
    start: Box<dyn Fn(&mut Node)>,
}

impl Cluster {
    /// With no node yet. One seed in three is on a row store.
    pub fn new(seed: u64, start: impl Fn(&mut Node) + 'static) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let world = if random.random_ratio(1, 3) {
            World::on_rows(seed)
        } else {
            World::new(seed)
        };
        Self {
            world,
            nodes: Vec::new(),
            random,
            consumer: Consumer::default(),
            start: Box::new(start),
        }
    }

    /// Starts two or three nodes, which meet faults from their first call.
    pub async fn begin_faults(&mut self) {
        {
            let mut plan = self.world.faults.plan();
            plan.begin_faults(&mut self.random);
            plan.late_arrivals = plan.failures / 5.0;
            // A step is many calls, and gets nowhere unless it has a fair chance.
            plan.failures *= self.random.random::<f64>();
            plan.crashes /= 3.0;
        }
        for _ in 0..self.random.random_range(2..=3) {
            let node = self.new_node().await;
            self.nodes.push(node);
        }
    }

    pub async fn end_faults(&mut self) {
        {
            let mut plan = self.world.faults.plan();
            plan.end_faults();
            plan.late_arrivals = 0.0;
            plan.repeats = 0.0;
        }
        self.world.commits.settled().await;
        self.replace_crashed_nodes().await;
    }

    /// Afterwards the store no longer changes.
    pub async fn stop(&mut self) {
        self.nodes.clear();
        sleep(LATEST_ARRIVAL).await;
        self.world.commits.settled().await;
    }

    async fn new_node(&mut self) -> Node {
        let skew = self.random.random_range(-15..=15);
        let mut node = self.world.idle_node(skew).await;
        (self.start)(&mut node);
        node
    }

    async fn replace_crashed_nodes(&mut self) {
        for position in 0..self.nodes.len() {
            if self.nodes[position].faults.crashed.is_cancelled() {
                self.nodes[position] = self.new_node().await;
            }
        }
    }

    /// The position of a node for the next request.
    pub fn any_node(&mut self) -> usize {
        self.random.random_range(0..self.nodes.len())
    }

    /// Lets some of the background work happen, while a node may crash and the feed is read.
    pub async fn pause(&mut self) {
        let call = self.world.faults.plan().jitter;
        sleep(call.mul_f64(self.random.random_range(0.0..4.0))).await;
        if self.random.random_ratio(1, 10) {
            let victim = self.any_node();
            self.nodes[victim].faults.crashed.cancel();
        }
        self.replace_crashed_nodes().await;
        if self.random.random_ratio(1, 4) {
            let random = &mut self.random;
            self.consumer.read_from_any(&self.nodes, random).await;
        }
    }
}

pub fn case(id: &str) -> CaseId {
    id.parse().unwrap()
}

/// What these cases hold, with their trash. One that is erased, or was never started, holds nothing.
pub async fn documents_in(repository: &Repository, cases: &[&str]) -> Vec<Document> {
    let mut all = ListRequest::default();
    all.limit = 1000;
    let mut documents = Vec::new();
    for id in cases {
        let listings = [
            repository.list(&admin(), &case(id), &all).await,
            repository.list_trash(&admin(), &case(id), &all).await,
        ];
        for listing in listings {
            match listing {
                Ok(listing) => documents.extend(listing.documents().unwrap()),
                Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"),
            }
        }
    }
    documents
}

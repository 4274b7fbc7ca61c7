//! The simulation's nodes, and what it last saw of their store.

use std::collections::BTreeMap;

use casestore_core::{Document, DocumentId};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::sync::Mutex;

use super::{feed::Consumer, invariants::Invariants};
use crate::support::{model::*, world::*};

pub const INDEXES: [&str; 2] = ["default", "odd"];

pub struct Simulation {
    pub world: World,
    pub nodes: Vec<Node>,
    /// Meets no fault, and so sees what is really stored.
    pub observer: Node,
    pub random: StdRng,
    /// The store as it was last observed, as are the records.
    pub model: Model,
    pub records: BTreeMap<String, Document>,
    /// The highest sequence seen in each generation, for each document.
    pub seen: BTreeMap<(String, DocumentId), u64>,
    pub consumer: Consumer,
}

impl Simulation {
    pub async fn new(mut world: World, seed: u64) -> Self {
        world.settings.group_size = 3;
        let first = world.node().await;
        let observer = world.observer().await;
        first.add_index("odd", r#"{"filter":"name:odd"}"#).await;
        for case in CASES {
            first
                .repository
                .edit_case(&admin(), &case.parse().unwrap(), None, &json("{}"))
                .await
                .unwrap();
        }
        let random = StdRng::seed_from_u64(seed);
        Self {
            world,
            nodes: vec![first],
            observer,
            random,
            model: Model::default(),
            records: BTreeMap::new(),
            seen: BTreeMap::new(),
            consumer: Consumer::default(),
        }
    }

    pub async fn new_node(&mut self) -> Node {
        let mut node = self
            .world
            .idle_node(self.random.random_range(-15..=15))
            .await;
        node.start();
        node
    }

    pub async fn replace_crashed_nodes(&mut self) {
        for position in 0..self.nodes.len() {
            if self.nodes[position].faults.crashed.is_cancelled() {
                self.nodes[position] = self.new_node().await;
            }
        }
    }

    pub async fn observe(&mut self, invariants: &Mutex<Invariants>) {
        let mut invariants = invariants.lock().await;
        self.world.commits.settled().await;
        let (model, records) = invariants.check(&self.observer.repository).await;
        self.model = model;
        self.records = records;
    }
}

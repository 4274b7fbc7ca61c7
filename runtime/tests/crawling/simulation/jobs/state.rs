//! What the simulation of jobs starts with, and what it remembers for its checks.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use casestore_core::{content::stream_of, *};
use rand::{RngExt, seq::IndexedRandom};
use tokio::time::sleep;

use super::{super::cluster::*, old_format};
use crate::support::world::*;

pub const CASES: [&str; 3] = ["A", "B", "C"];
/// A document keeps its kind, so what a query matches never changes.
pub const KINDS: [&str; 2] = ["odd", "even"];
pub const MATTERS: [&str; 2] = ["first", "second"];
pub const OLD_FILTER: &str = "text 1";
pub const NEW_FILTER: &str = "text 2";
const DOCUMENTS: usize = 9;
/// With these, the first case is more than one step of a job takes.
const MORE_DOCUMENTS: usize = 205;

#[derive(Clone, Debug)]
pub enum Order {
    Bulk(Box<BulkRequest>),
    Merge { from: CaseId, into: CaseId },
    Erase(CaseId),
    UpgradeText,
}

pub struct Simulation {
    pub cluster: Cluster,
    /// Meets no fault, and so sees what is really stored.
    pub observer: Node,
    /// As they were before the first fault.
    pub documents: Vec<Document>,
    pub outdated_texts: BTreeSet<DocumentId>,
    /// How many events there were, if the store began in an older format.
    pub old_events: Option<u64>,
    /// By the name of its caller, whether or not they got an answer.
    pub orders: BTreeMap<String, Order>,
    /// The IDs of the jobs that their callers were given.
    pub acknowledged_jobs: Vec<String>,
    /// The callers whose jobs were cancelled, with how many changes each had made when that was answered.
    pub cancelled: BTreeMap<String, usize>,
    /// What lay in a case when a hold on it was answered. Nobody releases such a hold.
    pub in_held_cases: Vec<Document>,
}

/// Works on every job, whoever holds its lease, so that nodes run the same step at once.
fn start_jobs_alone(node: &mut Node) {
    let jobs = Jobs::new(&node.repository);
    node.spawn(async move {
        loop {
            if !jobs.advance().await.unwrap_or(false) {
                sleep(Duration::from_secs(2)).await;
            }
        }
    });
    let repository = node.repository.clone();
    node.spawn(async move { repository.event_log().run().await });
}

async fn save_text(repository: &Repository, document: &Document, filter: &str) {
    let traced = repository.index_source().trace(document.id).await;
    let Ok(Current::Present(record)) = traced else {
        panic!("{document:?} is not there");
    };
    let mut text = Text::new(1, Vec::new(), "words".to_owned());
    text.made_by.filters.push(filter.to_owned());
    let texts = repository.texts();
    let saved = texts.save(&record, TextStatus::Done, None, &text, &Queue::Live);
    saved.await.unwrap();
}

impl Simulation {
    /// With `has_indexes`, nodes do all their background work, and bulk jobs ask the index.
    pub async fn new(seed: u64, has_indexes: bool, is_large: bool) -> Self {
        let start = if has_indexes {
            Node::start
        } else {
            start_jobs_alone
        };
        let cluster = Cluster::new(seed, start);
        let mut simulation = Self {
            observer: cluster.world.observer().await,
            cluster,
            documents: Vec::new(),
            outdated_texts: BTreeSet::new(),
            old_events: None,
            orders: BTreeMap::new(),
            acknowledged_jobs: Vec::new(),
            cancelled: BTreeMap::new(),
            in_held_cases: Vec::new(),
        };
        simulation.fill(is_large).await;
        if has_indexes {
            simulation.cluster.world.node().await.stop().await;
        }
        if simulation.cluster.random.random_ratio(1, 4) {
            let log = simulation.observer.repository.event_log();
            log.catch_up().await.unwrap();
            simulation.old_events = Some(log.status().await.unwrap().events);
            old_format::take_back(simulation.cluster.world.kv.as_ref()).await;
        }
        simulation.cluster.begin_faults().await;
        // Only now, or it would be the one to do the upgrade.
        simulation.observer = simulation.cluster.world.observer().await;
        simulation
    }

    async fn fill(&mut self, is_large: bool) {
        let repository = &self.observer.repository;
        let random = &mut self.cluster.random;
        let actor = &admin();
        for id in CASES {
            let patch = CasePatch::default();
            let started = repository.edit_case(actor, &case(id), None, &patch).await;
            started.unwrap();
        }
        for number in 0..DOCUMENTS {
            let home = case(CASES.choose(random).unwrap());
            let new = NewDocument::named(*KINDS.choose(random).unwrap());
            let body = Some(stream_of(number.to_string()));
            let stored = repository.store(actor, &home, new, body).await;
            let document = stored.unwrap().document;
            match random.random_range(0..6) {
                0 => drop(repository.delete(actor, target(&document)).await.unwrap()),
                1 => {
                    let held = repository.hold_document(actor, target(&document), MATTERS[0]);
                    held.await.unwrap();
                }
                2 => save_text(repository, &document, NEW_FILTER).await,
                _ => {
                    save_text(repository, &document, OLD_FILTER).await;
                    self.outdated_texts.insert(document.id);
                }
            }
            self.documents.push(document);
        }
        for _ in 0..if is_large { MORE_DOCUMENTS } else { 0 } {
            let new = NewDocument::named(KINDS[0]);
            let stored = repository.store(actor, &case(CASES[0]), new, None).await;
            self.documents.push(stored.unwrap().document);
        }
        // Extraction would have taken these.
        for queue in &Queue::TEXT {
            repository.outbox().clear(queue).await.unwrap();
        }
    }

    pub async fn jobs(&self) -> Vec<Job> {
        let listed = self
            .observer
            .runtime
            .jobs()
            .list(&admin(), 1000, None)
            .await;
        listed.unwrap().jobs
    }
}

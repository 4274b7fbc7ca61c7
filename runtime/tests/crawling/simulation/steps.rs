//! What happens in a simulation: changes, races, crawls and crashes, chosen at random.

use std::time::Duration;

use casestore_core::{ErrorKind, Queue};
use rand::{RngExt, seq::IndexedRandom};
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use super::{
    concurrent::{self, DocumentRequest, Request},
    invariants::Invariants,
    state::{INDEXES, Simulation},
};
use crate::support::{model::*, world::*};

impl Simulation {
    pub async fn step(&mut self, number: usize) {
        self.replace_crashed_nodes().await;
        let node_number = self.random.random_range(0..self.nodes.len());
        let node = &self.nodes[node_number];
        let index = *INDEXES.choose(&mut self.random).unwrap();
        let actor = &admin();
        let crashed = &node.faults.crashed;
        match self.random.random_range(0..24) {
            0..=15 => self.change(node_number, number).await,
            16 => self.race(number).await,
            17 | 18 => {
                let rebuild = node.crawler.rebuild(actor, index);
                let _ = crashed.run_until_cancelled(rebuild).await;
            }
            19 => {
                let pause = node.indexes.set_paused(actor, index, self.random.random());
                let _ = crashed.run_until_cancelled(pause).await;
            }
            20 => {
                let verify = node.crawler.verify(actor, index, false);
                let _ = timeout(Duration::from_secs(1), verify).await;
            }
            21 => crashed.cancel(),
            _ => sleep(Duration::from_secs(self.random.random_range(0..5))).await,
        }
        sleep(Duration::from_millis(self.random.random_range(0..300))).await;
        self.check_that_no_index_went_backwards().await;
        self.check_that_no_index_leaks(index).await;
    }

    pub async fn read_the_feed(&mut self) {
        let random = &mut self.random;
        self.consumer.read_from_any(&self.nodes, random).await;
    }

    /// An answered change has happened, a refused one has not, and any other has happened whole
    /// or not at all.
    async fn change(&mut self, node_number: usize, number: usize) {
        let random = &mut self.random;
        let node = &self.nodes[node_number];
        let (repository, queue) = if random.random() {
            (node.repository.clone(), Queue::Live)
        } else {
            (node.repository.bulk(), Queue::Bulk)
        };
        let case = *CASES.choose(random).unwrap();
        let known = random.random_range(0..self.records.len() + 3);
        let (label, known) = match self.records.iter().nth(known) {
            Some((label, document)) => (label.clone(), Some(document)),
            None => (format!("d{number}"), None),
        };
        let change = match (known, random.random_range(0..13)) {
            (None, _) => Change::Store(case),
            (_, 0 | 1) => Change::Rename(["odd", "even"].choose(random).unwrap()),
            (_, 2) => Change::AddVersion,
            (_, 3) => Change::Restrict(random.random()),
            (_, 4) => Change::Move(case),
            (_, 5 | 6) => Change::Delete,
            (_, 7) => Change::Restore,
            (_, 8) => Change::Purge,
            (_, 9) => Change::ToggleHold(case),
            (_, 10) => Change::SaveText,
            _ => Change::RestrictCase(case, random.random()),
        };

        let answer = node
            .faults
            .crashed
            .run_until_cancelled(perform(&repository, &queue, &change, &label, known))
            .await;
        let before = Some(self.model.clone());
        let after = self.model.after(&change, &label);
        let allowed = match &answer {
            Some(Ok(())) => vec![after],
            Some(Err(error)) if error.kind() != ErrorKind::Unavailable => match after {
                Some(_) => Vec::new(),
                None => vec![before],
            },
            _ => vec![before, after],
        };
        self.world.commits.settled().await;
        let (model, records) = Model::observe(&self.observer.repository).await;
        self.model = model;
        self.records = records;
        assert!(
            allowed.contains(&Some(self.model.clone())),
            "{change:?} on {label} gave {answer:?} and {:?}",
            self.model
        );
        if self
            .model
            .documents
            .get(&label)
            .is_some_and(|document| !document.is_in_trash)
        {
            check_every_version(&self.observer.repository, &label, &self.records[&label]).await;
        }
    }

    /// Every node edits one document at once, and no answered edit may be lost to another.
    async fn race(&mut self, number: usize) {
        let current = self
            .model
            .documents
            .iter()
            .find(|(_, document)| !document.is_in_trash);
        let Some((label, _)) = current else {
            return;
        };
        let label = label.clone();
        let before = self.records[&label].clone();

        let names: Vec<_> = (0..3)
            .map(|racer| format!("race{number}-{racer}"))
            .collect();
        let edit = async |(name, node): (&String, &Node)| {
            let patch = json(&format!(r#"{{"attributes":{{"{name}":1}}}}"#));
            let actor = admin();
            let edit = node.repository.edit(&actor, target(&before), &patch);
            matches!(
                node.faults.crashed.run_until_cancelled(edit).await,
                Some(Ok(_))
            )
        };
        let answered =
            futures::future::join_all(names.iter().zip(self.nodes.iter().cycle()).map(edit)).await;
        self.world.commits.settled().await;
        let (model, records) = Model::observe(&self.observer.repository).await;
        self.model = model;
        self.records = records;
        let after = &self.records[&label];
        for (name, is_answered) in names.iter().zip(answered) {
            assert!(!is_answered || after.attributes.contains_key(name));
        }
        assert_eq!(
            after.revision - before.revision,
            (after.attributes.len() - before.attributes.len()) as u64
        );
    }

    /// Requests overlap each other, and the merges that earlier rounds began.
    pub async fn concurrent_round(&mut self, invariants: &Mutex<Invariants>) {
        self.replace_crashed_nodes().await;
        let random = &mut self.random;
        let requests = concurrent::conflicting_requests(random, self.records.values());
        let spread = self.world.faults.plan().jitter;
        let mut plans = Vec::new();
        for request in &requests {
            let node = self.nodes.choose(random).unwrap();
            let delay = spread.mul_f64(random.random::<f64>().powi(4));
            plans.push((request, node, delay));
        }

        let send = async |(request, node, delay): (&Request, &Node, Duration)| {
            sleep(delay).await;
            let answer = node
                .faults
                .crashed
                .run_until_cancelled(concurrent::send(&node.repository, request))
                .await;
            if let (Request::Of(document, DocumentRequest::Get), Some(Err(error))) =
                (request, &answer)
            {
                let is_in_trash =
                    self.model.documents[document.external_id.as_ref().unwrap()].is_in_trash;
                assert!(
                    is_in_trash || error.kind() == ErrorKind::Unavailable,
                    "a document that moved was not found"
                );
            }
            let mut invariants = invariants.lock().await;
            if let Some(Ok(Some(hold))) = &answer {
                invariants.answered(hold);
            }
            self.world.commits.settled().await;
            invariants.check(&self.observer.repository).await;
        };
        futures::future::join_all(plans.into_iter().map(send)).await;
        sleep(Duration::from_millis(self.random.random_range(0..4000))).await;
        self.observe(invariants).await;
        self.check_that_no_index_went_backwards().await;
        self.check_that_no_index_leaks("default").await;
    }
}

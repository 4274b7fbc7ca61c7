//! A consumer of the feed, which asks whichever node it meets, through every fault.

use std::collections::{BTreeSet, HashSet};

use casestore_core::{AuditEvent, AuditRequest, Checkpoint, ErrorKind, FeedRequest, Repository};
use futures::StreamExt;
use rand::RngExt;

use super::state::Simulation;
use crate::support::{model::CASES, world::admin};

#[derive(Default)]
pub struct Consumer {
    cursor: Option<String>,
    events: Vec<AuditEvent>,
}

impl Consumer {
    /// Says whether it has reached the end. A failed request is simply made again later.
    async fn read_page(&mut self, repository: &Repository, limit: usize) -> bool {
        let mut request = FeedRequest::default();
        request.cursor = self.cursor.clone();
        request.limit = limit;
        match repository.events(&admin(), &request).await {
            Ok(feed) => {
                self.cursor = Some(feed.next);
                self.events.extend(feed.events);
                !feed.more
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
                false
            }
        }
    }
}

pub async fn check_the_proof(repository: &Repository, checkpoints: Vec<Checkpoint>) {
    let reports = repository
        .verify_events(&admin(), checkpoints)
        .await
        .unwrap();
    let report = reports.collect::<Vec<_>>().await.pop().unwrap();
    assert!(report.finished && report.faults.is_empty(), "{report:#?}");
}

impl Simulation {
    pub async fn read_the_feed(&mut self) {
        let node = &self.nodes[self.random.random_range(0..self.nodes.len())];
        let read = self
            .consumer
            .read_page(&node.repository, self.random.random_range(1..12));
        node.faults.crashed.run_until_cancelled(read).await;
    }

    /// The store has been held to every acknowledged change, so its trails and records say what the feed must hold.
    pub async fn check_the_feed(&mut self) {
        let repository = &self.observer.repository;
        while !self.consumer.read_page(repository, 1000).await {}
        let events = &self.consumer.events;
        let ids: HashSet<_> = events.iter().map(|event| event.id.unwrap()).collect();
        assert_eq!(ids.len(), events.len(), "the feed repeated an event");

        let mut in_trails = HashSet::new();
        for case in CASES {
            let mut request = AuditRequest::default();
            request.case = Some(case.parse().unwrap());
            request.limit = 1000;
            let trail = repository.audit(&admin(), &request).await.unwrap();
            assert_eq!(trail.next, None);
            in_trails.extend(trail.events);
        }
        let of_cases = events.iter().filter(|event| event.case.is_some());
        assert_eq!(
            of_cases.cloned().collect::<HashSet<_>>(),
            in_trails,
            "the feed skipped an event"
        );

        for document in self.records.values() {
            let of_document = events
                .iter()
                .filter(|event| event.document == Some(document.id));
            let revisions: Vec<_> = of_document.filter_map(|event| event.revision).collect();
            let each_once: BTreeSet<_> = revisions.iter().copied().collect();
            assert!(
                revisions.len() as u64 == document.revision
                    && each_once.into_iter().eq(1..=document.revision),
                "the feed has the revisions {revisions:?} of {document:?}"
            );
        }
        check_the_proof(repository, Vec::new()).await;
    }
}

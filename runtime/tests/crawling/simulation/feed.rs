//! A consumer of the feed, which asks whichever node it meets, through every fault.

use std::collections::{BTreeSet, HashSet};

use casestore_core::{
    AuditEvent, AuditRequest, Checkpoint, Document, ErrorKind, FeedRequest, Repository,
};
use futures::StreamExt;
use rand::{RngExt, rngs::StdRng};

use crate::support::world::{Node, admin};

#[derive(Default)]
pub struct Consumer {
    cursor: Option<String>,
    pub events: Vec<AuditEvent>,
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

    pub async fn read_from_any(&mut self, nodes: &[Node], random: &mut StdRng) {
        let node = &nodes[random.random_range(0..nodes.len())];
        let read = self.read_page(&node.repository, random.random_range(1..12));
        node.faults.crashed.run_until_cancelled(read).await;
    }

    /// Reads to the end. The trails and records of the store say what the feed must have given.
    pub async fn check(
        &mut self,
        repository: &Repository,
        cases: &[&str],
        documents: impl IntoIterator<Item = &Document>,
    ) {
        while !self.read_page(repository, 1000).await {}
        let events = &self.events;
        let ids: HashSet<_> = events.iter().map(|event| event.id.unwrap()).collect();
        assert_eq!(ids.len(), events.len(), "the feed repeated an event");

        let of_cases = events.iter().filter(|event| event.case.is_some());
        let of_cases: Vec<_> = of_cases.cloned().map(as_in_any_trail).collect();
        let in_trails = trails(repository, cases).await;
        let given: HashSet<_> = of_cases.iter().cloned().collect();
        let skipped: Vec<_> = in_trails.difference(&given).collect();
        assert!(skipped.is_empty(), "the feed skipped {skipped:?}");
        assert_eq!(
            of_cases.len(),
            in_trails.len(),
            "the feed has more than the trails"
        );

        for document in documents {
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

/// Only the log has the ID and the proof of an event from before it.
fn as_in_any_trail(mut event: AuditEvent) -> AuditEvent {
    if event.before_log {
        event.id = None;
        event.state_hash = None;
        event.before_log = false;
    }
    event
}

pub async fn trails(repository: &Repository, cases: &[&str]) -> HashSet<AuditEvent> {
    let mut events = HashSet::new();
    for case in cases {
        let mut request = AuditRequest::default();
        request.case = Some(case.parse().unwrap());
        request.limit = 1000;
        loop {
            let trail = repository.audit(&admin(), &request).await.unwrap();
            events.extend(trail.events);
            request.cursor = trail.next;
            if request.cursor.is_none() {
                break;
            }
        }
    }
    events
}

pub async fn check_the_proof(repository: &Repository, checkpoints: Vec<Checkpoint>) {
    let reports = repository
        .verify_events(&admin(), checkpoints)
        .await
        .unwrap();
    let report = reports.collect::<Vec<_>>().await.pop().unwrap();
    assert!(report.finished && report.faults.is_empty(), "{report:#?}");
}

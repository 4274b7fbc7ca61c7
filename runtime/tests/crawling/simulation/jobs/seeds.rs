//! One simulation of jobs for each seed.

use std::{collections::BTreeSet, time::Duration};

use casestore_core::{DocumentId, JobState, Queue, Repository};
use rand::RngExt;
use tokio::time::sleep;

use super::{
    super::{
        cluster::documents_in,
        seeds::{for_each_seed, in_simulated_time},
    },
    checks::Checks,
    history::Histories,
    state::{CASES, Simulation},
};
use crate::support::world::*;

const REQUESTS: usize = 14;
/// These seeds take far longer than the others, so they are only one in so many.
const WITH_INDEXES: u64 = 8;
const LARGE: u64 = 200;

/// Empties the queue of a text upgrade, as extraction would.
async fn take_queued_texts(repository: &Repository, taken: &mut BTreeSet<DocumentId>) {
    let outbox = repository.outbox();
    for shard in 0..outbox.shards().await.unwrap() {
        let entries = outbox.read(&Queue::BulkText, shard, None, 1000).await;
        let entries = entries.unwrap();
        taken.extend(entries.iter().map(|queued| queued.entry.id));
        outbox.delete(&Queue::BulkText, &entries).await.unwrap();
    }
}

/// Gives the trace of every call to a store or an engine.
fn simulate(seed: u64) -> (u64, u64) {
    in_simulated_time(async {
        let has_indexes = seed % WITH_INDEXES == 1;
        let mut simulation = Simulation::new(seed, has_indexes, seed % LARGE == 50).await;
        for _ in 0..REQUESTS {
            match simulation.cluster.random.random_range(0..30) {
                0..15 => simulation.begin_any_job().await,
                15..18 => simulation.cancel_any_job().await,
                18 => simulation.hold_any_case().await,
                _ => simulation.change_any_document().await,
            }
            simulation.cluster.pause().await;
        }

        simulation.cluster.end_faults().await;
        let repository = simulation.observer.repository.clone();
        let mut queued = BTreeSet::new();
        eventually("all jobs end", async || {
            sleep(Duration::from_secs(1)).await;
            let jobs = simulation.jobs().await;
            take_queued_texts(&repository, &mut queued).await;
            jobs.iter().all(|job| job.state != JobState::Running)
        })
        .await;
        if has_indexes {
            let node = &simulation.cluster.nodes[0];
            eventually("the changes of cases reach their documents", async || {
                let cases = node.indexes.queue_status(&Queue::Cases).await;
                cases.unwrap().depth == 0
            })
            .await;
            node.catch_up().await;
            let findings = node.verify("default", false).await.findings;
            assert_eq!(findings.left(), 0, "the index differs from the store");
        }
        simulation.cluster.stop().await;
        // A row store may only now have carried out a write that starts a job.
        loop {
            take_queued_texts(&repository, &mut queued).await;
            if !simulation.observer.runtime.jobs().advance().await.unwrap() {
                break;
            }
        }
        repository.erasure().catch_up().await.unwrap();

        let documents = documents_in(&repository, &CASES).await;
        let consumer = &mut simulation.cluster.consumer;
        consumer.check(&repository, &CASES, &documents).await;
        let checks = Checks {
            simulation: &simulation,
            histories: Histories::of(&simulation.cluster.consumer.events),
            records: documents.into_iter().map(|it| (it.id, it)).collect(),
            queued,
        };
        checks.check_all().await;
        simulation.cluster.world.faults.plan().trace
    })
}

#[test]
fn whatever_happens_each_job_does_what_it_reports() {
    for_each_seed("0..100", simulate);
}

#[test]
fn a_seed_replays_call_for_call() {
    let traces = || [0, 1, 2, 3].map(simulate);
    let first = traces();
    assert!(first.iter().all(|(calls, _)| *calls > 100));
    assert_eq!(first, traces());
}

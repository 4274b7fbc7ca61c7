//! The simulation's last phase: a restore is cut off, and then run again twice at once, while
//! people keep trying to write.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use bytes::Bytes;
use casestore_core::{content::stream_of, *};
use futures::{TryStreamExt, future::join_all};
use rand::{RngExt, rngs::StdRng, seq::IteratorRandom};
use tokio::time::sleep;

use super::{
    concurrent::{self, DocumentRequest, Request},
    feed::check_the_proof,
    invariants::Invariants,
};
use crate::support::{model::CASES, world::*};

const RECORDS_PER_STEP: usize = 60;

#[derive(Clone)]
enum Step {
    Begin,
    Object(String, Bytes),
    Records(Vec<DumpedRecord>),
    Finish,
}

pub async fn dump(repository: &Repository) -> Vec<DumpLine> {
    repository
        .backup()
        .dump(&admin())
        .await
        .unwrap()
        .try_concat()
        .await
        .unwrap()
}

async fn back_up(repository: &Repository) -> Vec<Step> {
    let mut steps = vec![Step::Begin];
    let mut records = Vec::new();
    for line in dump(repository).await {
        match line {
            DumpLine::Content { object, .. } => {
                let chunks: Vec<_> = repository
                    .backup()
                    .object(&admin(), &object)
                    .await
                    .unwrap()
                    .try_collect()
                    .await
                    .unwrap();
                steps.push(Step::Object(object, chunks.concat().into()));
            }
            DumpLine::Record(record) => records.push(record),
            _ => {}
        }
    }
    let (documents, others): (Vec<_>, Vec<_>) =
        records.into_iter().partition(DumpedRecord::is_document);
    for chunk in others.chunks(RECORDS_PER_STEP).chain(documents.chunks(3)) {
        steps.push(Step::Records(chunk.to_vec()));
    }
    steps.push(Step::Finish);
    steps
}

/// Ends early if another restore has finished.
async fn restore(repository: &Repository, steps: &[Step]) {
    let actor = &admin();
    let backup = repository.backup();
    for step in steps {
        loop {
            let outcome = match step.clone() {
                Step::Begin => {
                    backup
                        .begin_restore(actor, "backup", repository.case_ids())
                        .await
                }
                Step::Object(name, bytes) => {
                    backup.restore_object(actor, &name, stream_of(bytes)).await
                }
                Step::Records(records) => backup.restore_records(actor, records).await,
                Step::Finish => backup.finish_restore(actor).await,
            };
            match outcome.map_err(|error| error.kind()) {
                Ok(()) => break,
                Err(ErrorKind::Conflict) => return,
                Err(kind) => assert_eq!(kind, ErrorKind::Unavailable),
            }
        }
    }
}

fn any_write(random: &mut StdRng, records: &BTreeMap<String, Document>) -> Request {
    let case = CASES.iter().choose(random).unwrap().parse().unwrap();
    let Some(document) = records.values().choose(random) else {
        return Request::HoldCase(case);
    };
    let request = match random.random_range(0..4) {
        0 => return Request::HoldCase(case),
        1 => DocumentRequest::Hold,
        2 => DocumentRequest::AddVersion,
        _ => DocumentRequest::Move(case),
    };
    Request::Of(Box::new(document.clone()), request)
}

pub async fn check_a_restore(source: &Repository, random: &mut StdRng) {
    let mut invariants = Invariants::default();
    let (_, records) = invariants.check(source).await;
    let invariants = RefCell::new(invariants);
    let checkpoint = source.checkpoint(&admin()).await.unwrap();
    let steps = back_up(source).await;

    let world = World::new(random.random());
    let first = world.idle_node(0).await.repository;
    let second = world.idle_node(0).await.repository;
    {
        let mut plan = world.faults.plan();
        plan.failures = 0.02;
        plan.half_visible = 0.3;
        plan.jitter = Duration::from_millis(200);
    }
    let writes: Vec<_> = (0..9).map(|_| any_write(random, &records)).collect();
    let write = async |request| {
        if let Ok(Some(hold)) = concurrent::send(&second, request).await {
            invariants.borrow_mut().answered(&hold);
        }
    };

    let steps_left_out = random.random_range(1..4).min(steps.len() - 1);
    restore(&first, &steps[..steps.len() - steps_left_out]).await;
    join_all(writes[..3].iter().map(write)).await;

    // The slower run is held up at one step, and people write as soon as the faster has finished.
    let stop = random.random_range(1..steps.len());
    let pause = Duration::from_millis(random.random_range(0..1500));
    restore(&first, &steps[..stop]).await;
    let slower = async {
        sleep(pause).await;
        restore(&first, &steps[stop..]).await;
    };
    let faster = async {
        restore(&second, &[&[Step::Begin], &steps[stop..]].concat()).await;
        join_all(writes[3..].iter().map(write)).await;
    };
    tokio::join!(biased; slower, faster);

    world.commits.settled().await;
    let restored = world.observer().await.repository;
    let (_, after) = invariants.into_inner().check(&restored).await;
    assert!(
        after.keys().eq(records.keys()),
        "the restore lost a document"
    );
    for (label, before) in &records {
        assert!(
            after[label] == *before || after[label].revision > before.revision,
            "{label} is not what was backed up"
        );
    }
    let faults = restored.check(&admin(), true, None).await.unwrap().faults;
    assert!(faults.is_empty(), "{faults:?}");
    check_the_proof(&restored, vec![checkpoint]).await;
}

//! The simulation's last act: a backup is restored, cut off, and run again twice at once, while people keep trying to write.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use bytes::Bytes;
use casestore_core::{content::stream_of, *};
use futures::{TryStreamExt, future::join_all};
use rand::{RngExt, rngs::StdRng, seq::IteratorRandom};
use tokio::time::sleep;

use crate::{
    crowd::{self, DocumentRequest, Request},
    ledger::Ledger,
    model::CASES,
    world::*,
};

const RECORDS_A_STEP: usize = 60;

#[derive(Clone)]
enum Step {
    Begin,
    Object(String, Bytes),
    Records(Vec<DumpedRecord>),
    Finish,
}

pub async fn dump(repository: &Repository) -> Vec<DumpLine> {
    repository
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
                    .dumped_object(&admin(), &object)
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
    steps.extend(
        others
            .chunks(RECORDS_A_STEP)
            .chain(documents.chunks(3))
            .map(|chunk| Step::Records(chunk.to_vec())),
    );
    steps.push(Step::Finish);
    steps
}

/// Ends early if another restore has finished.
async fn restore(repository: &Repository, steps: &[Step]) {
    for step in steps {
        loop {
            let outcome = match step.clone() {
                Step::Begin => {
                    repository
                        .begin_restore(&admin(), "backup", repository.case_ids())
                        .await
                }
                Step::Object(name, bytes) => {
                    repository
                        .restore_object(&admin(), &name, stream_of(bytes))
                        .await
                }
                Step::Records(records) => repository.restore_records(&admin(), records).await,
                Step::Finish => repository.finish_restore(&admin()).await,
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
    let mut ledger = Ledger::default();
    let (_, records) = ledger.check(source).await;
    let ledger = RefCell::new(ledger);
    let steps = back_up(source).await;
    let world = World::new(random.random());
    let first = world.idle_node(0).await.repository;
    let second = world.idle_node(0).await.repository;
    {
        let mut plan = world.faults.plan();
        (plan.failures, plan.half_visible, plan.jitter) = (0.02, 0.3, Duration::from_millis(200));
    }
    let writes: Vec<_> = (0..9).map(|_| any_write(random, &records)).collect();
    let write = async |request| {
        if let Ok(Some(hold)) = crowd::send(&second, request).await {
            ledger.borrow_mut().answered(&hold);
        }
    };

    restore(
        &first,
        &steps[..steps.len() - random.random_range(1..4).min(steps.len() - 1)],
    )
    .await;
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
    let (_, after) = ledger.into_inner().check(&restored).await;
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
}

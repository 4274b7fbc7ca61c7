//! Every node files the same arrivals at once, as if each thought that it held the lease, while cases start
//! or are erased, and people move what is filed. The folder is a list in memory, and holds no email, since no filter runs here.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use casestore_core::*;
use casestore_intake::Intake;
use futures::TryStreamExt;
use parking_lot::Mutex;
use rand::{RngExt, seq::IndexedRandom};
use tokio::time::sleep;

use super::{
    cluster::{Cluster, case, documents_in},
    seeds::{for_each_seed, in_simulated_time},
};
use crate::support::world::*;

const ARRIVALS: usize = 8;
const SETTINGS: &str = r#"{"name":"scans","folder":"/scans","case_pattern":"CLM-\\d"}"#;
/// The first exists from the start, and the last may be erased.
const NAMED: [&str; 4] = ["CLM-1", "CLM-2", "CLM-3", ERASABLE];
const ERASABLE: &str = "CLM-4";
const UNFILED: &str = "UNFILED";
/// Where people move what has been filed. No arrival names it.
const ARCHIVE: &str = "ARCHIVE";
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The paths of the files that are not yet moved aside. A file's content is its path.
type Folder = Arc<Mutex<BTreeSet<String>>>;

fn start(node: &mut Node, folder: Folder) {
    let repository = node.repository.clone();
    let intake = Intake::new(&repository, node.runtime.pages(), json(SETTINGS)).unwrap();
    node.spawn(async move {
        loop {
            let listing = folder.lock().clone();
            for path in listing {
                match intake.file_from_memory(&path, path.clone().into()).await {
                    Ok(true) => drop(folder.lock().remove(&path)),
                    Ok(false) => panic!("{path} was refused"),
                    Err(_) => {}
                }
            }
            sleep(LOOK_EVERY).await;
        }
    });
}

/// Whatever could change where an arrival belongs, or where its document is found.
async fn interfere(cluster: &mut Cluster, observer: &Repository, named: &str) {
    let node = cluster.any_node();
    let node = &cluster.nodes[node];
    let repository = &node.repository;
    let random = &mut cluster.random;
    let actor = &admin();
    let request = async {
        match random.random_range(0..6) {
            0 => drop(repository.begin_erasure(actor, &case(ERASABLE)).await),
            1 | 2 => {
                let filed = documents_in(observer, &[UNFILED, NAMED[0]]).await;
                let Some(document) = filed.choose(random).map(target) else {
                    return;
                };
                if random.random() {
                    let _ = repository.delete(actor, document).await;
                } else {
                    let archive = case(ARCHIVE);
                    let _ = repository.move_document(actor, document, &archive).await;
                }
            }
            _ => {
                let patch = CasePatch::default();
                let _ = repository
                    .edit_case(actor, &case(named), None, &patch)
                    .await;
            }
        }
    };
    node.faults.crashed.run_until_cancelled(request).await;
}

async fn content_of(repository: &Repository, document: &Document) -> Option<Vec<u8>> {
    let actor = admin();
    let download = repository.download(&actor, &document.case, document.id, None);
    let download = match download.await {
        // It is in the trash.
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        download => download.unwrap(),
    };
    let body = repository.read_content(&download, None).await.unwrap();
    Some(body.try_collect::<Vec<_>>().await.unwrap().concat())
}

async fn check(cluster: &mut Cluster, observer: &Repository, paths: &[String]) {
    let mut cases = Vec::new();
    for id in NAMED.into_iter().chain([UNFILED, ARCHIVE]) {
        let is_erased = observer.erasure_receipt(&admin(), &case(id)).await.is_ok();
        if is_erased || observer.case(&admin(), &case(id)).await.is_ok() {
            cases.push(id);
        }
    }
    let documents = documents_in(observer, &cases).await;
    cluster.consumer.check(observer, &cases, &documents).await;
    let created_in = |id| {
        let mut events = cluster.consumer.events.iter();
        let created = events.find(|event| event.document == Some(id) && event.revision == Some(1));
        created.unwrap().case.clone().unwrap()
    };

    for path in paths {
        let is_copy = |document: &&Document| path.ends_with(&format!("/{}", document.name));
        let copies: Vec<_> = documents.iter().filter(is_copy).collect();
        let [document] = copies[..] else {
            assert!(copies.is_empty(), "{path} was filed twice: {copies:?}");
            let in_erased = observer.imported(&admin(), &case(ERASABLE), path).await;
            assert!(
                in_erased.unwrap().is_some()
                    && observer.case(&admin(), &case(ERASABLE)).await.is_err(),
                "{path} was lost"
            );
            continue;
        };
        let first_case = created_in(document.id);
        assert!(
            first_case == case(UNFILED) || path.contains(first_case.as_str()),
            "{path} went to {first_case}"
        );
        if path.starts_with(NAMED[0]) {
            assert_eq!(first_case, case(NAMED[0]), "{path}");
        }
        if let Some(content) = content_of(observer, document).await {
            assert_eq!(content, path.as_bytes());
        }
    }
    let faults = observer.check(&admin(), true, None).await.unwrap().faults;
    assert!(faults.is_empty(), "{faults:?}");
}

/// Gives the trace of every call to a store.
fn simulate(seed: u64) -> (u64, u64) {
    in_simulated_time(async {
        let folder = Folder::default();
        let watched = folder.clone();
        let mut cluster = Cluster::new(seed, move |node| start(node, watched.clone()));
        let observer = cluster.world.observer().await.repository;
        let jobs = Jobs::new(&observer);
        let patch = CasePatch::default();
        for id in [NAMED[0], ERASABLE] {
            let started = observer.edit_case(&admin(), &case(id), None, &patch).await;
            started.unwrap();
        }
        cluster.begin_faults().await;

        let mut paths = Vec::new();
        for number in 0..ARRIVALS {
            let outer = NAMED.choose(&mut cluster.random).unwrap();
            let inner = NAMED.choose(&mut cluster.random).unwrap();
            let path = match cluster.random.random() {
                true => format!("{outer}/scan{number}.txt"),
                false => format!("{outer}/{inner} scan{number}.txt"),
            };
            folder.lock().insert(path.clone());
            paths.push(path);
            cluster.pause().await;
            interfere(&mut cluster, &observer, outer).await;
            jobs.advance().await.unwrap();
            cluster.pause().await;
        }

        cluster.end_faults().await;
        eventually("every file is taken", async || folder.lock().is_empty()).await;
        // A node that is behind the others may still be at work on one.
        sleep(LOOK_EVERY * 5).await;
        cluster.stop().await;
        while jobs.advance().await.unwrap() {}
        check(&mut cluster, &observer, &paths).await;
        cluster.world.faults.plan().trace
    })
}

#[test]
fn whatever_happens_each_arrival_is_filed_once() {
    for_each_seed("0..100", simulate);
}

#[test]
fn a_seed_replays_call_for_call() {
    let traces = || [0, 1, 2, 3].map(simulate);
    let first = traces();
    assert!(first.iter().all(|(calls, _)| *calls > 100));
    assert_eq!(first, traces());
}

//! Kills while files are taken from a watched folder.

use std::{fs, path::Path, thread};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::event_log::Log;
use crate::{
    cluster, hbase,
    installation::*,
    intake_folder::{files_under, paths, section, watching},
    samples,
};

/// So many files lie in the folder when the nodes start.
const WAITING: usize = 30;
/// A node waits for seconds before it takes a file, so more kills than this are shared among repositories.
const KILLS_EACH: usize = 20;

#[derive(Default)]
struct Counts {
    kills: usize,
    /// The kills that left files waiting.
    cuts: usize,
    files: usize,
    documents: usize,
    events: usize,
}

/// Kills every node, several times, as soon as it has taken some more files.
fn kill_and_check(nodes: &[Installation], folder: &Path, kills: usize, seed: u64) -> Counts {
    let mut random = StdRng::seed_from_u64(seed);
    let mut counts = Counts::default();
    let mut expected = Vec::new();
    let serve = || nodes.iter().map(Installation::serve).collect::<Vec<_>>();
    for _ in 0..kills {
        for _ in files_under(folder).len()..WAITING {
            let is_email = counts.files % 5 == 0;
            let ending = if is_email { "eml" } else { "txt" };
            let name = format!("CLM-1 {}.{ending}", counts.files);
            let content = samples::email("A letter", name.as_bytes());
            fs::write(folder.join(&name), content).unwrap();
            expected.push(format!("/{name}"));
            expected.extend(is_email.then(|| "/enclosed.bin".to_owned()));
            counts.files += 1;
        }
        let left = random.random_range(WAITING / 2..WAITING);
        let servers = serve();
        eventually("some are taken", || files_under(folder).len() <= left);
        drop(servers);
        counts.kills += 1;
        counts.cuts += usize::from(!files_under(folder).is_empty());
    }

    let _servers = serve();
    eventually("the rest are taken", || files_under(folder).is_empty());
    expected.sort();
    assert_eq!(paths(&nodes[0], "CLM-1"), expected);
    assert_eq!(files_under(&folder.join(".filed")).len(), counts.files);
    nodes[0].run(&["check", "--hashes"]);
    let log = Log::verified(&nodes[0]);
    log.check_only_created(expected.len());
    counts.documents = expected.len();
    counts.events = log.events.len();
    counts
}

fn report(what: &str, runs: &[Counts]) {
    let sum = |count: fn(&Counts) -> usize| runs.iter().map(count).sum::<usize>();
    let cuts = sum(|run| run.cuts);
    println!(
        "{what}: {} kills, {cuts} with files waiting; {} files; {} documents; {} events verified",
        sum(|run| run.kills),
        sum(|run| run.files),
        sum(|run| run.documents),
        sum(|run| run.events)
    );
    assert!(cuts > 0);
}

#[test]
fn kills_of_one_node_lose_nothing_and_repeat_nothing() {
    let kills = super::wanted(3);
    let run = |first: usize| {
        let nodes = [watching("")];
        let kills = KILLS_EACH.min(kills - first);
        kill_and_check(&nodes, &nodes[0].path("in"), kills, first as u64)
    };
    let runs: Vec<_> = thread::scope(|scope| {
        let firsts = (0..kills).step_by(KILLS_EACH);
        let threads: Vec<_> = firsts
            .map(|first| scope.spawn(move || run(first)))
            .collect();
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    });
    report("a watched folder", &runs);
}

#[test]
#[ignore = "needs infra/servers"]
fn kills_of_two_nodes_lose_nothing_and_repeat_nothing() {
    // After each, a lease has to run out.
    let kills = super::wanted(1).div_ceil(10);
    let stores = [
        cluster::direct(),
        hbase::on_hbase(&[casestore_test_support::hbase()]),
    ];
    let runs = stores.map(|stores| {
        let folder = tempfile::tempdir().unwrap();
        let config = stores + &section(folder.path());
        let nodes = [
            cluster::initialised(&config),
            Installation::configured(&config),
        ];
        nodes[0].run(&["case", "create", "CLM-1"]);
        kill_and_check(&nodes, folder.path(), kills, 1)
    });
    report("a folder that two nodes watch", &runs);
}

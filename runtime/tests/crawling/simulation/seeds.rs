//! One whole simulation for each seed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::sync::Mutex;

use super::{restoring, state::Simulation};
use crate::support::world::World;

const STEPS: usize = 60;
const ROUNDS: usize = 8;

/// Gives the trace of every call to a store or an engine.
fn simulate(new_world: fn(u64) -> World, seed: u64) -> (u64, u64) {
    in_simulated_time(async {
        let mut simulation = Simulation::new(new_world(seed), seed).await;
        let faults = &simulation.world.faults;
        faults.plan().begin_faults(&mut simulation.random);
        for _ in 0..seed % 3 {
            let node = simulation.new_node().await;
            simulation.nodes.push(node);
        }

        for number in 0..STEPS {
            simulation.step(number).await;
            if number % 4 == 0 {
                simulation.read_the_feed().await;
            }
        }

        let invariants = Mutex::default();
        let objects = simulation.committed_objects().await;
        for _ in 0..ROUNDS {
            simulation.concurrent_round(&invariants).await;
            simulation.read_the_feed().await;
        }

        simulation.check_the_end(&invariants).await;
        simulation.check_the_feed().await;
        simulation.check_the_erasures(&objects).await;
        simulation.check_the_content().await;
        restoring::check_a_restore(&simulation.observer.repository, &mut simulation.random).await;
        simulation.world.faults.plan().trace
    })
}

pub fn in_simulated_time<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(work)
}

pub fn for_each_seed<T>(usual_seeds: &str, simulate: impl Fn(u64) -> T + Sync) {
    let seeds = std::env::var("CASESTORE_SEEDS").unwrap_or(usual_seeds.into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let count = seeds.clone().count();
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let share = seeds.clone().skip(thread).step_by(threads);
            scope.spawn(|| {
                for seed in share {
                    let outcome = catch_unwind(AssertUnwindSafe(|| simulate(seed)));
                    assert!(
                        outcome.is_ok(),
                        "replay it with CASESTORE_SEEDS={seed}..{}",
                        seed + 1
                    );
                }
            });
        }
    });
    let test = std::thread::current();
    println!("{count} seeds: {}", test.name().unwrap_or_default());
}

#[test]
fn whatever_happens_the_promises_hold() {
    for_each_seed("0..200", |seed| simulate(World::new, seed));
}

#[test]
fn whatever_happens_on_a_row_store_the_promises_hold() {
    for_each_seed("0..60", |seed| simulate(World::on_rows, seed));
}

#[test]
fn a_seed_replays_call_for_call() {
    for new_world in [World::new, World::on_rows] {
        let traces = || [0, 1, 2, 3].map(|seed| simulate(new_world, seed));
        let first = traces();
        assert!(first.iter().all(|(calls, _)| *calls > 1000));
        assert_eq!(first, traces());
    }
}

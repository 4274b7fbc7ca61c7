//! Several nodes with skewed clocks, over stores and an engine that delay, fail, lose replies and
//! show half a commit, while people work and nodes crash at any call. They first work one at a time, against a
//! model; then all at once; and at last on a restored copy. A seed replays: `CASESTORE_SEEDS=17..18`.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use casestore_core::{content::ContentStore, *};
use casestore_search::{SearchRequest, engine::Held};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use crate::{
    crowd::{self, DocumentRequest, Request},
    ledger::{Ledger, merges},
    model::*,
    restoring,
    world::*,
};

const STEPS: usize = 60;
const ROUNDS: usize = 8;
const INDEXES: [&str; 2] = ["default", "odd"];

struct Simulation {
    world: World,
    nodes: Vec<Node>,
    observer: Node,
    random: StdRng,
    model: Model,
    records: BTreeMap<String, Document>,

    /// The highest sequence seen in each generation, for each document.
    seen: BTreeMap<(String, DocumentId), u64>,
}

impl Simulation {
    async fn new(seed: u64) -> Self {
        let mut world = World::new(seed);
        world.settings.group_size = 3;
        let first = world.node().await;
        let observer = world.observer().await;
        first.add_index("odd", r#"{"filter":"name:odd"}"#).await;
        for case in CASES {
            first
                .repository
                .edit_case(&admin(), &case.parse().unwrap(), None, &json("{}"))
                .await
                .unwrap();
        }
        let (model, records, seen) = Default::default();
        let random = StdRng::seed_from_u64(seed);
        Self {
            world,
            nodes: vec![first],
            observer,
            random,
            model,
            records,
            seen,
        }
    }

    async fn new_node(&mut self) -> Node {
        let mut node = self
            .world
            .idle_node(self.random.random_range(-15..=15))
            .await;
        node.start();
        node
    }

    async fn replace_crashed_nodes(&mut self) {
        for place in 0..self.nodes.len() {
            if self.nodes[place].faults.crashed.is_cancelled() {
                self.nodes[place] = self.new_node().await;
            }
        }
    }

    async fn step(&mut self, number: usize) {
        self.replace_crashed_nodes().await;
        let place = self.random.random_range(0..self.nodes.len());
        let node = &self.nodes[place];
        let index = *INDEXES.choose(&mut self.random).unwrap();
        let actor = &admin();
        let alive = &node.faults.crashed;
        match self.random.random_range(0..24) {
            0..=15 => self.change(place, number).await,
            16 => self.race(number).await,
            17 | 18 => drop(
                alive
                    .run_until_cancelled(node.crawler.rebuild(actor, index))
                    .await,
            ),
            19 => drop(
                alive
                    .run_until_cancelled(node.indexes.set_paused(
                        actor,
                        index,
                        self.random.random(),
                    ))
                    .await,
            ),
            20 => drop(
                timeout(
                    Duration::from_secs(1),
                    node.crawler.verify(actor, index, false),
                )
                .await,
            ),
            21 => alive.cancel(),
            _ => sleep(Duration::from_secs(self.random.random_range(0..5))).await,
        }
        sleep(Duration::from_millis(self.random.random_range(0..300))).await;
        self.check_that_no_index_went_backwards().await;
        self.check_that_no_index_leaks(index).await;
    }

    /// An answered deed has happened, a refused one has not, and any other has happened whole or not at all.
    async fn change(&mut self, place: usize, number: usize) {
        let random = &mut self.random;
        let node = &self.nodes[place];
        let repository = if random.random() {
            node.repository.clone()
        } else {
            node.repository.bulk()
        };
        let case = *CASES.choose(random).unwrap();
        let known = random.random_range(0..self.records.len() + 3);
        let (label, known) = match self.records.iter().nth(known) {
            Some((label, document)) => (label.clone(), Some(document)),
            None => (format!("d{number}"), None),
        };
        let deed = match (known, random.random_range(0..13)) {
            (None, _) => Deed::Store(case),
            (_, 0 | 1) => Deed::Rename(["odd", "even"].choose(random).unwrap()),
            (_, 2) => Deed::AddVersion,
            (_, 3) => Deed::Restrict(random.random()),
            (_, 4) => Deed::Move(case),
            (_, 5 | 6) => Deed::Delete,
            (_, 7) => Deed::Restore,
            (_, 8) => Deed::Purge,
            (_, 9) => Deed::ToggleHold(case),
            (_, 10) => Deed::SaveText,
            _ => Deed::RestrictCase(case, random.random()),
        };
        let answer = node
            .faults
            .crashed
            .run_until_cancelled(perform(&repository, &deed, &label, known))
            .await;
        let before = Some(self.model.clone());
        let after = self.model.after(&deed, &label);
        let allowed = match &answer {
            Some(Ok(())) => vec![after],
            Some(Err(error)) if error.kind() != ErrorKind::Unavailable => {
                vec![before.filter(|_| after.is_none())]
            }
            _ => vec![before, after],
        };
        self.world.commits.settled().await;
        (self.model, self.records) = Model::observe(&self.observer.repository).await;
        assert!(
            allowed.contains(&Some(self.model.clone())),
            "{deed:?} on {label} gave {answer:?} and {:?}",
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
        let Some((label, before)) =
            current.map(|(label, _)| (label.clone(), self.records[label].clone()))
        else {
            return;
        };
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
        (self.model, self.records) = Model::observe(&self.observer.repository).await;
        let after = &self.records[&label];
        assert!(
            names
                .iter()
                .zip(answered)
                .all(|(name, is_answered)| !is_answered || after.attributes.contains_key(name))
        );
        assert_eq!(
            after.revision - before.revision,
            (after.attributes.len() - before.attributes.len()) as u64
        );
    }

    /// Requests overlap each other, and the merges that earlier rounds began.
    async fn crowd(&mut self, ledger: &Mutex<Ledger>) {
        self.replace_crashed_nodes().await;
        let random = &mut self.random;
        let requests = crowd::rivals(random, self.records.values());
        let spread = self.world.faults.plan().jitter;
        let mut plan = |request| {
            (
                request,
                self.nodes.choose(random).unwrap(),
                spread.mul_f64(random.random::<f64>().powi(4)),
            )
        };
        let plans: Vec<_> = requests.iter().map(&mut plan).collect();
        let send = async |(request, node, delay): (&Request, &Node, Duration)| {
            sleep(delay).await;
            let answer = node
                .faults
                .crashed
                .run_until_cancelled(crowd::send(&node.repository, request))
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
            let mut ledger = ledger.lock().await;
            answer
                .and_then(Result::ok)
                .flatten()
                .inspect(|hold| ledger.answered(hold));
            self.world.commits.settled().await;
            ledger.check(&self.observer.repository).await;
        };
        futures::future::join_all(plans.into_iter().map(send)).await;
        sleep(Duration::from_millis(self.random.random_range(0..4000))).await;
        self.look(ledger).await;
        self.check_that_no_index_went_backwards().await;
        self.check_that_no_index_leaks("default").await;
    }

    async fn look(&mut self, ledger: &Mutex<Ledger>) {
        let mut ledger = ledger.lock().await;
        self.world.commits.settled().await;
        (self.model, self.records) = ledger.check(&self.observer.repository).await;
    }

    /// The content objects that histories name.
    async fn committed_objects(&self) -> Vec<String> {
        self.world.commits.settled().await;
        let object = |line| {
            if let DumpLine::Content { object, .. } = line {
                Some(object)
            } else {
                None
            }
        };
        restoring::dump(&self.observer.repository)
            .await
            .into_iter()
            .filter_map(object)
            .collect()
    }

    /// Before any `gc`, a purged document has lost its content, and every other has kept it.
    async fn check_the_erasures(&self, objects: &[String]) {
        for object in objects {
            let name = format!("{}/{object}", self.observer.repository.id());
            let is_kept = self
                .records
                .values()
                .any(|document| object.contains(&document.id.to_string()));
            assert_eq!(
                self.world.content.get(&name, None).await.unwrap().is_some(),
                is_kept,
                "{object}"
            );
        }
    }

    async fn check_that_no_index_went_backwards(&mut self) {
        let ids: Vec<_> = self.records.values().map(|document| document.id).collect();
        for generation in self.observer.indexes.generations().await.unwrap() {
            let index = self.world.engine.open(&generation.name).await.unwrap();
            for Held { id, sequence, .. } in index.held(&ids).await.unwrap().into_iter().flatten() {
                let before = self.seen.insert((generation.name.clone(), id), sequence);
                assert!(before <= Some(sequence), "{id} went backwards");
            }
        }
    }

    /// Only a deleted document may still be counted where it cannot be seen, and none is a hit.
    async fn check_that_no_index_leaks(&self, index: &str) {
        let mut request = SearchRequest::new("");
        let outsider = Actor::new("outsider", Role::Reader, Vec::new());
        (request.index, request.limit, request.facets) =
            (index.to_owned(), 100, vec!["@external_id".to_owned()]);
        let found = self
            .observer
            .indexes
            .search(&outsider, &request)
            .await
            .unwrap();
        for counted in &found.facets["@external_id"] {
            let document = self.model.documents.get(counted.value.as_str());
            let is_fine = document.is_none_or(|it| it.is_in_trash || self.model.is_open_to_all(it));
            assert!(is_fine, "{index} counts {document:?}, which is hidden");
        }
        for hit in found.hits {
            let document = &self.model.documents[hit.document.external_id.as_ref().unwrap()];
            assert!(
                !document.is_in_trash && self.model.is_open_to_all(document),
                "{index} shows {document:?}"
            );
        }
    }

    /// With the faults over, everything must settle by itself.
    async fn check_the_end(&mut self, ledger: &Mutex<Ledger>) {
        {
            let mut plan = self.world.faults.plan();
            (plan.failures, plan.crashes, plan.jitter, plan.half_visible) = Default::default();
        }
        self.replace_crashed_nodes().await;
        let have_ended = async || {
            merges(&self.observer.repository)
                .await
                .iter()
                .all(|it| it.finished_at.is_some())
        };
        eventually("all merges end", have_ended).await;
        self.look(ledger).await;
        let node = &self.nodes[0];
        for index in INDEXES {
            node.indexes
                .set_paused(&admin(), index, false)
                .await
                .unwrap();
        }
        sleep(Duration::from_secs(20)).await;
        let have_ended = async || {
            node.status()
                .await
                .crawls
                .iter()
                .all(|status| status.crawl.state.is_over())
        };
        eventually("all crawls end", have_ended).await;
        node.catch_up().await;
        assert_eq!(
            Model::observe(&node.repository).await,
            (self.model.clone(), self.records.clone())
        );

        for (index, name) in INDEXES
            .into_iter()
            .flat_map(|index| [(index, "odd"), (index, "even")])
        {
            let is_held = |label: &String| {
                !self.model.documents[label].is_in_trash && (index, name) != ("odd", "even")
            };
            let expected = self
                .records
                .iter()
                .filter(|(label, document)| is_held(label) && document.name == name);
            let mut expected: Vec<_> = expected.map(|(_, document)| document.clone()).collect();
            expected.sort_by_key(|document| std::cmp::Reverse(document.id));
            let found = node.search(index, &format!("name:{name}")).await;
            assert_eq!(
                found.total,
                expected.len() as u64,
                "{name} in {index} differs from the store"
            );
            assert_eq!(
                found
                    .hits
                    .into_iter()
                    .map(|hit| hit.document)
                    .collect::<Vec<_>>(),
                expected
            );
        }
        assert_eq!(
            node.verify("default", false).await.findings.left(),
            0,
            "the index differs from the store"
        );
        eventually("purges are finished", async || {
            node.indexes.queue_status(&Lane::Erase).await.unwrap().depth == 0
        })
        .await;
        eventually("all fences come down", async || {
            !self.world.has_fences().await
        })
        .await;
    }

    /// A day on, `gc` leaves exactly one object for each version.
    async fn check_the_content(&mut self) {
        self.nodes.clear();
        sleep(Duration::from_secs(25 * 3600)).await;
        let repository = &self.observer.repository;
        let garbage = repository.collect_garbage(&admin(), false).await.unwrap();
        let versions: u64 = self
            .model
            .documents
            .values()
            .map(|document| document.version)
            .sum();
        assert_eq!(garbage.objects_seen - garbage.unreferenced, versions);
        let checked = repository.check(&admin(), true, None).await.unwrap();
        assert_eq!(
            (checked.checked, checked.faults.len(), checked.next),
            (versions, 0, None)
        );
    }
}

/// Gives the trace of every call to a store or an engine.
fn simulate(seed: u64) -> (u64, u64) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut simulation = Simulation::new(seed).await;
        {
            let mut plan = simulation.world.faults.plan();
            let random = &mut simulation.random;
            (plan.failures, plan.crashes) = (
                random.random_range(0.0..0.1),
                random.random::<f64>().powi(3) * 0.03,
            );
            plan.jitter = Duration::from_millis(random.random_range(1..1500));
            plan.half_visible = random.random::<f64>().powi(2);
        }
        for _ in 0..seed % 3 {
            let node = simulation.new_node().await;
            simulation.nodes.push(node);
        }
        for number in 0..STEPS {
            simulation.step(number).await;
        }
        let ledger = Mutex::default();
        let objects = simulation.committed_objects().await;
        for _ in 0..ROUNDS {
            simulation.crowd(&ledger).await;
        }
        simulation.check_the_end(&ledger).await;
        simulation.check_the_erasures(&objects).await;
        simulation.check_the_content().await;
        restoring::check_a_restore(&simulation.observer.repository, &mut simulation.random).await;
        simulation.world.faults.plan().trace
    })
}

#[test]
fn whatever_happens_the_promises_hold() {
    let seeds = std::env::var("CASESTORE_SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let threads = std::thread::available_parallelism();
    let threads = threads.unwrap().get();
    std::thread::scope(|scope| {
        for share in (0..threads).map(|thread| seeds.clone().skip(thread).step_by(threads)) {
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
}

#[test]
fn a_seed_replays_call_for_call() {
    let traces = || (0..6).map(simulate).collect::<Vec<_>>();
    let first = traces();
    assert!(first.iter().all(|(calls, _)| *calls > 1000));
    assert_eq!(first, traces());
}

//! The job mechanism, shown by a merge: progress, resuming, cancelling, and who may do those.

use std::time::Duration;

use casestore_core::*;

use crate::world::*;

/// One step of a merge moves at most this many documents.
const STEP: usize = 200;
const DOCUMENTS: usize = 450;

/// Fills the case A, and begins its merge into B. The IDs are sorted.
async fn begin_large_merge(world: &World) -> Vec<DocumentId> {
    let records = (0..DOCUMENTS).map(|_| ("A".to_owned(), r#"{"name":"a"}"#.to_owned()));
    let documents = world.put_records(records).await;
    begin_merge(world, "A", "B").await.unwrap();
    let mut ids: Vec<_> = documents.iter().map(|document| document.id).collect();
    ids.sort();
    ids
}

async fn begin_merge(world: &World, from: &str, into: &str) -> Result<Merge> {
    world
        .repository
        .begin_merge(&admin(), &case(from), &case(into))
        .await
}

async fn finish_jobs(world: &World) {
    while world.jobs().advance().await.unwrap() {}
}

async fn all_jobs(world: &World, limit: usize) -> Vec<Job> {
    let mut jobs = Vec::new();
    let mut cursor = None;
    loop {
        let page = world
            .jobs()
            .list(&admin(), limit, cursor.as_deref())
            .await
            .unwrap();
        assert!(page.jobs.len() <= limit);
        jobs.extend(page.jobs);
        cursor = page.next;
        if cursor.is_none() {
            return jobs;
        }
    }
}

async fn only_job(world: &World) -> Job {
    let mut jobs = all_jobs(world, 10).await;
    assert_eq!(jobs.len(), 1, "{jobs:?}");
    jobs.remove(0)
}

/// Sorted, and with any repeats left in.
async fn ids_in(world: &World, cases: &[&str]) -> Vec<DocumentId> {
    let mut ids = Vec::new();
    for id in cases {
        for document in world.list(id, "", "", 1000).await {
            ids.push(document.id);
        }
    }
    ids.sort();
    ids
}

/// The reasons in a case's audit trail for which a merge ended early.
async fn early_ends(world: &World, id: &str) -> Vec<String> {
    let trail = world
        .repository
        .case_audit(&admin(), &case(id), 1000, None)
        .await
        .unwrap();
    assert_eq!(trail.next, None);
    let merges = trail
        .events
        .into_iter()
        .filter(|event| event.action == Action::Merged);
    merges.filter_map(|event| event.reason).collect()
}

fn holding(shards: &[u16]) -> Signal<Vec<u16>> {
    let signal = Signal::default();
    signal.raise(shards.to_vec());
    signal
}

/// Runs jobs for a minute of the paused clock, as a node that holds these shards.
async fn run_for_a_minute(world: &World, shards: &[u16]) {
    let jobs = world.jobs();
    let shards = holding(shards);
    let outcome = tokio::time::timeout(Duration::from_secs(60), jobs.run(&shards)).await;
    assert!(outcome.is_err(), "`run` must go on until it is dropped");
}

#[tokio::test]
async fn a_merge_is_listed_with_its_progress() {
    let world = World::in_memory().await;
    assert!(all_jobs(&world, 10).await.is_empty());
    let ids = begin_large_merge(&world).await;

    let begun = only_job(&world).await;
    assert_eq!(
        (begun.kind, begun.state),
        (JobKind::Merge, JobState::Running)
    );
    assert_eq!(begun.subject, "A into B");
    assert_eq!(begun.by, "admin");
    assert_eq!((begun.done, begun.finished_at), (0, None));

    assert!(world.jobs().advance().await.unwrap());
    let midway = only_job(&world).await;
    assert_eq!(
        (midway.state, midway.done),
        (JobState::Running, STEP as u64)
    );
    assert_eq!(ids_in(&world, &["B"]).await.len(), STEP);

    finish_jobs(&world).await;
    let ended = only_job(&world).await;
    assert_eq!(
        (ended.state, ended.done),
        (JobState::Done, DOCUMENTS as u64)
    );
    assert_eq!((ended.refused, ended.problem), (0, None));
    assert!(ended.finished_at.is_some());
    assert!(begun.id == midway.id && begun.id == ended.id);
    assert_eq!(ids_in(&world, &["B"]).await, ids);
}

#[tokio::test]
async fn a_job_counts_what_it_had_to_leave_and_says_why() {
    let world = World::in_memory().await;
    let held = world.put("A", "held").await;
    world.put("A", "free").await;
    world
        .repository
        .hold_document(&admin(), target(&held), "suit")
        .await
        .unwrap();
    begin_merge(&world, "A", "B").await.unwrap();
    finish_jobs(&world).await;

    let job = only_job(&world).await;
    assert_eq!((job.state, job.done, job.refused), (JobState::Done, 1, 1));
    assert!(job.problem.unwrap().contains("legal hold"));
}

#[tokio::test]
async fn running_jobs_are_listed_before_finished_ones_at_any_page_size() {
    let world = World::in_memory().await;
    for id in ["A", "B", "C", "D"] {
        world.put(id, "a").await;
    }
    begin_merge(&world, "A", "Z").await.unwrap();
    begin_merge(&world, "C", "Z").await.unwrap();
    finish_jobs(&world).await;
    begin_merge(&world, "D", "Z").await.unwrap();
    begin_merge(&world, "B", "Z").await.unwrap();

    for limit in 1..=5 {
        let jobs = all_jobs(&world, limit).await;
        let subjects: Vec<_> = jobs.iter().map(|job| job.subject.as_str()).collect();
        assert_eq!(
            subjects,
            ["B into Z", "D into Z", "A into Z", "C into Z"],
            "{limit} a page"
        );
    }
    for (limit, cursor) in [(0, None), (10, Some("not a cursor"))] {
        let error = world
            .jobs()
            .list(&admin(), limit, cursor)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_is_dropped_in_the_middle_of_a_step_resumes_after_a_restart() {
    let mut world = World::in_memory().await;
    let ids = begin_large_merge(&world).await;
    let job = only_job(&world).await;
    let all_shards = [0, 1, 2, 3];

    // The run is dropped in its second step, some moves after the progress that it last saved.
    *world.kv.commits_left.lock() = Some(STEP + 50);
    let stop_midway = async {
        while world.kv.commits_left.lock().is_some_and(|left| left > 0) {
            tokio::task::yield_now().await;
        }
    };
    let jobs = world.jobs();
    let shards = holding(&all_shards);
    tokio::select! {
        biased;
        () = stop_midway => {}
        () = jobs.run(&shards) => panic!("`run` must go on until it is dropped"),
    }
    *world.kv.commits_left.lock() = None;
    let moved = ids_in(&world, &["B"]).await.len();
    assert!(STEP < moved && moved < 2 * STEP, "{moved}");
    let dropped = only_job(&world).await;
    assert_eq!(
        (dropped.state, dropped.done),
        (JobState::Running, STEP as u64)
    );

    // Nothing that the first repository held in memory is left.
    let mut options = Options::default();
    options.environment = world.repository.environment().clone();
    world.repository = Repository::open(world.kv.clone(), world.content.clone(), options)
        .await
        .unwrap();
    run_for_a_minute(&world, &all_shards).await;
    let resumed = only_job(&world).await;
    assert_eq!((resumed.id, resumed.state), (job.id, JobState::Done));
    assert_eq!(ids_in(&world, &["A"]).await, []);
    assert_eq!(ids_in(&world, &["B"]).await, ids);
    let merged = world.list("B", "", "", 1000).await;
    assert!(
        merged.iter().all(|document| document.revision == 2),
        "each moves once"
    );
}

#[tokio::test(start_paused = true)]
async fn a_job_is_run_by_the_holder_of_exactly_one_shard() {
    let mut runners = 0;
    for shards in [&[][..], &[0], &[1], &[2], &[3]] {
        let world = World::in_memory().await;
        world.put("A", "a").await;
        begin_merge(&world, "A", "B").await.unwrap();
        run_for_a_minute(&world, shards).await;
        if only_job(&world).await.state == JobState::Done {
            assert!(!shards.is_empty());
            runners += 1;
        }
    }
    assert_eq!(runners, 1);
}

#[tokio::test]
async fn cancelling_midway_loses_no_document_and_frees_both_cases() {
    let world = World::in_memory().await;
    let jobs = world.jobs();
    let ids = begin_large_merge(&world).await;
    let id = only_job(&world).await.id;
    jobs.advance().await.unwrap();
    fails(
        begin_merge(&world, "A", "C").await,
        ErrorKind::Conflict,
        "already being merged",
    );
    fails(
        begin_merge(&world, "B", "A").await,
        ErrorKind::Conflict,
        "itself being merged",
    );

    let cancelled = jobs.cancel(&Actor::admin("operator"), &id).await.unwrap();
    assert_eq!(
        (cancelled.state, cancelled.done),
        (JobState::Cancelled, STEP as u64)
    );
    assert_eq!(cancelled.problem.unwrap(), "it was cancelled by operator");
    assert!(cancelled.finished_at.is_some());
    assert!(!jobs.advance().await.unwrap());
    assert_eq!(ids_in(&world, &["B"]).await.len(), STEP);
    assert_eq!(ids_in(&world, &["A", "B"]).await, ids);

    begin_merge(&world, "B", "A").await.unwrap();
    finish_jobs(&world).await;
    begin_merge(&world, "A", "C").await.unwrap();
    finish_jobs(&world).await;
    assert_eq!(ids_in(&world, &["C"]).await, ids);
}

#[tokio::test]
async fn a_move_that_is_in_flight_does_not_land_after_the_cancellation() {
    let world = World::in_memory().await;
    let jobs = world.jobs();
    let document = world.put("A", "a").await;
    begin_merge(&world, "A", "B").await.unwrap();
    let id = only_job(&world).await.id;

    let cancel = async { jobs.cancel(&admin(), &id).await.unwrap() };
    world.kv.interrupt(jobs.advance(), cancel).await.unwrap();
    assert_eq!(only_job(&world).await.state, JobState::Cancelled);
    assert_eq!(world.list("A", "", "", 10).await, [document]);
    assert_eq!(ids_in(&world, &["B"]).await, []);
}

#[tokio::test]
async fn cancelling_twice_changes_nothing_more() {
    let world = World::in_memory().await;
    let jobs = world.jobs();
    world.put("A", "a").await;
    begin_merge(&world, "A", "B").await.unwrap();
    let id = only_job(&world).await.id;

    let first = jobs.cancel(&admin(), &id).await.unwrap();
    let second = jobs.cancel(&Actor::admin("another"), &id).await.unwrap();
    assert_eq!(second.state, JobState::Cancelled);
    assert_eq!(
        (second.finished_at, second.problem),
        (first.finished_at, first.problem)
    );
    for id in ["A", "B"] {
        assert_eq!(early_ends(&world, id).await, ["it was cancelled by admin"]);
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_finished_job_leaves_it_and_a_later_one_on_its_case_alone() {
    let world = World::in_memory().await;
    let jobs = world.jobs();
    world.put("A", "a").await;
    begin_merge(&world, "A", "B").await.unwrap();
    finish_jobs(&world).await;
    let finished = only_job(&world).await;
    tokio::time::advance(Duration::from_secs(1)).await;
    begin_merge(&world, "A", "C").await.unwrap();

    let answer = jobs.cancel(&admin(), &finished.id).await.unwrap();
    assert_eq!((answer.state, answer.done), (JobState::Done, 1));
    assert_eq!(
        (answer.finished_at, answer.problem),
        (finished.finished_at, None)
    );
    let listed = all_jobs(&world, 10).await;
    let states: Vec<_> = listed.iter().map(|job| job.state).collect();
    assert_eq!(states, [JobState::Running, JobState::Done]);
    assert!(early_ends(&world, "A").await.is_empty());
    fails(
        jobs.cancel(&admin(), "unknown").await,
        ErrorKind::NotFound,
        "no job",
    );
}

#[tokio::test]
async fn only_an_admin_lists_or_cancels_jobs_whatever_the_groups() {
    let world = World::in_memory().await;
    let jobs = world.jobs();
    world.put("secret", "a").await;
    world.restrict("secret").await;
    begin_merge(&world, "secret", "B").await.unwrap();
    // An admin sees every case, though in none of its groups.
    let id = only_job(&world).await.id;

    for role in [Role::Reader, Role::Writer] {
        for groups in [Vec::new(), vec!["legal".to_owned()]] {
            let actor = Actor::new("someone", role, groups);
            fails(
                jobs.list(&actor, 10, None).await,
                ErrorKind::Forbidden,
                "admin role",
            );

            // The refusal does not tell a job that exists from one that does not.
            let known = jobs.cancel(&actor, &id).await.unwrap_err();
            let unknown = jobs.cancel(&actor, "unknown").await.unwrap_err();
            assert_eq!(known.kind(), ErrorKind::Forbidden);
            assert_eq!(known.to_string(), unknown.to_string());
        }
    }
    assert_eq!(only_job(&world).await.state, JobState::Running);
    assert_eq!(
        jobs.cancel(&admin(), &id).await.unwrap().state,
        JobState::Cancelled
    );
}

#[tokio::test]
async fn a_merge_that_an_earlier_release_finished_is_listed_as_done() {
    let world = World::in_memory().await;
    let merge = serde_json::json!({
        "from": "A", "into": "B", "by": "admin", "moved": 3, "left": 0, "problem": null,
        "started_at": "2029-01-01T00:00:00Z", "finished_at": "2029-01-01T00:00:01Z",
    });
    let write = Table::new("merged").put("a", &merge).unwrap();
    assert!(
        world
            .repository
            .control()
            .commit(vec![write])
            .await
            .unwrap()
    );

    let job = only_job(&world).await;
    assert_eq!((job.state, job.done), (JobState::Done, 3));
}

//! One thread checks conditions and writes, so that all the commits that queue up during one sync
//! share the next.

use std::{sync::Arc, thread::JoinHandle};

use casestore_core::{
    Error, Result,
    kv::{Expect, Keyspace, Outcome, Write, flat},
};
use foldhash::HashMap;
use rocksdb::WriteBatch;
use tokio::sync::{mpsc, oneshot};

use super::case_cache::Pool;
use super::database::Database;
use super::packed::{Packed, Step};

const QUEUED_JOBS: usize = 1024;
/// A group takes no more jobs once it holds this many commits, which bounds a commit's latency.
const GROUP_COMMITS: usize = 2000;

struct Job {
    packed: Packed,
    reply: oneshot::Sender<Vec<Result<Outcome>>>,
}

pub(super) struct Committer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl Committer {
    pub fn start(database: Arc<Database>) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(QUEUED_JOBS);
        let thread = std::thread::Builder::new()
            .name("committer".into())
            .spawn(move || run(&database, queue))
            .map_err(|cause| Error::io("cannot start a thread", &cause))?;
        Ok(Self {
            jobs: Some(jobs),
            thread: Some(thread),
        })
    }

    pub async fn submit(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        let count = commits.len();
        let (reply, answer) = oneshot::channel();
        if count > 0
            && let Some(jobs) = &self.jobs
        {
            // A job that cannot be sent drops its reply, which the wait below reports.
            let _ = jobs
                .send(Job {
                    packed: Packed::new(commits),
                    reply,
                })
                .await;
        } else {
            drop(reply);
        }
        answer.await.unwrap_or_else(|_| {
            vec![Err(Error::internal("the store has stopped; restart casestore")); count]
        })
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("the store's writer stopped abnormally");
        }
    }
}

fn run(database: &Database, mut queue: mpsc::Receiver<Job>) {
    super::database::disable_perf_stats();
    while let Some(first) = queue.blocking_recv() {
        let mut count = first.packed.commits.len();
        let mut jobs = vec![first];
        while count < GROUP_COMMITS
            && let Ok(job) = queue.try_recv()
        {
            count += job.packed.commits.len();
            jobs.push(job);
        }

        let outcomes = check_conditions(database, &jobs);
        let write_result = write(database, &jobs, &outcomes);
        for (job, outcomes) in jobs.into_iter().zip(outcomes) {
            // A rejection may depend on another commit of the group, so a failed write fails it too.
            let outcomes = outcomes
                .into_iter()
                .map(|outcome| write_result.clone().and(outcome))
                .collect();
            let _ = job.reply.send(outcomes);
        }
    }
}

/// For each key that has a condition: what the group has written there so far, if anything.
type PendingValues<'a> = HashMap<(Keyspace, &'a [u8]), Option<Option<&'a [u8]>>>;

#[derive(Default)]
struct Pending<'a> {
    values: PendingValues<'a>,
    /// Whether each keyspace has any such key. Most writes lie in one that has none, and need no lookup.
    keyspaces: [bool; Keyspace::ALL.len()],
}

/// Decides each commit in turn, as if those before it had been written.
fn check_conditions(database: &Database, jobs: &[Job]) -> Vec<Vec<Result<Outcome>>> {
    let mut pending = Pending::default();
    for Job { packed, .. } in jobs {
        let conditions = packed
            .steps()
            .iter()
            .filter(|step| step.expect != Expect::Anything);
        for step in conditions {
            pending
                .values
                .insert((step.keyspace, packed.key(step)), None);
            pending.keyspaces[step.keyspace as usize] = true;
        }
    }

    let mut outcomes = Vec::with_capacity(jobs.len());
    for Job { packed, .. } in jobs {
        let mut job_outcomes = Vec::with_capacity(packed.commits.len());
        for steps in &packed.commits {
            job_outcomes.push(match steps {
                Ok(steps) => check_one(
                    database,
                    &mut pending,
                    packed,
                    &packed.steps()[steps.clone()],
                ),
                Err(error) => Err(error.clone()),
            });
        }
        outcomes.push(job_outcomes);
    }
    outcomes
}

fn check_one<'a>(
    database: &Database,
    pending: &mut Pending<'a>,
    packed: &'a Packed,
    steps: &[Step],
) -> Result<Outcome> {
    for step in steps.iter().filter(|step| step.expect != Expect::Anything) {
        let holds = match pending.values.get(&(step.keyspace, packed.key(step))) {
            Some(Some(value)) => step.expect.holds(*value),
            _ => {
                let key = packed.key(step);
                let read = || database.get_flat(step.keyspace, key);
                let stored = if step.is_cached {
                    database.case_cache.get(Pool::SingleReads, key, read)?
                } else {
                    read()?
                };
                step.expect.holds(stored.as_deref())
            }
        };
        if !holds {
            return Ok(Outcome::Rejected);
        }
    }
    for step in steps {
        if let Some(change) = packed.change(step)
            && pending.keyspaces[step.keyspace as usize]
            && let Some(value) = pending.values.get_mut(&(step.keyspace, packed.key(step)))
        {
            *value = Some(change);
        }
    }
    Ok(Outcome::Committed)
}

fn write(database: &Database, jobs: &[Job], outcomes: &[Vec<Result<Outcome>>]) -> Result<()> {
    let families = Keyspace::ALL
        .iter()
        .map(|keyspace| database.family(*keyspace))
        .collect::<Result<Vec<_>>>()?;
    let mut batch = WriteBatch::with_capacity_bytes(
        jobs.iter().map(|job| job.packed.size()).sum::<usize>() + 16,
    );
    let mut case_keys = Vec::new();
    let mut queue_keys = Vec::new();
    for (Job { packed, .. }, outcomes) in jobs.iter().zip(outcomes) {
        for step in packed
            .changes_by_key()
            .filter(|step| matches!(outcomes[step.commit], Ok(Outcome::Committed)))
        {
            let family = families[step.keyspace as usize];
            let key = packed.key(step);
            let value = packed.change(step).flatten();
            match value {
                Some(value) => batch.put_cf(family, key, value),
                None => batch.delete_cf(family, key),
            }
            match step.keyspace {
                Keyspace::Cases if step.is_cached => case_keys.push(key),
                Keyspace::Queues if value.is_some() => queue_keys.push(key),
                _ => {}
            }
        }
    }
    if batch.is_empty() {
        return Ok(());
    }

    let write_result = if case_keys.is_empty() {
        database.write(batch)
    } else {
        database
            .case_cache
            .invalidating(&case_keys, || database.write(batch))
    };

    // A queue's keys are sorted within a job, so only the first of each run can lower its mark.
    queue_keys.dedup_by(|key, first| {
        first <= key
            && flat::prefix_length(first).is_some_and(|length| key.starts_with(&first[..length]))
    });
    database
        .low_water_marks
        .record_writes(queue_keys.into_iter().filter_map(flat::split));
    write_result
}

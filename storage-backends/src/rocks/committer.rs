//! One thread checks conditions and writes, so that all the commits that queue up during one sync
//! share the next.

use std::{collections::BTreeMap, sync::Arc, thread::JoinHandle};

use bytes::Bytes;
use casestore_core::{
    Error, Result,
    kv::{self, Expect, Key, Keyspace, Operation, Outcome, Write, flat},
};
use rocksdb::WriteBatch;
use tokio::sync::{mpsc, oneshot};

use super::database::Database;

const QUEUED_JOBS: usize = 1024;
/// A group takes no more jobs once it holds this many commits, so that a live one is not kept long.
const GROUP_COMMITS: usize = 2000;

struct Job {
    commits: Vec<Result<Vec<Write>>>,
    reply: oneshot::Sender<Answer>,
}

/// The commits come back with their outcomes, since freeing them would hold up the one thread that writes.
type Answer = (Vec<Result<Outcome>>, Vec<Result<Vec<Write>>>);

pub(super) struct Committer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl Committer {
    pub fn start(database: Arc<Database>) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(QUEUED_JOBS);
        let thread = std::thread::Builder::new().name("committer".into()).spawn(move || run(&database, queue));
        Ok(Self { jobs: Some(jobs), thread: Some(thread.map_err(|cause| Error::io("cannot start a thread", &cause))?) })
    }

    pub async fn submit(&self, commits: Vec<Vec<Write>>) -> Vec<Result<Outcome>> {
        let count = commits.len();
        let commits = commits.into_iter().map(|writes| kv::check_commit(&writes).map(|()| writes)).collect();
        let (reply, answer) = oneshot::channel();
        if let Some(jobs) = self.jobs.as_ref().filter(|_| count > 0) {
            // A job that cannot be sent drops its reply, which the wait below reports.
            let _ = jobs.send(Job { commits, reply }).await;
        } else {
            drop(reply);
        }
        let stopped = |_| vec![Err(Error::internal("the store has stopped; restart casestore")); count];
        answer.await.map_or_else(stopped, |(outcomes, _)| outcomes)
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.jobs = None;
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the store's writer stopped abnormally");
        }
    }
}

fn run(database: &Database, mut queue: mpsc::Receiver<Job>) {
    super::database::count_nothing();
    while let Some(first) = queue.blocking_recv() {
        let mut count = first.commits.len();
        let mut jobs = vec![first];
        while let Some(job) = (count < GROUP_COMMITS).then(|| queue.try_recv().ok()).flatten() {
            count += job.commits.len();
            jobs.push(job);
        }
        let mut group = Group { database, pending: BTreeMap::new() };
        let outcomes: Vec<Vec<_>> = jobs
            .iter()
            .map(|job| job.commits.iter().map(|writes| group.add(writes.as_ref().map_err(Error::clone)?)).collect())
            .collect();
        let written = group.write();
        for (job, outcomes) in jobs.into_iter().zip(outcomes) {
            // A rejection may rest on a neighbour's write, so a failed group fails it too.
            let outcomes = outcomes.into_iter().map(|outcome| written.clone().and(outcome)).collect();
            let _ = job.reply.send((outcomes, job.commits));
        }
    }
}

struct Group<'a> {
    database: &'a Database,
    /// What its commits have written, which later conditions must see. RocksDB takes keys faster in order.
    pending: BTreeMap<&'a Key, Option<&'a Bytes>>,
}

impl<'a> Group<'a> {
    fn add(&mut self, writes: &'a [Write]) -> Result<Outcome> {
        for write in writes.iter().filter(|write| write.expect != Expect::Anything) {
            let current = match self.pending.get(&write.key) {
                Some(value) => value.cloned(),
                None => self.database.get(&write.key)?,
            };
            if !write.expect.holds(current.as_deref()) {
                return Ok(Outcome::Rejected);
            }
        }
        for Write { key, operation, .. } in writes {
            match operation {
                Operation::Put(value) => drop(self.pending.insert(key, Some(value))),
                Operation::Delete => drop(self.pending.insert(key, None)),
                Operation::Check => {}
            }
        }
        Ok(Outcome::Committed)
    }

    fn write(self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let size = self
            .pending
            .iter()
            .map(|(key, value)| key.partition.len() + key.sort.len() + value.map_or(0, Bytes::len) + 16)
            .sum::<usize>();
        let mut batch = WriteBatch::with_capacity_bytes(size + 16);
        let families =
            Keyspace::ALL.iter().map(|keyspace| self.database.family(*keyspace)).collect::<Result<Vec<_>>>()?;
        for (key, value) in &self.pending {
            let (family, flat) = (families[key.keyspace as usize], flat::join(&key.partition, &key.sort));
            match value {
                Some(value) => batch.put_cf(family, flat, value),
                None => batch.delete_cf(family, flat),
            }
        }
        let written = self.database.recent.around(self.pending.keys().copied(), || self.database.write(batch));
        let queued = self.pending.iter().filter(|(key, value)| key.keyspace == Keyspace::Queues && value.is_some());
        self.database.floors.written(queued.map(|(key, _)| *key));
        written
    }
}

//! Commits laid out for the committer. Their sender does this, since the committer's one thread is
//! what limits an import.

use std::ops::Range;

use casestore_core::{
    Result,
    kv::{self, Expect, Keyspace, Operation, Write, flat},
};

use super::case_cache::is_cached;

pub(super) struct Packed {
    /// Flat keys and values, end to end.
    bytes: Vec<u8>,
    steps: Vec<Step>,
    /// Each commit's steps, or why it cannot be tried.
    pub commits: Vec<Result<Range<usize>>>,
    /// The steps that change something, by key, which is how RocksDB takes them fastest.
    in_order: Vec<usize>,
}

pub(super) struct Step {
    pub commit: usize,
    pub keyspace: Keyspace,
    key: Range<usize>,
    pub is_cached: bool,
    change: Change,
    pub expect: Expect,
}

enum Change {
    Put(Range<usize>),
    Delete,
    Nothing,
}

impl Packed {
    pub fn new(commits: Vec<Vec<Write>>) -> Self {
        let value_length = |write: &Write| {
            if let Operation::Put(value) = &write.operation {
                value.len()
            } else {
                0
            }
        };
        let size = |write: &Write| {
            write.key.partition.len() + write.key.sort.len() + value_length(write) + 8
        };
        let mut packed = Self {
            bytes: Vec::with_capacity(commits.iter().flatten().map(size).sum()),
            steps: Vec::with_capacity(commits.iter().map(Vec::len).sum()),
            commits: Vec::with_capacity(commits.len()),
            in_order: Vec::new(),
        };
        for writes in commits {
            let steps = kv::check_commit(&writes).map(|()| packed.add(writes));
            packed.commits.push(steps);
        }

        let changing = packed
            .steps
            .iter()
            .zip(0..)
            .filter(|(step, _)| !matches!(step.change, Change::Nothing));
        let mut keys: Vec<_> = changing
            .map(|(step, number)| (step.keyspace, packed.key(step), number))
            .collect();
        // One key's steps stay in the order of their numbers, so the last write wins.
        keys.sort_unstable();
        packed.in_order = keys.into_iter().map(|(.., number)| number).collect();
        packed
    }

    fn add(&mut self, writes: Vec<Write>) -> Range<usize> {
        let first = self.steps.len();
        for Write {
            key,
            operation,
            expect,
        } in writes
        {
            let start = self.bytes.len();
            flat::append(&mut self.bytes, &key.partition, &key.sort);
            let end = self.bytes.len();
            let change = match operation {
                Operation::Put(value) => {
                    self.bytes.extend_from_slice(&value);
                    Change::Put(end..self.bytes.len())
                }
                Operation::Delete => Change::Delete,
                Operation::Check => Change::Nothing,
            };
            self.steps.push(Step {
                commit: self.commits.len(),
                keyspace: key.keyspace,
                key: start..end,
                is_cached: is_cached(key.keyspace, &key.sort),
                change,
                expect,
            });
        }
        first..self.steps.len()
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + 12 * self.steps.len()
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn changes_by_key(&self) -> impl Iterator<Item = &Step> {
        self.in_order.iter().map(|number| &self.steps[*number])
    }

    pub fn key(&self, step: &Step) -> &[u8] {
        &self.bytes[step.key.clone()]
    }

    /// What the step leaves under its key, if it changes that.
    pub fn change(&self, step: &Step) -> Option<Option<&[u8]>> {
        match &step.change {
            Change::Put(value) => Some(Some(&self.bytes[value.clone()])),
            Change::Delete => Some(None),
            Change::Nothing => None,
        }
    }
}

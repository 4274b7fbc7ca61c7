//! Fitting many small writes into few commits.

use std::collections::HashSet;

use crate::kv::{COMMIT_BYTES, COMMIT_WRITES, Operation, Write};

fn size(write: &Write) -> usize {
    match &write.operation {
        Operation::Put(value) => value.len(),
        _ => 0,
    }
}

/// Commits that each hold whole groups, and the condition. Groups that share a key go into different ones.
pub(crate) fn pack(groups: Vec<Vec<Write>>, condition: &Write) -> Vec<Vec<Write>> {
    let mut commits = Vec::<Vec<Write>>::new();
    let mut keys = HashSet::new();
    let mut bytes = 0;
    for group in groups.into_iter().filter(|group| !group.is_empty()) {
        let group_bytes: usize = group.iter().map(size).sum();
        let fits = commits.last().is_some_and(|last| {
            last.len() + group.len() <= COMMIT_WRITES
                && bytes + group_bytes < COMMIT_BYTES / 2
                && !group.iter().any(|write| keys.contains(&write.key))
        });
        if !fits {
            commits.push(vec![condition.clone()]);
            keys.clear();
            bytes = 0;
        }
        bytes += group_bytes;
        keys.extend(group.iter().map(|write| write.key.clone()));
        if let Some(last) = commits.last_mut() {
            last.extend(group);
        }
    }
    commits
}

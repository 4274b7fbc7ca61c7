//! Keeping cases fresh in the indexes: their own entries, and their fields in the entries of their documents.

use std::{collections::BTreeMap, time::Duration};

use casestore_core::{
    CaseKey, ErrorKind, IndexedCase, Queue, QueueReader, QueuedEntry, Result, Signal,
    query::Searchable,
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use crate::{
    Generation, Indexes,
    engine::{Entry, SearchIndex},
};

const CHANGES_A_STEP: usize = 250;
/// Most cases are small, and the commits of these share their syncs.
const CASES_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_secs(1);

impl Indexes {
    /// Writes the present state of these cases, and gives the revision that each has reached. The entries are
    /// durable once the caller commits `index`.
    pub async fn write_cases(
        &self,
        generation: &Generation,
        index: &dyn SearchIndex,
        cases: &[CaseKey],
    ) -> Result<Vec<u64>> {
        let case_ids = self.repository().case_ids();
        let mut revisions = Vec::with_capacity(cases.len());
        for chunk in cases.chunks(IndexedCase::PAGE) {
            let mut states = Vec::with_capacity(chunk.len());
            for state in self.readable_cases(chunk).await? {
                revisions.push(state.as_ref().map_or(u64::MAX, |state| state.revision));
                states.extend(state.filter(|state| state.sequence > 0));
            }
            let entry = move |state: IndexedCase| Entry {
                id: state.id(),
                sequence: state.sequence,
                body: state.case.map(|case| {
                    let mut body = Searchable::of_case(&case, case_ids);
                    body.add_word_forms(generation.languages);
                    body.restrict(&case.groups, &[]);
                    body
                }),
                case: state.key,
            };
            let entries = states.into_iter().map(entry).collect();
            self.write_entries(generation, index, entries).await?;
        }
        Ok(revisions)
    }

    /// `None` is a damaged record, which must not hold up every change behind it.
    async fn readable_cases(&self, cases: &[CaseKey]) -> Result<Vec<Option<IndexedCase>>> {
        let source = self.repository().index_source();
        match source.cases(cases).await {
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            states => return Ok(states?.into_iter().map(Some).collect()),
        }
        let mut states = Vec::new();
        for case in cases.chunks(1) {
            states.push(match source.cases(case).await {
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    tracing::error!(%error, case = case[0].as_str(), "a case cannot be indexed");
                    None
                }
                state => state?.pop(),
            });
        }
        Ok(states)
    }

    /// Brings a generation up to these changes of cases. It returns those that must be tried again.
    pub(super) async fn deliver_cases(
        &self,
        generation: &Generation,
        index: &dyn SearchIndex,
        changes: Vec<QueuedEntry>,
    ) -> Result<Vec<QueuedEntry>> {
        if !generation.holds_cases() {
            return Ok(Vec::new());
        }
        let cases: Vec<_> = changes
            .iter()
            .map(|queued| queued.entry.case.clone())
            .collect();
        let revisions = self.write_cases(generation, index, &cases).await?;
        // The store shows less than an entry tells of, as it can in the middle of a commit.
        let early = changes.into_iter().zip(revisions);
        let early = early.filter(|(queued, revision)| *revision < queued.entry.sequence);
        Ok(early.map(|(queued, _)| queued).collect())
    }

    /// Queues the documents of each case that has changed, until this future is dropped.
    pub(crate) async fn run_case_changes(&self, shards: &Signal<Vec<u16>>) {
        let repository = self.repository();
        let mut arrivals = repository.outbox().watch(&Queue::Cases);
        let mut reader = repository.outbox().reader(&Queue::Cases);
        let mut shards = shards.watch();
        let mut was_failing = false;
        loop {
            arrivals.mark_unchanged();
            let held = shards.borrow_and_update().clone();
            let outcome = self.queue_changed_cases(&mut reader, &held).await;
            if let Err(error) = &outcome
                && !was_failing
            {
                tracing::warn!(%error, "cannot bring the changes of cases to their documents; trying again");
            }
            was_failing = outcome.is_err();
            match outcome {
                Ok(true) => repository.throttle().back_off().await,
                Ok(false) => tokio::select! {
                    biased;
                    _ = arrivals.changed() => {}
                    Ok(()) = shards.changed() => {}
                    () = sleep(POLL) => {}
                },
                Err(_) => sleep(POLL).await,
            }
        }
    }

    /// Says whether it got anywhere.
    async fn queue_changed_cases(&self, reader: &mut QueueReader, shards: &[u16]) -> Result<bool> {
        let changes = reader.read(shards, CHANGES_A_STEP).await?.concat();
        if changes.is_empty() {
            return Ok(false);
        }
        // Asked after the read: an index that is added any later is crawled after these changes.
        let has_index = !self.catalog().await?.indexes.is_empty();
        let mut by_case = BTreeMap::<CaseKey, Vec<QueuedEntry>>::new();
        for queued in changes {
            by_case
                .entry(queued.entry.case.clone())
                .or_default()
                .push(queued);
        }

        let finish = async |(case, changes): (CaseKey, Vec<QueuedEntry>)| {
            let revision = changes.iter().map(|queued| queued.entry.sequence).max();
            let is_done = !has_index
                || self
                    .queue_documents_of(&case, revision.unwrap_or(0))
                    .await?;
            Result::<_>::Ok(if is_done { changes } else { Vec::new() })
        };
        let cases: Vec<_> = by_case.into_iter().map(finish).collect();
        let done = stream::iter(cases)
            .buffer_unordered(CASES_AT_ONCE)
            .try_concat()
            .await?;
        self.repository()
            .outbox()
            .delete(&Queue::Cases, &done)
            .await?;
        Ok(!done.is_empty())
    }

    /// False if the store does not show that revision of the case yet.
    async fn queue_documents_of(&self, case: &CaseKey, revision: u64) -> Result<bool> {
        let source = self.repository().index_source();
        let queue_all = async {
            if !source.case_has_reached(case, revision).await? {
                return Result::<_>::Ok(false);
            }
            let mut cursor = None;
            loop {
                (_, cursor) = source.reindex_case(case, cursor).await?;
                if cursor.is_none() {
                    return Ok(true);
                }
                self.repository().throttle().back_off().await;
            }
        };
        match queue_all.await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                tracing::error!(%error, case = case.as_str(), "a case's documents cannot be indexed again");
                Ok(true)
            }
            outcome => outcome,
        }
    }
}

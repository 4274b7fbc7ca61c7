//! Comparing an index with the store, both ways.

use std::collections::HashSet;

use casestore_core::{CaseKey, Current, DocumentId, Error, Record, Result};
use casestore_search::EntryState;
use futures::{StreamExt, TryStreamExt, stream};

use super::{groups::Progress, unit::Unit};
use crate::{
    crawls::findings::{Difference, Findings},
    pacing::pool::{Permit, STORE},
};

const CONCURRENCY: usize = 32;

/// A document whose entry looked wrong, and the sequence that the store had for it then.
struct Suspect {
    case: CaseKey,
    id: DocumentId,
    sequence: u64,
}

/// A second look at a suspect.
struct Recheck {
    state: EntryState,
    /// `None` if the store does not show the document yet.
    store_sequence: Option<u64>,
    /// Zero if the index has no entry.
    index_sequence: u64,
}

impl Unit<'_> {
    /// From the store to the index, which finds missing and stale entries.
    pub async fn verify_records(
        &self,
        permit: Permit,
        records: &[Record],
        findings: &mut Findings,
    ) -> Result<()> {
        let ids: Vec<_> = records.iter().map(|record| record.document.id).collect();
        let entries = self.index.held(&ids).await?;
        let mut pairs = Vec::new();
        for (record, entry) in records.iter().zip(&entries) {
            pairs.push((Some(record), entry.as_ref()));
        }
        let indexes = self.crawler.indexes();
        let states = indexes.compare(self.generation, &pairs).await?;
        drop(permit);

        let mut suspects = Vec::new();
        for (record, state) in records.iter().zip(states) {
            if state.is_fault() {
                suspects.push(Suspect {
                    case: self.crawler.repository().case_key(&record.document.case),
                    id: record.document.id,
                    sequence: record.sequence(),
                });
            }
        }
        self.confirm(&suspects, findings).await
    }

    /// From the index to the store, which finds entries whose documents are gone. It says how many
    /// entries it read.
    pub async fn verify_index_page(&self, limit: usize, progress: &mut Progress) -> Result<usize> {
        let source = self.crawler.repository().index_source();
        let after = match progress.remainder.take() {
            Some(cursor) => Some(decode_cursor(&cursor)?),
            None => None,
        };

        let permit = self.client.acquire(STORE).await;
        let entries = self.index.scan(after, limit).await?;
        let (of_cases, of_documents): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.id.is_of_case());
        let addresses: Vec<_> = of_documents
            .iter()
            .map(|entry| (entry.case.clone(), entry.id))
            .collect();
        // The groups of cases look at every case that the store has.
        let cases: Vec<_> = of_cases.iter().map(|entry| entry.case.clone()).collect();
        let unknown_cases = source.unknown_cases(cases).await?;
        let are_current = source.are_current(&addresses).await?;
        let mut suspects = Vec::new();
        for ((case, id), is_current) in addresses.into_iter().zip(are_current) {
            if !is_current && let Current::Gone { sequence } = source.trace(id).await? {
                suspects.push(Suspect { case, id, sequence });
            }
        }
        drop(permit);

        progress.entries += of_documents.len() as u64;
        if entries.len() == limit {
            progress.remainder = entries.last().map(|entry| entry.id.as_bytes().to_vec());
        }
        self.verify_cases(&unknown_cases, &mut progress.findings)
            .await?;
        self.confirm(&suspects, &mut progress.findings).await?;
        Ok(entries.len())
    }

    /// Reports the suspects that are still wrong once the follower has caught up, and repairs them
    /// if asked. One that has changed meanwhile is the follower's, and is left to it.
    async fn confirm(&self, suspects: &[Suspect], findings: &mut Findings) -> Result<()> {
        let ids: Vec<_> = suspects.iter().map(|suspect| suspect.id).collect();
        let rechecks = self.recheck(&ids).await?;
        let queued = self.waiting_among(&ids).await?;

        let mut faulty = Vec::new();
        for (suspect, recheck) in suspects.iter().zip(rechecks) {
            if recheck.state.is_fault() && queued.contains(&suspect.id) {
                findings.waiting += 1;
            } else if recheck.state.is_fault() && recheck.store_sequence == Some(suspect.sequence) {
                findings.record(Difference {
                    case: suspect.case.clone(),
                    id: suspect.id,
                    standing: recheck.state,
                });
                faulty.push((suspect, recheck.index_sequence));
            }
        }

        if self.crawl.repair {
            findings.repaired += self.repair(&faulty).await?;
        }
        Ok(())
    }

    /// Those whose change waits for a paused index, which cannot catch up.
    pub async fn waiting_among(&self, ids: &[DocumentId]) -> Result<HashSet<DocumentId>> {
        if ids.is_empty() || self.generation.takes_changes() {
            return Ok(HashSet::new());
        }
        self.crawler
            .indexes()
            .queued_among(self.generation, ids)
            .await
    }

    /// Queues each document again, above the sequence that the index has for it, and says how many
    /// are right afterwards.
    async fn repair(&self, faulty: &[(&Suspect, u64)]) -> Result<u64> {
        let source = self.crawler.repository().index_source();
        let mut ids = Vec::new();
        let mut repairs = Vec::new();
        for (suspect, index_sequence) in faulty {
            ids.push(suspect.id);
            repairs.push(source.reindex(&suspect.case, suspect.id, *index_sequence));
        }
        stream::iter(repairs)
            .buffer_unordered(CONCURRENCY)
            .try_collect::<()>()
            .await?;

        let rechecks = self.recheck(&ids).await?;
        let repaired = rechecks.iter().filter(|recheck| !recheck.state.is_fault());
        Ok(repaired.count() as u64)
    }

    async fn recheck(&self, ids: &[DocumentId]) -> Result<Vec<Recheck>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let indexes = self.crawler.indexes();
        if self.generation.takes_changes() {
            indexes.catch_up(self.generation).await?;
        }

        // The index first: whatever it holds, the store read after it is at least as new.
        let entries = self.index.held(ids).await?;
        let source = self.crawler.repository().index_source();
        let traces: Vec<_> = ids.iter().map(|id| source.trace(*id)).collect();
        let stored: Vec<Current> = stream::iter(traces)
            .buffered(CONCURRENCY)
            .try_collect()
            .await?;

        let mut pairs = Vec::new();
        for (current, entry) in stored.iter().zip(&entries) {
            pairs.push((record_of(current), entry.as_ref()));
        }
        let states = indexes.compare(self.generation, &pairs).await?;

        let mut rechecks = Vec::new();
        for ((current, entry), state) in stored.iter().zip(&entries).zip(states) {
            rechecks.push(Recheck {
                state,
                store_sequence: sequence_of(current),
                index_sequence: entry.as_ref().map_or(0, |entry| entry.sequence),
            });
        }
        Ok(rechecks)
    }
}

/// The cursor of the walk over the index is the last ID that it read.
fn decode_cursor(cursor: &[u8]) -> Result<DocumentId> {
    let bytes =
        <[u8; 16]>::try_from(cursor).map_err(|_| Error::damaged("a crawl group is damaged"))?;
    Ok(DocumentId::from_u128(u128::from_be_bytes(bytes)))
}

fn record_of(current: &Current) -> Option<&Record> {
    match current {
        Current::Present(record) => Some(record.as_ref()),
        Current::Gone { .. } | Current::NotYet => None,
    }
}

fn sequence_of(current: &Current) -> Option<u64> {
    match current {
        Current::Present(record) => Some(record.sequence()),
        Current::Gone { sequence } => Some(*sequence),
        Current::NotYet => None,
    }
}

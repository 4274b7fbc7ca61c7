//! Crawling the cases themselves, whose entries lie in the default index beside those of documents.

use casestore_core::{CaseKey, DocumentId, IndexedCase, Result};

use super::{groups::Progress, unit::Unit};
use crate::{
    crawls::{
        findings::{Difference, Findings},
        record::CrawlKind,
    },
    pacing::pool::{Activity, STORE},
};

/// A case whose entry differs from its record.
struct Fault {
    difference: Difference,
    store_sequence: u64,
    /// Zero if the index has no entry.
    index_sequence: u64,
}

fn cases_of(faults: &[Fault]) -> Vec<CaseKey> {
    faults
        .iter()
        .map(|fault| fault.difference.case.clone())
        .collect()
}

impl Unit<'_> {
    /// Reads the group's next page of cases, indexes or verifies them, and says how many there were.
    pub async fn crawl_case_page(
        &self,
        range: &[u8],
        limit: usize,
        progress: &mut Progress,
    ) -> Result<usize> {
        let permit = self.client.acquire(STORE).await;
        let source = self.crawler.repository().index_source();
        let (cases, next) = source
            .read_case_group(range, progress.remainder.as_deref(), limit)
            .await?;
        progress.remainder = next;
        permit.begin(Activity::Writing);
        match self.crawl.kind {
            CrawlKind::Rebuild => {
                self.crawler
                    .indexes()
                    .write_cases(self.generation, self.index, &cases)
                    .await?;
            }
            CrawlKind::Verify => {
                drop(permit);
                self.verify_cases(&cases, &mut progress.findings).await?;
            }
        }
        Ok(cases.len())
    }

    /// Reports the cases whose entries are still wrong once the follower has caught up, and repairs them if
    /// asked. One that has changed meanwhile is the follower's, and is left to it.
    pub async fn verify_cases(&self, cases: &[CaseKey], findings: &mut Findings) -> Result<()> {
        let suspects = self.faults(cases).await?;
        let mut faults = self.faults_after_catching_up(&suspects).await?;
        faults.retain(|fault| {
            let mut earlier = suspects.iter();
            earlier.any(|suspect| {
                suspect.difference.id == fault.difference.id
                    && suspect.store_sequence == fault.store_sequence
            })
        });
        let ids: Vec<_> = faults.iter().map(|fault| fault.difference.id).collect();
        let waiting = self.waiting_among(&ids).await?;
        faults.retain(|fault| !waiting.contains(&fault.difference.id));
        findings.waiting += waiting.len() as u64;
        for fault in &faults {
            findings.record(fault.difference.clone());
        }
        if self.crawl.repair {
            let source = self.crawler.repository().index_source();
            for Fault {
                difference,
                index_sequence,
                ..
            } in &faults
            {
                source
                    .reindex(&difference.case, difference.id, *index_sequence)
                    .await?;
            }
            let left = self.faults_after_catching_up(&faults).await?;
            findings.repaired += (faults.len() - left.len()) as u64;
        }
        Ok(())
    }

    async fn faults_after_catching_up(&self, earlier: &[Fault]) -> Result<Vec<Fault>> {
        if !earlier.is_empty() && self.generation.takes_changes() {
            self.crawler.indexes().catch_up(self.generation).await?;
        }
        self.faults(&cases_of(earlier)).await
    }

    async fn faults(&self, cases: &[CaseKey]) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for chunk in cases.chunks(IndexedCase::PAGE) {
            // The index first: whatever it holds, the store read after it is at least as new.
            let ids: Vec<_> = chunk.iter().map(DocumentId::of_case).collect();
            let entries = self.index.held(&ids).await?;
            let stored = self
                .crawler
                .repository()
                .index_source()
                .cases(chunk)
                .await?;
            let states = self
                .crawler
                .indexes()
                .compare_cases(self.generation, &stored, &entries)
                .await?;
            for ((case, entry), standing) in stored.into_iter().zip(entries).zip(states) {
                if standing.is_fault() {
                    faults.push(Fault {
                        store_sequence: case.sequence,
                        index_sequence: entry.map_or(0, |entry| entry.sequence),
                        difference: Difference {
                            id: case.id(),
                            case: case.key,
                            standing,
                        },
                    });
                }
            }
        }
        Ok(faults)
    }
}

//! Comparing an index with the store, both ways.

use casestore_core::{CaseKey, Current, DocumentId, Error, Record, Result};
use casestore_search::{Standing, engine::Held};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Difference, Findings,
    groups::Progress,
    scheduler::{STORE, Turn},
    unit::Unit,
};

const AT_ONCE: usize = 32;

/// A document whose entry looked wrong, and the sequence that the store had for it then.
struct Suspect {
    case: CaseKey,
    id: DocumentId,
    sequence: u64,
}

fn sequence_of(state: &Current) -> Option<u64> {
    match state {
        Current::Present(record) => Some(record.sequence()),
        Current::Gone { sequence } => Some(*sequence),
        Current::NotYet => None,
    }
}

impl Unit<'_> {
    /// From the store to the index, which finds missing and stale entries.
    pub async fn verify_records(
        &self,
        turn: Turn,
        records: &[Record],
        findings: &mut Findings,
    ) -> Result<()> {
        let held = self
            .index
            .held(
                &records
                    .iter()
                    .map(|record| record.document.id)
                    .collect::<Vec<_>>(),
            )
            .await?;
        let pairs: Vec<_> = records
            .iter()
            .zip(&held)
            .map(|(record, held)| (Some(record), held.as_ref()))
            .collect();
        let standings = self
            .crawler
            .indexes()
            .compare(self.generation, &pairs)
            .await?;
        drop(turn);
        let suspect = |(record, _): (&Record, _)| Suspect {
            case: self.crawler.repository().case_key(&record.document.case),
            id: record.document.id,
            sequence: record.sequence(),
        };
        self.confirm(
            records
                .iter()
                .zip(standings)
                .filter(|(_, standing)| standing.is_fault())
                .map(suspect)
                .collect(),
            findings,
        )
        .await
    }

    /// From the index to the store, which finds entries whose documents are gone.
    pub async fn index_page(&self, limit: usize, progress: &mut Progress) -> Result<usize> {
        let repository = self.crawler.repository();
        let after = progress
            .remainder
            .take()
            .map(<[u8; 16]>::try_from)
            .transpose()
            .map_err(|_| Error::damaged("a crawl group is damaged"))?;
        let turn = self.job.turn(STORE).await;
        let entries = self
            .index
            .scan(
                after.map(|bytes| DocumentId::from_u128(u128::from_be_bytes(bytes))),
                limit,
            )
            .await?;
        let addresses: Vec<_> = entries
            .iter()
            .map(|held| (held.case.clone(), held.id))
            .collect();
        let mut suspects = Vec::new();
        for (is_there, (case, id)) in repository
            .are_current(&addresses)
            .await?
            .into_iter()
            .zip(addresses)
        {
            if !is_there && let Current::Gone { sequence } = repository.trace(id).await? {
                suspects.push(Suspect { case, id, sequence });
            }
        }
        drop(turn);
        progress.entries += entries.len() as u64;
        progress.remainder = entries
            .last()
            .filter(|_| entries.len() == limit)
            .map(|held| held.id.as_bytes().to_vec());
        self.confirm(suspects, &mut progress.findings).await?;
        Ok(entries.len())
    }

    /// Reports the suspects that are still wrong once the follower has caught up, and repairs them
    /// if asked. One that has changed meanwhile is the follower's, and is left to it.
    async fn confirm(&self, suspects: Vec<Suspect>, findings: &mut Findings) -> Result<()> {
        let mut faulty = Vec::new();
        for (suspect, (sequence, standing, held)) in
            suspects.iter().zip(self.look_again(suspects.iter()).await?)
        {
            if standing.is_fault() && sequence == Some(suspect.sequence) {
                findings.record(Difference {
                    case: suspect.case.clone(),
                    id: suspect.id,
                    standing,
                });
                faulty.push((suspect, held.map_or(0, |held| held.sequence)));
            }
        }
        if self.crawl.repair {
            let touches: Vec<_> = faulty
                .iter()
                .map(|(suspect, held)| {
                    self.crawler
                        .repository()
                        .touch(&suspect.case, suspect.id, *held)
                })
                .collect();
            stream::iter(touches)
                .buffer_unordered(AT_ONCE)
                .try_collect::<()>()
                .await?;
            let mended: Vec<_> = faulty.iter().map(|(suspect, _)| *suspect).collect();
            let after = self.look_again(mended.into_iter()).await?;
            findings.repaired += after
                .iter()
                .filter(|(_, standing, _)| !standing.is_fault())
                .count() as u64;
        }
        Ok(())
    }

    async fn look_again(
        &self,
        suspects: impl Iterator<Item = &Suspect>,
    ) -> Result<Vec<(Option<u64>, Standing, Option<Held>)>> {
        let ids: Vec<_> = suspects.map(|suspect| suspect.id).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        if self.generation.takes_notes {
            self.crawler.indexes().catch_up(self.generation).await?;
        }
        // The index first: whatever it holds, the store read after it is at least as new.
        let held = self.index.held(&ids).await?;
        let traces: Vec<_> = ids
            .iter()
            .map(|id| self.crawler.repository().trace(*id))
            .collect();
        let states: Vec<Current> = stream::iter(traces).buffered(AT_ONCE).try_collect().await?;
        let records = states.iter().map(|state| {
            if let Current::Present(record) = state {
                Some(record.as_ref())
            } else {
                None
            }
        });
        let pairs: Vec<_> = records.zip(held.iter().map(Option::as_ref)).collect();
        let standings = self
            .crawler
            .indexes()
            .compare(self.generation, &pairs)
            .await?;
        Ok(states
            .iter()
            .zip(standings)
            .zip(held)
            .map(|((state, standing), held)| (sequence_of(state), standing, held))
            .collect())
    }
}

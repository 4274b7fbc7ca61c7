//! Carrying merges on, a page at a time. Each is a stored job that any node can take further.

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Repository, Row,
    fetch::{ANYWHERE, Shelf, if_found},
    listing::id_of,
    merge::{Job, RUNNING},
};
use crate::{Actor, DocumentId, ErrorKind, Result};

const PAGE: usize = 200;
const AT_ONCE: usize = 16;

/// Uploads that keep coming must not keep a merge going for ever.
const MOST_PASSES: u32 = 20;

enum Moved {
    Yes,
    /// It left the case by other means.
    Already,
    Refused(String),
    /// The job was cancelled, or another node took it further.
    Superseded,
}

impl Repository {
    /// Takes each merge one page further, and says whether there were any.
    pub async fn advance_merges(&self) -> Result<bool> {
        let jobs = self.rows::<Job>(&RUNNING, None, PAGE).await?;
        // A restore brings the job back before its documents.
        if jobs.is_empty() || self.is_restoring().await? {
            return Ok(false);
        }
        // One merge's fault must not hold up the others.
        let mut outcome = Ok(true);
        for job in &jobs {
            outcome = self.bulk().advance_merge(job).await.and(outcome);
        }
        outcome
    }

    async fn advance_merge(&self, row: &Row<Job>) -> Result<()> {
        if let Some(newest) = self.newest_in_circle(row).await? {
            let reason = "it formed a circle with other merges, and was the last of them to begin"
                .to_owned();
            return self
                .end_merge_early("casestore", &newest, reason)
                .await
                .map(drop);
        }
        if row.value.passes_done >= MOST_PASSES {
            let reason =
                "documents kept arriving in the case; merge it again for the rest".to_owned();
            return self
                .end_merge_early("casestore", row, reason)
                .await
                .map(drop);
        }
        let mut job = row.value.clone();
        let scan = job
            .shelf
            .scan(&self.case_key(&job.merge.from), job.after, PAGE);
        let ids: Vec<DocumentId> = self
            .items(scan)
            .take(PAGE)
            .map(|item| id_of(&item?))
            .try_collect()
            .await?;
        let moves: Vec<_> = ids.iter().map(|id| self.merge_one(row, *id)).collect();
        for moved in stream::iter(moves)
            .buffered(AT_ONCE)
            .try_collect::<Vec<_>>()
            .await?
        {
            match moved {
                Moved::Yes => (job.has_moved, job.merge.moved) = (true, job.merge.moved + 1),
                Moved::Already => {}
                Moved::Refused(reason) => {
                    job.merge.left += 1;
                    job.merge.problem.get_or_insert(reason);
                }
                Moved::Superseded => return Ok(()),
            }
        }
        job.after = ids.last().copied().filter(|_| ids.len() == PAGE);
        match (job.after, job.shelf) {
            (Some(_), _) => {}
            (None, Shelf::Current) => job.shelf = Shelf::Trash,
            (None, Shelf::Trash) if job.has_moved => {
                job.passes_done += 1;
                (job.shelf, job.has_moved, job.merge.left, job.merge.problem) =
                    (Shelf::Current, false, 0, None);
            }
            (None, Shelf::Trash) => {
                return self
                    .write_rows(self.finish_merge(row, &mut job.merge)?.into())
                    .await
                    .map(drop);
            }
        }
        self.write_rows(vec![RUNNING.replace(&row.name, Some(row), &job)?])
            .await
            .map(drop)
    }

    /// No circle can begin, but a store or a backup from an earlier release may hold one.
    async fn newest_in_circle(&self, start: &Row<Job>) -> Result<Option<Row<Job>>> {
        let mut chain = vec![start.clone()];
        while let Some(last) = chain.last()
            && let Some(next) = self
                .running_merge(&self.case_key(&last.value.merge.into))
                .await?
        {
            let Some(first) = chain.iter().position(|job| job.name == next.name) else {
                chain.push(next);
                continue;
            };
            // Merges that ran at different moments look like a circle too. These must all be under way at once.
            let circle = chain.split_off(first);
            for job in &circle {
                let now = self
                    .running_merge(&self.case_key(&job.value.merge.from))
                    .await?;
                if now.is_none_or(|now| now.value.merge.started_at != job.value.merge.started_at) {
                    return Ok(None);
                }
            }
            return Ok(circle
                .into_iter()
                .max_by_key(|job| (job.value.merge.started_at, job.name.clone())));
        }
        Ok(None)
    }

    async fn merge_one(&self, job: &Row<Job>, id: DocumentId) -> Result<Moved> {
        let merge = &job.value.merge;
        let actor = Actor::admin(&merge.by);
        let source = self.case_key(&merge.from);
        let mut attempt = 0;
        loop {
            let loaded = if_found(self.load(&actor, &merge.from, id, ANYWHERE).await)?;
            let Some(loaded) = loaded.filter(|loaded| loaded.home.key == source) else {
                return Ok(Moved::Already);
            };
            // A move that landed after its job had ended would have no fence.
            match self
                .try_move(&actor, loaded, &merge.into, vec![RUNNING.unchanged(job)])
                .await
            {
                Ok(Some(_)) => return Ok(Moved::Yes),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    return Ok(Moved::Refused(format!("document {id}: {error}")));
                }
                Err(error) => return Err(error),
            }
            if self
                .running_merge(&source)
                .await?
                .is_none_or(|now| !now.is_unchanged_from(job))
            {
                return Ok(Moved::Superseded);
            }
            self.contend(&mut attempt).await?;
        }
    }
}

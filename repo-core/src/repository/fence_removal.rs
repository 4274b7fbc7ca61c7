//! Taking fences down: queue the documents behind each for the indexes, and remove it once they show them.

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Repository, Row,
    fences::{FENCES, Fence, MOST_FENCES, Post},
    listing::id_of,
    merge::RUNNING,
};
use crate::{Case, CaseKey, Result, keys, stored};

/// One step queues about this many documents, so that the fences which are ripe need not wait for all the rest.
const DOCUMENTS_A_STEP: usize = 2000;
const CASE_PAGE: usize = 1000;
/// The commits of these share their syncs.
const FENCES_AT_ONCE: usize = 64;
const TOUCHES_AT_ONCE: usize = 32;

/// Fences that can come down once the notes now queued are visible in every index.
pub struct RipeFences(Vec<Row<Post>>);

impl RipeFences {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Default)]
struct Step {
    ripe: Option<Row<Post>>,
    /// How many documents it queued, or 1 if it only looked.
    work: usize,
    has_more: bool,
}

impl Repository {
    /// Queues for the indexes, a step at a time, the documents behind each fence. The flag says
    /// whether there is more of that to do. With no index, nothing need be queued.
    pub async fn ripen_fences(
        &self,
        has_index: impl AsyncFnOnce() -> Result<bool>,
    ) -> Result<(RipeFences, bool)> {
        let rows = self.rows::<Post>(&FENCES, None, MOST_FENCES).await?;
        // A restore brings fences back before the documents behind them.
        if rows.is_empty() || self.is_restoring().await? {
            return Ok((RipeFences(Vec::new()), false));
        }
        // Asked after the read: an index that is added any later is crawled after these changes.
        let has_index = has_index().await?;
        let (mut ripe, unripe): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
            (row.value.is_queued || !has_index) && !matches!(row.value.fence, Fence::Merge { .. })
        });
        let mut has_more = false;
        let mut work = 0;
        let mut failure = None;
        for chunk in unripe.chunks(FENCES_AT_ONCE) {
            if work >= DOCUMENTS_A_STEP {
                has_more = true;
                break;
            }
            // The cases of a chunk share a page, so that a step stays short however large they are.
            let page = CASE_PAGE / chunk.len();
            for step in
                futures::future::join_all(chunk.iter().map(|row| self.ripen(row, page))).await
            {
                // One fence's fault must not keep the others up.
                let step = step
                    .inspect_err(|error| failure = Some(error.clone()))
                    .unwrap_or_default();
                work += step.work;
                has_more |= step.has_more;
                ripe.extend(step.ripe);
            }
        }
        match failure {
            Some(error) if ripe.is_empty() && !has_more => Err(error),
            _ => Ok((RipeFences(ripe), has_more)),
        }
    }

    async fn ripen(&self, row: &Row<Post>, page: usize) -> Result<Step> {
        let mut post = row.value.clone();
        let mut writes = Vec::new();
        let mut work = 1;
        post.is_queued = match &mut post.fence {
            Fence::Merge { case, .. } if self.running_merge(case).await?.is_some() => {
                return Ok(Step::default());
            }
            Fence::Merge { case, .. } => {
                // DynamoDB can show the fence before the job that it came with. A condition cannot be misled so.
                writes.push(RUNNING.absent(case.as_str()));
                true
            }
            Fence::Document { case, id } => self.touch(case, *id, 0).await.map(|()| true)?,
            Fence::Case { case, revision, .. } if !self.has_reached(case, *revision).await? => {
                return Ok(Step::default());
            }
            Fence::Case { case, cursor, .. } => {
                let (touched, next) = self.touch_page(case, cursor.take(), page).await?;
                work += touched;
                *cursor = next;
                cursor.is_none()
            }
        };
        let has_more = !post.is_queued;
        writes.push(FENCES.replace(&row.name, Some(row), &post)?);
        let is_ripe = self.write_rows(writes).await? && post.is_queued;
        Ok(Step {
            ripe: is_ripe.then(|| Row::written(&row.name, post)).transpose()?,
            work,
            has_more,
        })
    }

    /// DynamoDB can show the fence before the change that it came with.
    async fn has_reached(&self, case: &CaseKey, revision: u64) -> Result<bool> {
        let Some(raw) = self.kv().get(&keys::case(case)).await? else {
            return Ok(false);
        };
        Ok(stored::decode::<Case>(&raw)?.revision >= revision)
    }

    /// Queues a page of a case's documents for every index. It gives their number and the next cursor.
    pub async fn touch_case(
        &self,
        case: &CaseKey,
        cursor: Option<Vec<u8>>,
    ) -> Result<(usize, Option<Vec<u8>>)> {
        self.touch_page(case, cursor, CASE_PAGE).await
    }

    async fn touch_page(
        &self,
        case: &CaseKey,
        cursor: Option<Vec<u8>>,
        limit: usize,
    ) -> Result<(usize, Option<Vec<u8>>)> {
        let mut scan = keys::documents(case, limit);
        if let Some(cursor) = cursor {
            scan = scan.after(cursor);
        }
        let page = self.kv().scan(&scan).await?;
        let ids = page
            .items
            .into_iter()
            .map(|item| id_of(&item))
            .collect::<Result<Vec<_>>>()?;
        let touches: Vec<_> = ids.iter().map(|id| self.touch(case, *id, 0)).collect();
        let at_once = (TOUCHES_AT_ONCE * limit).div_ceil(CASE_PAGE);
        stream::iter(touches)
            .buffer_unordered(at_once)
            .try_collect::<()>()
            .await?;
        Ok((ids.len(), page.next))
    }

    /// Leaves any fence that a later change has put up again.
    pub async fn remove_fences(&self, ripe: RipeFences) -> Result<()> {
        self.kv()
            .commit_many(ripe.0.iter().map(|row| vec![FENCES.remove(row)]).collect())
            .await
            .into_iter()
            .try_for_each(|outcome| outcome.map(drop))
    }
}

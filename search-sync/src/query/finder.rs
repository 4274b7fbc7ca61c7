//! The default index as a bulk job's way to its documents.

use std::time::Duration;

use async_trait::async_trait;
use casestore_core::{
    Actor, CaseKey, DocumentId, Error, Finder, Result,
    query::{Filter, Position, Query},
};

use super::target::FIRST_BUILD;
use crate::{
    DEFAULT_INDEX, Definition, Indexes,
    engine::{Order, Request},
};

/// After this the job reads the store, which is slower and never behind.
const PATIENCE: Duration = Duration::from_secs(5);

#[async_trait]
impl Finder for Indexes {
    async fn is_up_to_date(&self) -> bool {
        let caught_up = tokio::time::timeout(PATIENCE, self.wait_for_records()).await;
        let serving = self.serving(DEFAULT_INDEX).await.ok().flatten();
        matches!(caught_up, Ok(Ok(())))
            && serving.is_some_and(|serving| {
                !self.is_outdated(&serving) && serving.definition == Definition::default()
            })
    }

    async fn find(
        &self,
        actor: &Actor,
        query: &Query,
        after: Option<DocumentId>,
        limit: usize,
    ) -> Result<Vec<(CaseKey, DocumentId)>> {
        let serving = self.until_serving(DEFAULT_INDEX, FIRST_BUILD).await?;
        if query
            .languages
            .is_some_and(|languages| serving.is_outdated(languages))
        {
            return Err(Error::unavailable(
                "the index has the word forms of other languages",
            ));
        }
        self.addresses(actor, query.filter.clone(), after, limit)
            .await
    }
}

impl Indexes {
    /// Where the default index has the documents that match, the newest first. They are not checked against the store.
    pub(super) async fn addresses(
        &self,
        actor: &Actor,
        mut filter: Filter,
        after: Option<DocumentId>,
        limit: usize,
    ) -> Result<Vec<(CaseKey, DocumentId)>> {
        if let Some(visible) = self.repository().access_filter(actor).await? {
            filter = filter.and(visible);
        }
        let mut request = Request::new(filter.among_documents(), Order::Newest, limit);
        request.after = after.map(|id| Position { key: None, id });
        let generation = self.until_serving(DEFAULT_INDEX, FIRST_BUILD).await?;
        let found = self
            .engine()?
            .open(&generation.name)
            .await?
            .search(&request)
            .await?;
        Ok(found.addresses())
    }
}

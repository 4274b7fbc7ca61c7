//! The default index as a bulk job's way to its documents.

use std::time::Duration;

use async_trait::async_trait;
use casestore_core::{
    Actor, CaseKey, DocumentId, Finder, Result,
    query::{Filter, Position},
};

use super::search::FIRST_BUILD;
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
                !serving.is_outdated() && serving.definition == Definition::default()
            })
    }

    async fn find(
        &self,
        actor: &Actor,
        query: &str,
        after: Option<DocumentId>,
        limit: usize,
    ) -> Result<Vec<(CaseKey, DocumentId)>> {
        let filter = Filter::parse_in(query, &self.repository().dialect())?;
        self.addresses(actor, filter, after, limit).await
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
        Ok(found
            .hits
            .into_iter()
            .map(|(position, case)| (case, position.id))
            .collect())
    }
}

//! Searching for cases: in the default index if it can answer, and otherwise by a bounded scan of the store.

use std::time::Duration;

use casestore_core::{
    Actor, CaseList, CaseRequest, Error, ErrorKind, Result, Role,
    query::{Query, Sort},
};

use tokio::time::timeout;

use super::paging::Pager;
use crate::{DEFAULT_INDEX, Indexes, engine::Order};

/// The cursor of a search with no sort. A scan has cursors of its own for that.
const UNSORTED: &str = "cases found";

/// How long the engine may take before the store is read instead.
const PATIENCE: Duration = Duration::from_secs(5);

impl Indexes {
    /// One page of the cases that match, among those that the actor may see. With no query and no sort,
    /// it does not touch the engine.
    pub async fn find_cases(&self, actor: &Actor, request: &CaseRequest) -> Result<CaseList> {
        actor.require(Role::Reader)?;
        request.check()?;
        let repository = self.repository();
        let dialect = repository.dialect(actor).for_cases();
        let query = Query::parse(&request.query, &dialect)?;
        let sort = Sort::parse_in(&request.sort, &dialect)?;

        let scope = sort
            .as_ref()
            .map_or_else(|| UNSORTED.to_owned(), Sort::case_scope);
        let can_scan = request.cursor.as_deref().is_none_or(str::is_empty) || sort.is_some();
        let order = match sort {
            Some(sort) => Order::Field(sort),
            None if query.filter.wanted_words().is_empty() => {
                Sort::parse_in("case", &dialect)?.map_or(Order::Newest, Order::Field)
            }
            None => Order::Relevance,
        };
        let pager = Pager::resume(order, scope, request.cursor.as_deref());
        // A listing that began as a scan goes on as one.
        let (Ok(pager), Ok(_), true) = (pager, self.engine(), request.is_search()) else {
            return repository.scan_cases(actor, request).await;
        };

        let found = timeout(PATIENCE, self.search_cases(actor, request, &query, pager)).await;
        match found.unwrap_or_else(|_| {
            Err(Error::unavailable(
                "the search engine is slow to answer; try again",
            ))
        }) {
            Err(error) if can_scan && error.kind() != ErrorKind::Invalid => {
                tracing::debug!(%error, "cannot search for cases in the index");
                let mut list = repository.scan_cases(actor, request).await?;
                let warning = "the search index cannot answer just now, so the cases were read one by one, and a page may be short";
                list.warnings.push(warning.to_owned());
                Ok(list)
            }
            list => list,
        }
    }

    async fn search_cases(
        &self,
        actor: &Actor,
        request: &CaseRequest,
        query: &Query,
        mut pager: Pager,
    ) -> Result<CaseList> {
        let repository = self.repository();
        let filter = query.filter.clone();
        let mut filter = filter
            .with_case_prefix(&request.prefix, repository.case_ids())
            .among_cases();
        // Before the generation is chosen, as for documents.
        if let Some(visible) = repository.case_access_filter(actor).await? {
            filter = filter.and(visible);
        }
        let generation = self.until_serving(DEFAULT_INDEX, Duration::ZERO).await?;
        // A paused index would never find a new case.
        if self.is_outdated(&generation) || !generation.takes_changes() {
            return Err(Error::unavailable(
                "the index is paused, or is being rebuilt after an upgrade; start again from the first page",
            ));
        }
        let index = self.engine()?.open(&generation.name).await?;
        let found = pager
            .next_hits(&*index, &filter, &[], request.limit + 1)
            .await?;

        let page = found.hits.iter().take(request.limit);
        let keys: Vec<_> = page.map(|(_, case)| case.clone()).collect();
        let cases = repository.visible_cases(actor, &keys).await?;
        let mut list = CaseList::default();
        if cases.len() < found.hits.len() {
            found.hits[..cases.len()]
                .iter()
                .for_each(|(position, _)| pager.pass(position));
            list.next = Some(pager.cursor()?);
        }
        list.cases = cases.into_iter().flatten().collect();
        list.total = Some(found.total);
        list.warnings = query.warnings(found.total > 0);
        Ok(list)
    }
}

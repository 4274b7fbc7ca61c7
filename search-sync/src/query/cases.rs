//! Searching for cases: in the default index if it can answer, and otherwise by a bounded scan of the store.

use std::time::Duration;

use casestore_core::{
    Actor, CaseList, CaseRequest, Error, ErrorKind, Result, Role, cursor,
    query::{Filter, Position, Sort},
};

use tokio::time::timeout;

use crate::{
    DEFAULT_INDEX, Indexes,
    engine::{Order, Request},
};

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
        let dialect = repository.dialect().for_cases();
        let filter = Filter::parse_in(&request.query, &dialect)?;
        let sort = Sort::parse_in(&request.sort, &dialect)?;

        let scope = sort
            .as_ref()
            .map_or_else(|| UNSORTED.to_owned(), Sort::case_scope);
        let after = cursor::decode::<Position>(&scope, request.cursor.as_deref());
        // A listing that began as a scan goes on as one.
        let (Ok(after), Ok(_), true) = (after, self.engine(), request.is_search()) else {
            return repository.scan_cases(actor, request).await;
        };

        let can_scan = after.is_none() || sort.is_some();
        let order = match sort {
            Some(sort) => Order::Field(sort),
            None if filter.wanted_words().is_empty() => {
                Sort::parse_in("case", &dialect)?.map_or(Order::Newest, Order::Field)
            }
            None => Order::Relevance,
        };
        let filter = filter.with_case_prefix(&request.prefix, repository.case_ids());
        let mut search = Request::new(filter.among_cases(), order, request.limit + 1);
        search.after = after;
        let found = timeout(PATIENCE, self.search_cases(actor, search, &scope)).await;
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
        mut request: Request,
        scope: &str,
    ) -> Result<CaseList> {
        let repository = self.repository();
        // Before the generation is chosen, as for documents.
        if let Some(visible) = repository.case_access_filter(actor).await? {
            request.filter = request.filter.and(visible);
        }
        let generation = self.until_serving(DEFAULT_INDEX, Duration::ZERO).await?;
        // A paused index would never find a new case.
        if !generation.holds_cases() || !generation.takes_changes() {
            return Err(Error::unavailable(
                "the index is paused, or is being rebuilt after an upgrade; start again from the first page",
            ));
        }
        let found = self
            .engine()?
            .open(&generation.name)
            .await?
            .search(&request)
            .await?;

        let page = found.hits.iter().take(request.limit - 1);
        let keys: Vec<_> = page.map(|(_, case)| case.clone()).collect();
        let cases = repository.visible_cases(actor, &keys).await?;
        let mut list = CaseList::default();
        if let Some((last, _)) = found.hits[..cases.len()].last()
            && cases.len() < found.hits.len()
        {
            list.next = Some(cursor::encode(scope, last)?);
        }
        list.cases = cases.into_iter().flatten().collect();
        list.total = Some(found.total);
        Ok(list)
    }
}

//! Sorting cases with no index, which takes reading them all.

use futures::StreamExt;

use super::list::ScannedCase;
use crate::{
    Actor, CaseKey, CaseList, CaseRequest, DocumentId, Error, Repository, Result, cursor, limits,
    query::{Position, Query, Searchable, Sort},
    repository::paging::budget::{PageBudget, as_rows},
    storage::reads::KEYS_AT_ONCE,
};

impl Sort {
    /// Names this order in a cursor. An index and a scan share it, so either can go on from the other's page.
    pub fn case_scope(&self) -> String {
        format!("cases by {} {}", self.column.prefix, self.descending)
    }
}

impl Repository {
    pub(super) async fn sort_cases(
        &self,
        actor: &Actor,
        prefix: &str,
        query: &Query,
        sort: &Sort,
        request: &CaseRequest,
    ) -> Result<CaseList> {
        let scope = sort.case_scope();
        let after: Option<Position> = cursor::decode(&scope, request.cursor.as_deref())?;
        let mut matches = self.case_positions(actor, prefix, query, sort).await?;
        if let Some(after) = &after {
            matches.retain(|(position, _)| sort.compare(position, after).is_gt());
        }
        matches.sort_unstable_by(|a, b| sort.compare(&a.0, &b.0));

        let page = matches.iter().take(request.limit);
        let keys: Vec<_> = page.map(|(_, key)| key.clone()).collect();
        let cases = self.visible_cases(actor, &keys).await?;
        let mut list = CaseList::default();
        if let Some((last, _)) = matches[..cases.len()].last()
            && cases.len() < matches.len()
        {
            list.next = Some(cursor::encode(&scope, last)?);
        }
        list.cases = cases.into_iter().flatten().collect();
        Ok(list)
    }

    async fn case_positions(
        &self,
        actor: &Actor,
        prefix: &str,
        query: &Query,
        sort: &Sort,
    ) -> Result<Vec<(Position, CaseKey)>> {
        let entries = self
            .stores()
            .directory(prefix, None, limits::PAGE_ITEMS)
            .await?;
        let mut chunks = entries.chunks(KEYS_AT_ONCE);
        let mut budget = PageBudget::new(0);
        let mut positions = Vec::new();
        while let Some(chunk) = chunks.next().await {
            if budget.is_spent() {
                return Err(Error::invalid(format!(
                    "without a search index, about {} cases can be sorted; narrow them with a prefix of their IDs, or leave the sort out",
                    limits::PASSED_OVER
                )));
            }
            for ScannedCase { key, case, bytes } in self.read_scanned(actor, chunk).await? {
                budget.pass_over(as_rows(bytes));
                let searchable = case.map(|case| Searchable::of_case(&case, self.case_ids()));
                if let Some(mut searchable) = searchable
                    && query.matches(&mut searchable)
                {
                    let position = Position {
                        key: searchable.sort_key(&sort.column).map(str::to_owned),
                        id: DocumentId::of_case(&key),
                    };
                    positions.push((position, key));
                }
            }
            tokio::task::yield_now().await;
        }
        Ok(positions)
    }
}

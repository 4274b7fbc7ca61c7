//! Listing cases by prefix, from the directory.

use futures::{TryStreamExt, future::try_join_all};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Actor, CaseSummary, Error, Repository, Result, Role, cursor,
    kv::Item,
    limits,
    repository::paging::budget::{PageBudget, as_rows},
    storage::{keys, stored},
};

/// A page may be short, or empty, and still have a `next`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseList {
    /// The cases of this page that the caller may see.
    pub cases: Vec<CaseSummary>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
}

/// Takes the item with the lowest key, and says which shard it came from.
fn take_lowest(heads: &mut [Option<Item>]) -> Option<(usize, Item)> {
    let keys = heads
        .iter()
        .zip(0..)
        .filter_map(|(head, shard)| Some((&head.as_ref()?.key.sort, shard)));
    let (_, shard) = keys.min()?;
    Some((shard, heads[shard].take()?))
}

impl Repository {
    /// Cases whose IDs begin with `prefix`, in key order.
    pub async fn list_cases(
        &self,
        actor: &Actor,
        prefix: &str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<CaseList> {
        actor.require(Role::Reader)?;
        limits::check_page(limit)?;
        if prefix.len() > limits::CASE_ID_BYTES {
            return Err(Error::invalid(format!(
                "the prefix is longer than a case ID can be; shorten it to {} bytes",
                limits::CASE_ID_BYTES
            )));
        }
        let prefix = self.case_ids().normalize(prefix.trim_start());
        let scope = format!("cases {prefix}");
        let after: Option<String> = self.open_cursor(&scope, cursor).await?;
        let read_shard = |shard| {
            // Twice a shard's fair share of the page.
            let first_page = 2 * limit / usize::from(keys::DIRECTORY_SHARDS) + 4;
            let scan = keys::directory(shard, first_page).with_prefix(prefix.as_bytes());
            self.stores()
                .items(scan.resumed(after.clone().map(String::into_bytes)))
        };
        let mut shards: Vec<_> = (0..keys::DIRECTORY_SHARDS).map(read_shard).collect();
        let mut heads = try_join_all(shards.iter_mut().map(TryStreamExt::try_next)).await?;
        let mut cases = Vec::<CaseSummary>::new();
        let mut budget = PageBudget::new(limit);
        while let Some((shard, item)) = take_lowest(&mut heads) {
            let summary: CaseSummary = stored::decode(&item.value)?;
            if !actor.may_see(&summary.groups) {
                budget.pass_over(as_rows(item.value.len()));
                if budget.is_spent() {
                    let next = self
                        .seal_cursor(&scope, &self.case_key(&summary.case))
                        .await?;
                    return Ok(CaseList {
                        cases,
                        next: Some(next),
                    });
                }
            } else if budget.is_full()
                && let Some(last) = cases.last()
            {
                return Ok(CaseList {
                    next: Some(cursor::encode(&scope, &self.case_key(&last.case))?),
                    cases,
                });
            } else {
                budget.take(item.value.len());
                cases.push(summary);
            }
            heads[shard] = shards[shard].try_next().await?;
        }
        Ok(CaseList { cases, next: None })
    }
}

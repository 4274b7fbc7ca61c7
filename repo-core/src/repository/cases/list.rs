//! Listing cases with no index: from the directory, in the order of their IDs.

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Actor, Case, CaseKey, CaseSummary, Error, Repository, Result, Role, cursor,
    kv::Item,
    limits,
    model::case::CaseHead,
    query::{Filter, Query, Searchable, Sort},
    repository::paging::budget::{PageBudget, as_rows},
    storage::{directory, keys, reads::KEYS_AT_ONCE, stored},
};

/// Which cases to list, and in what order. The default is the first 100.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaseRequest {
    /// Only cases whose IDs begin so.
    pub prefix: String,
    /// Only cases that match this query, which sees their IDs, titles, status and attributes.
    pub query: String,
    /// A field, with `-` before it for descending. Empty gives the order of their IDs or, from an
    /// index and for a query with words, the best matches first.
    pub sort: String,
    /// The most cases on the page, from 1 to [`limits::PAGE_ITEMS`].
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Default for CaseRequest {
    fn default() -> Self {
        Self {
            prefix: String::new(),
            query: String::new(),
            sort: String::new(),
            limit: 100,
            cursor: None,
        }
    }
}

impl CaseRequest {
    /// Whether it has a query or an order, which an index answers faster than a scan.
    pub fn is_search(&self) -> bool {
        !self.query.trim().is_empty() || !self.sort.trim().is_empty()
    }

    /// Refuses a page size or a prefix that is out of bounds.
    pub fn check(&self) -> Result<()> {
        limits::check_page(self.limit)?;
        if self.prefix.len() > limits::CASE_ID_BYTES {
            return Err(Error::invalid(format!(
                "the prefix is longer than a case ID can be; shorten it to {} bytes",
                limits::CASE_ID_BYTES
            )));
        }
        Ok(())
    }
}

/// A page may be short, or empty, and still have a `next`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct CaseList {
    /// The cases of this page that the caller may see.
    pub cases: Vec<CaseSummary>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
    /// How many cases match, over all pages. Only an index can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    /// Why the answer may not be what was meant, or why the index was not used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A case as a scan meets it.
pub(super) struct ScannedCase {
    pub key: CaseKey,
    /// `None` if it is hidden or erased.
    pub case: Option<Case>,
    /// How much was read for it.
    pub bytes: usize,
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
        let request = CaseRequest {
            prefix: prefix.to_owned(),
            limit,
            cursor: cursor.map(str::to_owned),
            ..CaseRequest::default()
        };
        self.scan_cases(actor, &request).await
    }

    /// Answers a request with no index. A page passes over a bounded number of cases, and then ends in a cursor.
    pub async fn scan_cases(&self, actor: &Actor, request: &CaseRequest) -> Result<CaseList> {
        actor.require(Role::Reader)?;
        request.check()?;
        let prefix = self.case_ids().normalize(request.prefix.trim_start());
        let dialect = self.dialect(actor).for_cases();
        let query = Query::parse(&request.query, &dialect)?;
        let mut list = match Sort::parse_in(&request.sort, &dialect)? {
            Some(sort) => {
                self.sort_cases(actor, &prefix, &query, &sort, request)
                    .await?
            }
            None => self.cases_by_id(actor, &prefix, &query, request).await?,
        };
        let may_have_matches =
            !list.cases.is_empty() || list.next.is_some() || request.cursor.is_some();
        list.warnings = query.warnings(may_have_matches);
        Ok(list)
    }

    async fn cases_by_id(
        &self,
        actor: &Actor,
        prefix: &str,
        query: &Query,
        request: &CaseRequest,
    ) -> Result<CaseList> {
        let scope = format!("cases {prefix}");
        let after: Option<CaseKey> = self.open_cursor(&scope, request.cursor.as_deref()).await?;
        let takes_all = query.filter == Filter::EVERYTHING;
        let expected = if takes_all {
            request.limit + 1
        } else {
            limits::PAGE_ITEMS
        };
        let entries = self
            .stores()
            .directory(prefix, after.as_ref(), expected)
            .await?;
        let mut chunks = entries.chunks(expected.min(KEYS_AT_ONCE));

        let mut list = CaseList::default();
        let mut budget = PageBudget::new(request.limit);
        while let Some(chunk) = chunks.next().await {
            for ScannedCase { key, case, bytes } in self.read_scanned(actor, chunk).await? {
                let matches = |case: &Case| {
                    takes_all || query.matches(&mut Searchable::of_case(case, self.case_ids()))
                };
                let Some(case) = case.filter(matches) else {
                    budget.pass_over(as_rows(bytes));
                    if budget.is_spent() {
                        list.next = Some(self.seal_cursor(&scope, &key).await?);
                        return Ok(list);
                    }
                    continue;
                };
                if budget.is_full()
                    && let Some(last) = list.cases.last()
                {
                    list.next = Some(cursor::encode(&scope, &self.case_key(&last.case))?);
                    return Ok(list);
                }
                budget.take(bytes);
                list.cases.push(case.into_summary());
            }
            // Filtering many cases must not keep this thread from other requests.
            tokio::task::yield_now().await;
        }
        Ok(list)
    }

    /// Each case as it stands now, or `None` if it is erased or hidden. It stops early, with fewer answers
    /// than keys, once those would fill a page.
    pub async fn visible_cases(
        &self,
        actor: &Actor,
        cases: &[CaseKey],
    ) -> Result<Vec<Option<CaseSummary>>> {
        actor.require(Role::Reader)?;
        let mut summaries = Vec::new();
        let mut bytes = 0;
        for chunk in cases.chunks(KEYS_AT_ONCE) {
            for scanned in self.read_visible(actor, chunk.to_vec()).await? {
                if bytes >= limits::PAGE_BYTES {
                    return Ok(summaries);
                }
                bytes += scanned.bytes;
                summaries.push(scanned.case.map(Case::into_summary));
            }
        }
        Ok(summaries)
    }

    /// Reads the records of those entries of the directory that the actor may see.
    pub(super) async fn read_scanned(
        &self,
        actor: &Actor,
        entries: Vec<Result<Item>>,
    ) -> Result<Vec<ScannedCase>> {
        let mut scanned = Vec::new();
        let mut visible = Vec::new();
        for entry in entries {
            let entry = entry?;
            let key = directory::case_of(&entry)?;
            if actor.may_see(&stored::decode::<CaseHead>(&entry.value)?.groups) {
                visible.push(key);
            } else {
                let bytes = entry.value.len();
                scanned.push(ScannedCase {
                    key,
                    case: None,
                    bytes,
                });
            }
        }
        scanned.extend(self.read_visible(actor, visible).await?);
        scanned.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(scanned)
    }

    async fn read_visible(&self, actor: &Actor, cases: Vec<CaseKey>) -> Result<Vec<ScannedCase>> {
        let keys: Vec<_> = cases.iter().map(keys::case).collect();
        let values = self.stores().read_each(&keys, |_, raw| Ok(raw)).await?;
        let mut scanned = Vec::new();
        for (key, raw) in cases.into_iter().zip(values) {
            let case: Option<Case> = raw.as_deref().map(stored::decode).transpose()?;
            scanned.push(ScannedCase {
                key,
                case: case.filter(|case| actor.may_see(&case.groups) && !case.is_erased()),
                bytes: raw.map_or(0, |raw| raw.len()),
            });
        }
        Ok(scanned)
    }
}

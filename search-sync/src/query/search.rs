//! Searching: the engine finds IDs, and each hit is then read from the store.

use std::time::Duration;

use casestore_core::{
    Actor, Error, ErrorKind, Result, Role, cursor, limits,
    query::{Field, Filter, Sort},
};

use super::{
    facets::commonest,
    types::{Hit, SearchRequest, SearchResults},
};
use crate::{
    Indexes,
    catalog::FIELDS_SINCE_LAYOUT_1,
    engine::{Order, Request},
};

/// A new, small repository's first index is ready well within this.
pub(super) const FIRST_BUILD: Duration = Duration::from_secs(5);

/// How often a page is topped up when its hits turn out to be gone. After that it is left short.
const ROUNDS: usize = 8;

impl Indexes {
    /// One page of the documents that match, among those that the actor may see.
    pub async fn search(&self, actor: &Actor, search: &SearchRequest) -> Result<SearchResults> {
        actor.require(Role::Reader)?;
        let request = self.compile(search)?;
        match self.search_once(actor, search, request.clone()).await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.replace_lost().await?;
                self.search_once(actor, search, request).await
            }
            results => results,
        }
    }

    /// Whether a search names a field that an index lacks until its rebuild after an upgrade is done.
    pub fn needs_upgraded_index(&self, search: &SearchRequest) -> Result<bool> {
        Ok(names_new_field(&self.compile(search)?))
    }

    fn compile(&self, search: &SearchRequest) -> Result<Request> {
        self.engine()?;
        limits::check_page(search.limit)?;
        if search.facets.len() > limits::FACETS {
            return Err(Error::invalid(format!(
                "{} facets were asked for; the limit is {}",
                search.facets.len(),
                limits::FACETS
            )));
        }
        let filter = Filter::parse_in(&search.query, &self.repository().dialect())?;
        let by_default = if filter.wanted_words().is_empty() {
            Order::Newest
        } else {
            Order::Relevance
        };
        let mut request = Request::new(
            filter,
            Sort::parse(&search.sort)?.map_or(by_default, Order::Field),
            search.limit + 1,
        );
        request.facets = search
            .facets
            .iter()
            .map(|name| Field::parse(name)?.column())
            .collect::<Result<_>>()?;
        request.after = cursor::decode(&scope(&request.order), search.cursor.as_deref())?;
        Ok(request)
    }

    async fn search_once(
        &self,
        actor: &Actor,
        search: &SearchRequest,
        mut request: Request,
    ) -> Result<SearchResults> {
        // Before the generation is chosen: a pending access change is removed as soon as the
        // generation then serving shows it, so an older one might not.
        if let Some(visible) = self.repository().access_filter(actor).await? {
            request.filter = request.filter.and(visible);
        }
        request.filter = request.filter.among_documents();
        let generation = self.until_serving(&search.index, FIRST_BUILD).await?;
        let mut warnings = Vec::new();
        if generation.is_outdated() && names_new_field(&request) {
            warnings.push(format!(
                "the index {} is from before an upgrade, and until it is rebuilt it lacks the fields of cases, groups, holds, \
                 retention and check-outs; `casestore status` shows how far that has come",
                search.index
            ));
        }
        let index = self.engine()?.open(&generation.name).await?;
        let mut found = index.search(&request).await?;
        let facets = search
            .facets
            .iter()
            .cloned()
            .zip(found.facets.iter().map(|counts| commonest(counts)))
            .collect();
        let total = found.total;
        let mut records = Vec::new();
        let mut has_more = false;
        request.facets.clear();
        for round in 1..=ROUNDS {
            has_more = found.hits.len() == request.limit;
            let addresses: Vec<_> = found
                .hits
                .iter()
                .map(|(position, case)| (case.clone(), position.id))
                .collect();
            let visible = self
                .repository()
                .visible_records(actor, &addresses, &records)
                .await?;
            let is_full_in_bytes = visible.len() < addresses.len();
            has_more |= is_full_in_bytes;
            for ((position, _), record) in found.hits.iter().zip(visible) {
                if record.is_some() && records.len() == search.limit {
                    has_more = true;
                    break;
                }
                records.extend(record);
                request.after = Some(position.clone());
            }
            if !has_more || is_full_in_bytes || records.len() == search.limit || round == ROUNDS {
                break;
            }
            request.limit = (request.limit * 2).min(limits::PAGE_ITEMS);
            found = index.search(&request).await?;
        }
        let next = match &request.after {
            Some(after) if has_more => Some(cursor::encode(&scope(&request.order), after)?),
            _ => None,
        };
        let snippets = if generation.definition.text && !request.filter.wanted_words().is_empty() {
            self.snippets(&records, request.filter).await
        } else {
            vec![None; records.len()]
        };
        let hits = records
            .into_iter()
            .zip(snippets)
            .map(|(record, snippet)| Hit {
                document: record.document,
                page: snippet.as_ref().and_then(|snippet| snippet.page),
                snippet: snippet.map(|snippet| snippet.html),
            });
        Ok(SearchResults {
            total,
            hits: hits.collect(),
            facets,
            next,
            warnings,
        })
    }
}

fn names_new_field(request: &Request) -> bool {
    let sorted_by = match &request.order {
        Order::Field(sort) => Some(&sort.column),
        Order::Relevance | Order::Newest => None,
    };
    FIELDS_SINCE_LAYOUT_1.into_iter().any(|group| {
        let mut columns = request.facets.iter().chain(sorted_by);
        request.filter.names(group) || columns.any(|column| column.is_in(group))
    })
}

fn scope(order: &Order) -> String {
    match order {
        Order::Relevance => "search by relevance".to_owned(),
        Order::Newest => "search by age".to_owned(),
        Order::Field(sort) => format!("search by {} {}", sort.column.prefix, sort.descending),
    }
}

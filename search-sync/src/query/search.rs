//! Searching: the engine finds IDs, and each hit is then read from the store.

use casestore_core::{
    Actor, Error, Record, Result, limits,
    query::{Field, Filter, Highlighter, Sort},
};

use super::{
    facets::commonest,
    paging::Pager,
    target::{Question, Target},
    types::{Hit, SearchRequest, SearchResults},
};
use crate::{
    Indexes,
    engine::{Found, Order},
};

/// How often a page is topped up when its hits turn out to be gone. After that it is left short.
const ROUNDS: usize = 8;

impl SearchRequest {
    fn question(&self) -> Result<Question<'_>> {
        limits::check_page(self.limit)?;
        if self.facets.len() > limits::FACETS {
            return Err(Error::invalid(format!(
                "{} facets were asked for; the limit is {}",
                self.facets.len(),
                limits::FACETS
            )));
        }
        if self.skip > limits::SKIPPED_HITS {
            return Err(Error::invalid(format!(
                "at most {} hits can be skipped; narrow the search, or go on from a page before",
                limits::SKIPPED_HITS
            )));
        }
        let named = |name: &String| Ok((name.clone(), Field::parse(name)?));
        Ok(Question {
            index: &self.index,
            query: &self.query,
            fields: self.facets.iter().map(named).collect::<Result<_>>()?,
            sort: Sort::parse(&self.sort)?,
        })
    }
}

impl Indexes {
    /// One page of the documents that match, among those that the actor may see.
    pub async fn search(&self, actor: &Actor, search: &SearchRequest) -> Result<SearchResults> {
        let question = search.question()?;
        let work = |target| self.search_in(target, actor, search, &question);
        self.answer(actor, &question, work).await
    }

    /// Whether a search needs what an index lacks until its rebuild after an upgrade is done.
    pub fn needs_upgraded_index(&self, actor: &Actor, search: &SearchRequest) -> Result<bool> {
        self.needs_upgrade(actor, &search.question()?)
    }

    async fn search_in(
        &self,
        target: Target,
        actor: &Actor,
        search: &SearchRequest,
        question: &Question<'_>,
    ) -> Result<SearchResults> {
        let has_words = !target.query.filter.wanted_words().is_empty();
        let order = match question.sort.clone() {
            Some(sort) => Order::Field(sort),
            None if has_words => Order::Relevance,
            None => Order::Newest,
        };
        let columns = question.fields.iter().map(|(_, field)| field.column());
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let filter = target.visible(target.query.filter.clone());
        let mut pager = Pager::resume(order.clone(), scope(&order), search.cursor.as_deref())?;
        if search.cursor.is_none() {
            skip(&target, &filter, &mut pager, search.skip).await?;
        }

        let found = pager
            .next_hits(&*target.index, &filter, &columns, search.limit + 1)
            .await?;
        let total = found.total;
        let counts = found.facets.iter().map(|counts| commonest(counts));
        let facets = search.facets.iter().cloned().zip(counts).collect();
        let (records, has_more) = self
            .fill_page(actor, &target, &filter, &mut pager, found, search.limit)
            .await?;

        let mut snippets = vec![None; records.len()];
        if has_words && !search.is_brief {
            let highlighter = Highlighter::new(&target.query.filter, target.generation.languages);
            snippets = self
                .snippets(&records, highlighter, target.generation.definition.text)
                .await;
        }
        let hits = records
            .into_iter()
            .zip(snippets)
            .map(|(record, snippet)| Hit {
                document: record.document,
                page: snippet.as_ref().and_then(|snippet| snippet.page),
                snippet: snippet.map(|snippet| snippet.html),
            });

        let mut warnings = [target.query.warnings(total > 0), target.warnings.clone()].concat();
        let mut suggestion = None;
        if !search.is_brief {
            warnings.extend(self.attribute_warnings(actor, &target, total > 0).await?);
        }
        if total == 0 && !search.is_brief {
            suggestion = self.respelled(actor, &target, &search.query).await?;
        }
        Ok(SearchResults {
            total,
            hits: hits.collect(),
            facets,
            next: has_more.then(|| pager.cursor()).transpose()?,
            warnings,
            suggestion,
        })
    }

    /// Reads the records of the hits that were `found`, and of more if some are gone. It says whether any are left.
    async fn fill_page(
        &self,
        actor: &Actor,
        target: &Target,
        filter: &Filter,
        pager: &mut Pager,
        mut found: Found,
        limit: usize,
    ) -> Result<(Vec<Record>, bool)> {
        let mut records = Vec::new();
        let mut asked_for = limit + 1;
        let mut has_more = false;
        for round in 1..=ROUNDS {
            let visible = self
                .repository()
                .visible_records(actor, &found.addresses(), &records)
                .await?;
            let is_full_in_bytes = visible.len() < found.hits.len();
            has_more = found.hits.len() == asked_for || is_full_in_bytes;
            for ((position, _), record) in found.hits.iter().zip(visible) {
                if record.is_some() && records.len() == limit {
                    has_more = true;
                    break;
                }
                records.extend(record);
                pager.pass(position);
            }
            if !has_more || is_full_in_bytes || records.len() == limit || round == ROUNDS {
                break;
            }
            asked_for = (asked_for * 2).min(limits::PAGE_ITEMS);
            found = pager
                .next_hits(&*target.index, filter, &[], asked_for)
                .await?;
        }
        Ok((records, has_more))
    }
}

async fn skip(target: &Target, filter: &Filter, pager: &mut Pager, hits: usize) -> Result<()> {
    for skipped in (0..hits).step_by(limits::PAGE_ITEMS) {
        let count = limits::PAGE_ITEMS.min(hits - skipped);
        let found = pager.next_hits(&*target.index, filter, &[], count).await?;
        found
            .hits
            .iter()
            .for_each(|(position, _)| pager.pass(position));
        if found.hits.len() < count {
            break;
        }
    }
    Ok(())
}

fn scope(order: &Order) -> String {
    match order {
        Order::Relevance => "search by relevance".to_owned(),
        Order::Newest => "search by age".to_owned(),
        Order::Field(sort) => format!("search by {} {}", sort.column.prefix, sort.descending),
    }
}

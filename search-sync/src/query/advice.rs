//! What may be wrong with a query that parses: a word's spelling, or an attribute's name.
//!
//! Both come from searches with the actor's own access, so neither can tell of a hidden document.

use std::{cmp::Reverse, collections::BTreeMap};

use casestore_core::{
    Actor, Result, Role,
    query::{Filter, Searchable},
};

use super::{probes::KnownAttributes, target::Target};
use crate::{
    Indexes,
    engine::{Found, Order, Request},
};

/// How many of a query's words, and of its attributes, are looked into.
const CHECKED: usize = 8;
/// A shorter word is one slip away from too many others.
const WORD_LETTERS: std::ops::RangeInclusive<usize> = 4..=30;
/// The commonest spelling in this many documents is the one suggested.
const SAMPLE: usize = 10;

impl Target {
    async fn newest(&self, filter: Filter, limit: usize) -> Result<Found> {
        let request = Request::new(self.visible(filter), Order::Newest, limit);
        self.index.search(&request).await
    }

    async fn finds(&self, query: &str) -> Result<bool> {
        let found = self.newest(Filter::parse_in(query, &self.dialect)?, 1);
        Ok(found.await?.total > 0)
    }
}

impl Indexes {
    /// A warning for each attribute of the query that no visible document has or, if nothing matches,
    /// that holds dates and was given something else.
    pub(crate) async fn attribute_warnings(
        &self,
        actor: &Actor,
        target: &Target,
        has_matches: bool,
    ) -> Result<Vec<String>> {
        let query = &target.query;
        if (has_matches && !query.has_optional_clauses()) || !target.warnings.is_empty() {
            return Ok(Vec::new());
        }
        let mut attributes = query.fields().to_vec();
        attributes.retain(|(_, field)| field.as_attribute().is_some());
        attributes.dedup_by(|a, b| a.1 == b.1);

        let mut warnings = Vec::new();
        for (name, field) in attributes.into_iter().take(CHECKED) {
            if !self.gives(actor, target, format!("{name}:*"), true).await? {
                warnings.push(format!(
                    "no document that you can see has an attribute {name}; check its spelling"
                ));
            } else if !has_matches
                && query.is_undated(&field)
                && !self
                    .gives(actor, target, format!("{name}:>1000-01-01"), false)
                    .await?
            {
                warnings.push(format!(
                    "{name} holds dates, and the query's value was not read as one; write it like 2024-03-25"
                ));
            }
        }
        Ok(warnings)
    }

    /// Whether a probe has hits, or has none, as `expected`.
    async fn gives(
        &self,
        actor: &Actor,
        target: &Target,
        query: String,
        expected: bool,
    ) -> Result<bool> {
        let KnownAttributes(known) = self.known_attributes();
        let groups = (actor.role != Role::Admin).then(|| actor.groups.clone());
        let probe = (target.generation.name.clone(), query, groups);
        if known.contains_key(&probe) {
            return Ok(true);
        }
        let is_as_expected = target.finds(&probe.1).await? == expected;
        if is_as_expected {
            known.insert(probe, ());
        }
        Ok(is_as_expected)
    }

    /// The query with each word that matches nothing replaced by one nearly like it, if that has hits.
    pub(super) async fn respelled(
        &self,
        actor: &Actor,
        target: &Target,
        query: &str,
    ) -> Result<Option<String>> {
        let mut respelled = query.to_owned();
        // From the end, so that the earlier words stay where they are.
        for span in target.query.words().iter().take(CHECKED).rev() {
            let word = &query[span.clone()];
            if WORD_LETTERS.contains(&word.chars().count())
                && !target.finds(&word.to_lowercase()).await?
                && let Some(likely) = self.likely_spelling(actor, target, word).await?
            {
                respelled.replace_range(span.clone(), &likely);
            }
        }
        Ok((respelled != query && target.finds(&respelled).await?).then_some(respelled))
    }

    async fn likely_spelling(
        &self,
        actor: &Actor,
        target: &Target,
        word: &str,
    ) -> Result<Option<String>> {
        let repository = self.repository();
        let spelled_like = Filter::spelled_like(word);
        let found = target.newest(spelled_like.clone(), SAMPLE).await?;
        let records = repository
            .visible_records(actor, &found.addresses(), &[])
            .await?;

        let mut counts = BTreeMap::<String, usize>::new();
        for record in records.iter().flatten() {
            let mut document = Searchable::of(&record.document, repository.case_ids());
            if target.generation.definition.text
                && let Some(text) = self.start_of_text(record).await
            {
                document = document.with_text(&text, repository.case_ids());
            }
            for word in spelled_like.words_by_pattern(&document) {
                *counts.entry(word.to_owned()).or_default() += 1;
            }
        }
        let commonest = counts.into_iter().min_by_key(|(_, count)| Reverse(*count));
        Ok(commonest.map(|(word, _)| word))
    }
}

//! A [`Filter`] as a Tantivy query.

use std::ops::Bound;

use casestore_core::{
    DocumentId,
    query::{self, Filter, ID_TERMS, LAST_CHARACTER},
};
use tantivy::{
    Result, Term,
    query::{
        BooleanQuery, BoostQuery, ConstScoreQuery, EmptyQuery, EnableScoring,
        InvertedIndexRangeQuery, Occur, PhraseQuery, Query, RegexQuery, TermQuery, Weight,
    },
    schema::{Field, IndexRecordOption},
};

use super::schema::Fields;
use crate::engine::WORDS_BOOST;

/// Only a live entry has terms or words, so a tombstone can match nothing built here.
pub(super) fn build(fields: &Fields, filter: &Filter, is_scored: bool) -> Result<Box<dyn Query>> {
    let unscored = |query| {
        if is_scored {
            Box::new(ConstScoreQuery::new(
                Box::new(WithoutStatistics(query)),
                0.0,
            ))
        } else {
            query
        }
    };
    if let Some(inner) = filter.as_unscored() {
        return build(fields, inner, false).map(unscored);
    }
    if let Some(pattern) = filter.word_pattern() {
        let either = vec![
            by_pattern(fields.words, pattern)?,
            by_pattern(fields.text, pattern)?,
        ];
        return Ok(unscored(any(either)));
    }
    let build = |filter: &Filter| build(fields, filter, is_scored);
    let live = || unscored(term(Term::from_field_bool(fields.live, true)));
    let in_words = |query: &dyn Fn(Field) -> Box<dyn Query>| {
        any(vec![
            Box::new(BoostQuery::new(query(fields.words), WORDS_BOOST)),
            query(fields.text),
        ])
    };
    Ok(match filter {
        Filter::And(filters) if filters.len() == 1 => build(&filters[0])?,
        Filter::And(filters) => {
            let clause = |filter: &Filter| match filter {
                Filter::Not(inner) => Ok((Occur::MustNot, build(inner)?)),
                _ => Ok((Occur::Must, build(filter)?)),
            };
            let mut clauses = filters.iter().map(clause).collect::<Result<Vec<_>>>()?;
            if clauses.iter().all(|(occur, _)| *occur == Occur::MustNot) {
                clauses.push((Occur::Must, live()));
            }
            Box::new(BooleanQuery::new(clauses))
        }
        Filter::Or(filters) => any(filters.iter().map(build).collect::<Result<_>>()?),
        Filter::Not(inner) => Box::new(BooleanQuery::new(vec![
            (Occur::Must, live()),
            (Occur::MustNot, build(inner)?),
        ])),
        Filter::Terms(terms) => {
            let queries = terms.iter().map(|text| exact_term(fields, text)).collect();
            unscored(any(queries))
        }
        Filter::Range { from, to } if from.starts_with(ID_TERMS) => unscored(ids(fields, from, to)),
        Filter::Range { from, to } => unscored(range(fields.terms, from, to)),
        Filter::Phrase(words) => in_words(&|field| phrase(field, words.iter(), 0)),
        Filter::Near {
            first,
            second,
            slop,
        } => in_words(&|field| phrase(field, [first, second].into_iter(), *slop)),
        Filter::WordPrefix(prefix) => {
            in_words(&|field| range(field, prefix, &format!("{prefix}{LAST_CHARACTER}")))
        }
    })
}

/// Spares a query whose score is thrown away the counting of its words' documents.
#[derive(Debug)]
struct WithoutStatistics(Box<dyn Query>);

impl Clone for WithoutStatistics {
    fn clone(&self) -> Self {
        Self(self.0.box_clone())
    }
}

impl Query for WithoutStatistics {
    fn weight(&self, scoring: EnableScoring<'_>) -> Result<Box<dyn Weight>> {
        self.0
            .weight(EnableScoring::disabled_from_schema(scoring.schema()))
    }
}

fn by_pattern(field: Field, pattern: &str) -> Result<Box<dyn Query>> {
    let regex = pattern.replace('?', ".").replace('*', ".*");
    Ok(Box::new(RegexQuery::from_pattern(&regex, field)?))
}

/// The term for an ID is not indexed, so the field of IDs answers for it.
fn exact_term(fields: &Fields, text: &str) -> Box<dyn Query> {
    const UUID_LENGTH: usize = 36;
    if !text.starts_with(ID_TERMS) {
        return term(Term::from_field_text(fields.terms, text));
    }
    let id = text
        .get(text.len().saturating_sub(UUID_LENGTH)..)
        .and_then(|id| id.parse::<DocumentId>().ok());
    match id {
        Some(id) if query::id_term(id) == text => only_live(
            fields,
            term(Term::from_field_bytes(fields.id, id.as_bytes())),
        ),
        _ => Box::new(EmptyQuery),
    }
}

/// The live entries whose terms for their IDs would lie in this range.
fn ids(fields: &Fields, from: &str, to: &str) -> Box<dyn Query> {
    let id = |bits: u128| Term::from_field_bytes(fields.id, &bits.to_be_bytes());
    let Some(first) = first_id_from(from) else {
        return Box::new(EmptyQuery);
    };
    let end = first_id_from(to).map_or(Bound::Unbounded, |end| Bound::Excluded(id(end)));
    only_live(
        fields,
        Box::new(InvertedIndexRangeQuery::new(
            Bound::Included(id(first)),
            end,
        )),
    )
}

fn only_live(fields: &Fields, query: Box<dyn Query>) -> Box<dyn Query> {
    Box::new(BooleanQuery::intersection(vec![
        query,
        term(Term::from_field_bool(fields.live, true)),
    ]))
}

/// The lowest ID whose term is not below `bound`, found a bit at a time.
fn first_id_from(bound: &str) -> Option<u128> {
    let is_below = |bits: u128| query::id_term(DocumentId::from_u128(bits)).as_str() < bound;
    if !is_below(0) {
        return Some(0);
    }
    let mut last_below = 0_u128;
    for bit in (0..128_u32).rev() {
        let candidate = last_below | (1_u128 << bit);
        if is_below(candidate) {
            last_below = candidate;
        }
    }
    last_below.checked_add(1)
}

fn term(term: Term) -> Box<dyn Query> {
    Box::new(TermQuery::new(term, IndexRecordOption::Basic))
}

fn any(mut queries: Vec<Box<dyn Query>>) -> Box<dyn Query> {
    if queries.len() > 1 {
        Box::new(BooleanQuery::union(queries))
    } else {
        queries.pop().unwrap_or(Box::new(EmptyQuery))
    }
}

fn range(field: Field, from: &str, to: &str) -> Box<dyn Query> {
    Box::new(InvertedIndexRangeQuery::new(
        Bound::Included(Term::from_field_text(field, from)),
        Bound::Excluded(Term::from_field_text(field, to)),
    ))
}

fn phrase<'a>(field: Field, words: impl Iterator<Item = &'a String>, slop: u32) -> Box<dyn Query> {
    let terms: Vec<Term> = words
        .map(|word| Term::from_field_text(field, word))
        .collect();
    match &terms[..] {
        [] => Box::new(EmptyQuery),
        [only] => Box::new(TermQuery::new(only.clone(), IndexRecordOption::WithFreqs)),
        _ => {
            let mut query = PhraseQuery::new(terms);
            query.set_slop(slop);
            Box::new(query)
        }
    }
}

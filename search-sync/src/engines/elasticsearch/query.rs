//! A [`Filter`] in the query DSL. Users' text only ever stands as a JSON value.

use casestore_core::query::Filter;
use serde_json::{Value, json};

use crate::engine::WORDS_BOOST;

/// Only a live entry has terms or words, so a tombstone can match nothing built here.
pub(super) fn build(filter: &Filter) -> Value {
    let live = json!({"term": {"live": true}});
    let unscored = |query: Value| json!({"constant_score": {"filter": query, "boost": 0}});
    let in_words = |kind: &str, mut terms: Value| {
        let in_text = json!({kind: {"text": terms}});
        terms["boost"] = WORDS_BOOST.into();
        json!({"bool": {"should": [{kind: {"words": terms}}, in_text]}})
    };
    if let Some(inner) = filter.as_unscored() {
        return unscored(build(inner));
    }
    if let Some(pattern) = filter.word_pattern() {
        return unscored(in_words("wildcard", json!({"value": pattern})));
    }
    match filter {
        Filter::And(filters) => {
            let mut wanted = Vec::new();
            let mut unwanted = Vec::new();
            for filter in filters {
                match filter {
                    Filter::Not(inner) => unwanted.push(build(inner)),
                    _ => wanted.push(build(filter)),
                }
            }
            // Exclusions alone would match tombstones too.
            let only_live = if wanted.is_empty() {
                vec![live]
            } else {
                vec![]
            };
            json!({"bool": {"filter": only_live, "must": wanted, "must_not": unwanted}})
        }
        Filter::Or(filters) if filters.is_empty() => json!({"match_none": {}}),
        Filter::Or(filters) => {
            json!({"bool": {"should": filters.iter().map(build).collect::<Vec<_>>()}})
        }
        Filter::Not(inner) => json!({"bool": {"filter": live, "must_not": build(inner)}}),
        Filter::Terms(terms) => unscored(json!({"terms": {"terms": terms}})),
        Filter::Range { from, to } => {
            unscored(json!({"range": {"terms": {"gte": from, "lt": to}}}))
        }
        Filter::Phrase(words) => in_words("match_phrase", json!({"query": words.join(" ")})),
        Filter::Near {
            first,
            second,
            slop,
        } => in_words(
            "match_phrase",
            json!({"query": format!("{first} {second}"), "slop": slop}),
        ),
        Filter::WordPrefix(prefix) => in_words("prefix", json!({"value": prefix})),
    }
}

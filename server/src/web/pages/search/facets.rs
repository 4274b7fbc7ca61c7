//! The facets beside search results: which fields are counted, and how their values are shown.

use std::{cmp::Reverse, collections::BTreeMap};

use casestore_core::Scalar;
use casestore_search::SearchResults;

use super::params::{FacetFilter, SearchParams};
use crate::web::{
    pages::query_syntax::{attribute_field, attribute_name},
    render::{link::Link, show},
};

const ATTRIBUTE_FACETS: usize = 4;
const CASE_STATUS: &str = "@case.status";
const VALUES_SHOWN: usize = 8;
const MAX_VALUE_BYTES: usize = 60;

pub(super) struct Facet {
    pub title: String,
    pub choices: Vec<Choice>,
}

pub(super) struct Choice {
    pub label: String,
    pub count: u64,
    pub is_chosen: bool,
    pub link: Link,
}

/// The fields to count, in the order in which they are shown.
pub(super) fn choose_fields(results: &SearchResults, params: &SearchParams) -> Vec<String> {
    let mut fields = vec!["case".to_owned()];
    fields.extend(likely_attributes(results, params));
    fields.push("media_type".to_owned());
    let is_about_status = |filter: &FacetFilter| filter.field == CASE_STATUS;
    if params.q.contains("@case.") || params.filters.iter().any(is_about_status) {
        fields.push(CASE_STATUS.to_owned());
    }
    if params.q.contains("@text:") {
        fields.push("@text".to_owned());
    }
    fields
}

/// Attributes have no schema, so the hits say which are worth counting: those with short text.
fn likely_attributes(results: &SearchResults, params: &SearchParams) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for hit in &results.hits {
        for (name, value) in &hit.document.attributes {
            if value.scalars().iter().all(is_short_text) {
                let field = attribute_field(&name.to_lowercase());
                *counts.entry(field).or_default() += 1;
            }
        }
    }

    // Those with a filter come first, so that it can be removed again. Then the commonest.
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(field, count)| {
        let has_filter = params.filters.iter().any(|filter| filter.field == *field);
        Reverse((has_filter, *count))
    });
    ranked.truncate(ATTRIBUTE_FACETS);
    ranked.into_iter().map(|(field, _)| field).collect()
}

fn is_short_text(scalar: &Scalar) -> bool {
    let text = scalar.as_str();
    text.len() <= MAX_VALUE_BYTES && text.starts_with(char::is_alphabetic)
}

/// A facet for each of `fields` that has values in `counted`.
pub(super) fn build(
    fields: &[String],
    counted: &SearchResults,
    params: &SearchParams,
) -> Vec<Facet> {
    let mut facets = Vec::new();
    for field in fields {
        let Some(values) = counted.facets.get(field) else {
            continue;
        };

        let mut choices = Vec::new();
        for found in values.iter().take(VALUES_SHOWN) {
            let value = found.value.as_str();
            choices.push(Choice {
                label: value_label(field, value),
                count: found.count,
                is_chosen: params.has_filter(field, value),
                link: params.link_toggling(field, value),
            });
        }
        if !choices.is_empty() {
            let title = field_title(field);
            facets.push(Facet { title, choices });
        }
    }
    facets
}

fn field_title(field: &str) -> String {
    match field {
        "media_type" => return "File type".to_owned(),
        CASE_STATUS => return "Status of the case".to_owned(),
        _ => {}
    }
    let name = attribute_name(field).unwrap_or(field.trim_start_matches('@'));
    show::heading(name)
}

fn value_label(field: &str, value: &str) -> String {
    match field {
        "media_type" => media_type_label(value),
        "@text" | CASE_STATUS => show::heading(value),
        _ => value.to_owned(),
    }
}

/// The file extension, unless the type has so many that the first would mislead.
fn media_type_label(media_type: &str) -> String {
    match mime_guess::get_mime_extensions_str(media_type) {
        Some([extension] | [extension, _]) => extension.to_uppercase(),
        _ => show::kind(media_type).to_owned(),
    }
}

//! The facets beside search results: which fields are counted, and how their values are shown.

use casestore_core::{Actor, Result, limits};
use casestore_search::{FacetValue, SearchRequest};

use super::params::SearchParams;
use crate::{
    state::App,
    web::{
        pages::sampled_fields::{SampledFields, field_title},
        render::{link::Link, show},
    },
};

const ATTRIBUTE_FACETS: usize = 4;
const CASE_STATUS: &str = "@case.status";
const VALUES_SHOWN: usize = 8;

pub(super) struct Facet {
    pub title: String,
    pub choices: Vec<Choice>,
    /// Those behind "more".
    pub more: Vec<Choice>,
}

impl Facet {
    pub fn is_more_open(&self) -> bool {
        self.more.iter().any(|choice| choice.is_chosen)
    }
}

pub(super) struct Choice {
    pub label: String,
    pub count: u64,
    pub is_chosen: bool,
    pub link: Link,
}

/// The fields to count, in the order in which they are shown.
fn choose_fields(sampled: &SampledFields, params: &SearchParams) -> Vec<String> {
    let mut fields = vec!["case".to_owned()];
    fields.extend(sampled.categories.iter().take(ATTRIBUTE_FACETS).cloned());
    fields.push("@kind".to_owned());
    for (sign, field) in [("@case.", CASE_STATUS), ("@text:", "@text")] {
        if params.q.contains(sign) {
            fields.push(field.to_owned());
        }
    }
    for field in params.filtered_fields() {
        if fields.len() < limits::FACETS && !fields.iter().any(|known| known == field) {
            fields.push(field.to_owned());
        }
    }
    fields
}

/// A facet with a chosen value is counted without that choice, so that its other values stay, and can be added.
pub(super) async fn count(
    app: &App,
    actor: &Actor,
    sampled: &SampledFields,
    params: &SearchParams,
) -> Result<Vec<Facet>> {
    let counts = async |params: &SearchParams, fields: Vec<String>| -> Result<_> {
        let mut request = SearchRequest::new(params.query());
        request.limit = 1;
        request.is_brief = true;
        request.facets = fields;
        Ok(app.indexes().search(actor, &request).await?.facets)
    };
    let fields = choose_fields(sampled, params);
    let is_filtered = |field: &String| params.filtered_fields().contains(&field.as_str());
    let (filtered, others): (Vec<_>, _) = fields.iter().cloned().partition(is_filtered);

    let mut counted = counts(params, others).await?;
    for field in filtered {
        let without =
            params.changed(|params| params.filters.retain(|filter| filter.field != field));
        counted.extend(counts(&without, vec![field]).await?);
    }
    let facet = |field: &String| facet(field, counted.get(field)?, params);
    Ok(fields.iter().filter_map(facet).collect())
}

fn facet(field: &str, values: &[FacetValue], params: &SearchParams) -> Option<Facet> {
    let mut all = values.iter().map(|found| {
        let value = found.value.as_str();
        Choice {
            label: value_label(field, value),
            count: found.count,
            is_chosen: params.has_filter(field, value),
            link: params.link_toggling(field, value),
        }
    });
    (!values.is_empty()).then(|| Facet {
        title: field_title(field),
        choices: all.by_ref().take(VALUES_SHOWN).collect(),
        more: all.collect(),
    })
}

pub(super) fn value_label(field: &str, value: &str) -> String {
    match field {
        "@text" | CASE_STATUS => show::heading(value),
        _ => value.to_owned(),
    }
}

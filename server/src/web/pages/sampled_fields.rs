//! Which attributes are worth offering. They have no schema, so some of a query's hits say.

use std::{cmp::Reverse, collections::BTreeMap};

use casestore_core::{Actor, Result, Scalar, query::Moment};
use casestore_search::SearchRequest;

use super::query_syntax::{attribute_field, attribute_name};
use crate::{state::App, web::render::show};

const SAMPLE: usize = 50;
const MAX_VALUE_BYTES: usize = 60;
const MOST_OFFERED: usize = 30;

/// Attributes as a query names them, the commonest first.
pub(super) struct SampledFields {
    /// Those with short text, which can be counted or grouped by.
    pub categories: Vec<String>,
    pub dates: Vec<String>,
    pub numbers: Vec<String>,
}

impl SampledFields {
    /// It goes by the query alone, so that no choice of order, page or filter changes what is offered.
    pub async fn of(app: &App, actor: &Actor, query: &str, index: &str) -> Result<Self> {
        let mut request = SearchRequest::new(query);
        index.clone_into(&mut request.index);
        request.limit = SAMPLE;
        request.is_brief = true;
        let hits = app.indexes().search(actor, &request).await?.hits;

        let commonest = |is_wanted: fn(&Scalar) -> bool| {
            let mut counts = BTreeMap::<String, usize>::new();
            for (name, value) in hits.iter().flat_map(|hit| &hit.document.attributes) {
                if value.scalars().first().is_some_and(is_wanted) {
                    *counts
                        .entry(attribute_field(&name.to_lowercase()))
                        .or_default() += 1;
                }
            }
            let mut ranked = Vec::from_iter(counts);
            ranked.sort_by_key(|(_, count)| Reverse(*count));
            ranked
                .into_iter()
                .take(MOST_OFFERED)
                .map(|(field, _)| field)
                .collect()
        };
        Ok(Self {
            categories: commonest(is_short_text),
            dates: commonest(|value| Moment::parse(value.as_str()).is_some()),
            numbers: commonest(Scalar::is_number),
        })
    }
}

fn is_short_text(scalar: &Scalar) -> bool {
    let text = scalar.as_str();
    text.len() <= MAX_VALUE_BYTES && text.starts_with(char::is_alphabetic)
}

/// One entry of a list of fields to choose from.
pub(super) struct FieldChoice {
    pub field: String,
    pub title: String,
    pub is_chosen: bool,
}

/// These fields, and the chosen one even if it is not among them.
pub(super) fn choices(fields: impl IntoIterator<Item = String>, chosen: &str) -> Vec<FieldChoice> {
    let mut fields = Vec::from_iter(fields);
    let is_chosen = |field: &str| field == chosen || attribute_name(field) == Some(chosen);
    if !chosen.is_empty() && !fields.iter().any(|field| is_chosen(field)) {
        fields.push(chosen.to_owned());
    }
    let choice = |field: String| FieldChoice {
        title: field_title(&field),
        is_chosen: is_chosen(&field),
        field,
    };
    fields.into_iter().map(choice).collect()
}

/// A field as a page names it. It may end in a report's period.
pub(super) fn field_title(field: &str) -> String {
    if let Some((field, period)) = field.rsplit_once(':').filter(|_| !field.ends_with('"')) {
        return format!("{}, by {period}", field_title(field));
    }
    match field {
        "@kind" => "File type".to_owned(),
        "created_at" => "Created".to_owned(),
        "modified_at" => "Changed".to_owned(),
        "@date" => "Email sent".to_owned(),
        _ => match field.strip_prefix("@case.") {
            Some(name) => format!("{} of the case", field_title(name)),
            None => show::heading(attribute_name(field).unwrap_or(field.trim_start_matches('@'))),
        },
    }
}

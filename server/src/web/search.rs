//! Search results, with facets that narrow them.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use casestore_core::{CaseSummary, Result};
use casestore_search::{FacetValue, SearchRequest, SearchResults};

use super::{
    home::cases_like,
    link::{Link, attribute_field, quoted},
    page::{self, Frame},
    show::{self, Linked, ShowCount, ShowKind, ShowTime},
};
use crate::{
    App,
    extract::{Caller, InQuery},
    problem::Answer,
};

const WITHOUT_TEXT: &str =
    "@text:(pending OR empty OR encrypted OR needs_ocr OR unsupported OR failed)";
const SORTS: [(&str, &str); 5] = [
    ("", "Best match"),
    ("-created_at", "Newest"),
    ("created_at", "Oldest"),
    ("name", "Name"),
    ("-size", "Largest"),
];
const ATTRIBUTE_FACETS: usize = 4;
const VALUES_SHOWN: usize = 8;

#[derive(Clone, Default)]
struct Asked {
    q: String,
    /// Fields and their values, chosen from facets.
    narrowed: Vec<(String, String)>,
    sort: String,
    cursor: Option<String>,
}

impl Asked {
    fn of(pairs: Vec<(String, String)>) -> Self {
        let mut asked = Self::default();
        for (name, value) in pairs {
            match name.as_str() {
                "q" => asked.q = value,
                "sort" => asked.sort = value,
                "cursor" => asked.cursor = Some(value),
                "only" => asked.narrowed.extend(
                    value
                        .split_once('\n')
                        .map(|(field, value)| (field.to_owned(), value.to_owned())),
                ),
                _ => {}
            }
        }
        asked
    }

    fn query(&self) -> String {
        let clause = |(field, value): &(String, String)| match attribute_name(field) {
            Some(name) => format!("attr.{}:{} ", quoted(name), quoted(value)),
            None => format!("{field}:{} ", quoted(value)),
        };
        self.narrowed.iter().map(clause).collect::<String>() + &self.q
    }

    fn link(&self) -> Link {
        let link = Link::to("/search")
            .with("q", &self.q)
            .with("sort", &self.sort);
        self.narrowed.iter().fold(link, |link, (field, value)| {
            link.with("only", format!("{field}\n{value}"))
        })
    }

    fn sorted(&self, sort: &str) -> Link {
        Self {
            sort: sort.to_owned(),
            ..self.clone()
        }
        .link()
    }

    fn choice(&self, field: &str, found: &FacetValue) -> Choice {
        let pair = (field.to_owned(), found.value.as_str().to_owned());
        let mut toggled = self.clone();
        toggled.narrowed.retain(|other| {
            !(other.0 == pair.0 && other.1.to_lowercase() == pair.1.to_lowercase())
        });
        let is_chosen = toggled.narrowed.len() < self.narrowed.len();
        let label = match field {
            "media_type" => mime_guess::get_mime_extensions_str(&pair.1)
                .filter(|endings| endings.len() < 3)
                .and_then(|endings| endings.first())
                .map_or_else(
                    || show::kind(&pair.1).to_owned(),
                    |ending| ending.to_uppercase(),
                ),
            "@text" => show::heading(&pair.1),
            _ => pair.1.clone(),
        };
        toggled.narrowed.extend((!is_chosen).then_some(pair));
        Choice {
            label,
            count: found.count,
            is_chosen,
            link: toggled.link(),
        }
    }
}

fn attribute_name(field: &str) -> Option<&str> {
    field.strip_prefix("attr.\"")?.strip_suffix('"')
}

struct Choice {
    label: String,
    count: u64,
    is_chosen: bool,
    link: Link,
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    frame: Frame,
    asked: Asked,
    results: SearchResults,
    facets: Vec<(String, Vec<Choice>)>,
    cases: Vec<CaseSummary>,
    without_text: u64,
}

/// Attributes have no schema, so the hits say which are worth counting: those that hold short words.
fn likely_facets(results: &SearchResults, asked: &Asked) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for (name, value) in results.hits.iter().flat_map(|hit| &hit.document.attributes) {
        if value.scalars().iter().all(|scalar| {
            scalar.as_str().len() <= 60 && scalar.as_str().starts_with(char::is_alphabetic)
        }) {
            *counts
                .entry(attribute_field(&name.to_lowercase()))
                .or_default() += 1;
        }
    }
    let mut fields: Vec<_> = counts.into_iter().collect();
    fields.sort_by_key(|(field, count)| {
        (
            asked.narrowed.iter().all(|(chosen, _)| chosen != field),
            usize::MAX - count,
        )
    });
    fields
        .into_iter()
        .take(ATTRIBUTE_FACETS)
        .map(|(field, _)| field)
        .collect()
}

pub(super) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let asked = Asked::of(pairs);
    let mut request = SearchRequest::new(asked.query());
    (request.sort, request.cursor) = (asked.sort.clone(), asked.cursor.clone());
    let results = app.indexes().search(&caller.actor, &request).await?;
    let count = async |query: String, facets: Vec<String>| -> Result<SearchResults> {
        let mut request = SearchRequest::new(query);
        (request.limit, request.facets) = (1, facets);
        app.indexes().search(&caller.actor, &request).await
    };
    let mut fields = [
        vec!["case".to_owned()],
        likely_facets(&results, &asked),
        vec!["media_type".to_owned()],
    ]
    .concat();
    fields.extend(asked.q.contains("@text:").then(|| "@text".to_owned()));
    let counted = count(asked.query(), fields.clone()).await?.facets;
    let facet = |field: &String| {
        let title = match field.as_str() {
            "media_type" => "File type".to_owned(),
            field => show::heading(attribute_name(field).unwrap_or(field.trim_start_matches('@'))),
        };
        let choices: Vec<_> = counted
            .get(field)?
            .iter()
            .take(VALUES_SHOWN)
            .map(|found| asked.choice(field, found))
            .collect();
        (!choices.is_empty()).then_some((title, choices))
    };
    let facets = fields.iter().filter_map(facet).collect();
    let without_text = count(WITHOUT_TEXT.to_owned(), Vec::new()).await?.total;
    frame.query.clone_from(&asked.q);
    page::render(&SearchPage {
        cases: cases_like(&caller, &asked.q).await?,
        frame,
        asked,
        results,
        facets,
        without_text,
    })
}

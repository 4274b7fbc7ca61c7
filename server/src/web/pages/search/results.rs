//! Search results, with facets and controls that narrow them.

use askama::Template;
use axum::extract::State;
use casestore_core::{Actor, CaseId, CaseStatus, CaseSummary, ErrorKind, Result, limits};
use casestore_search::{DEFAULT_INDEX, Hit, SearchRequest, SearchResults};

use super::{
    chosen::{self, Chosen},
    facets::{self, Facet},
    params::SearchParams,
};
use crate::{
    http::{
        extract::{Caller, InQuery},
        problem::Answer,
    },
    state::App,
    web::{
        pages::{
            home::cases_like,
            sampled_fields::{FieldChoice, SampledFields, choices},
        },
        render::{
            frame::Frame,
            link::{Link, Linked},
            response::{redirect, render},
            show::{self, ShowCount, ShowKind, ShowTime},
        },
    },
};

const PAGE_SIZE: usize = 20;
const WITHOUT_TEXT: &str =
    "@text:(pending OR empty OR encrypted OR needs_ocr OR unsupported OR failed)";
const SORTS: [(&str, &str); 5] = [
    ("", "Best match"),
    ("-created_at", "Newest"),
    ("created_at", "Oldest"),
    ("name", "Name"),
    ("-size", "Largest"),
];
const DATE_FIELDS: [&str; 3] = ["created_at", "modified_at", "@date"];
const RANGE_INPUTS: &[&str] = &["date", "from", "to", "number", "least", "most"];

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    frame: Frame,
    params: SearchParams,
    results: SearchResults,
    chosen: Vec<Chosen>,
    facets: Vec<Facet>,
    date_fields: Vec<FieldChoice>,
    number_fields: Vec<FieldChoice>,
    time_zone: String,
    /// The first few cases that match what was typed.
    cases: Vec<CaseSummary>,
    /// How many documents have no searchable text.
    without_text: u64,
}

impl SearchPage {
    /// Opens at its page, with the words marked.
    fn hit_link(&self, hit: &Hit) -> Link {
        hit.document
            .link()
            .with("find", &self.params.q)
            .with_some("page", hit.page)
    }

    /// Such as `21–40 of 230`.
    fn position(&self) -> String {
        let first = self.params.start as u64 + 1;
        let last = self.params.start as u64 + self.results.hits.len() as u64;
        let total = self.results.total.max(last);
        format!(
            "{}–{} of {}",
            first.grouped(),
            last.grouped(),
            total.grouped()
        )
    }

    /// A cursor leads only onward, so the way back counts from the first hit.
    fn previous(&self) -> Option<Link> {
        match self.params.start.saturating_sub(PAGE_SIZE) {
            _ if self.params.start == 0 && self.params.cursor.is_none() => None,
            0 => Some(self.params.link()),
            start => {
                (start <= limits::SKIPPED_HITS).then(|| self.params.link().with("start", start))
            }
        }
    }

    fn next(&self) -> Option<Link> {
        let start = self.params.start + self.results.hits.len();
        let link = self.params.link().with("start", start);
        Some(link.with("cursor", self.results.next.as_ref()?))
    }

    /// What was typed with another spelling, and the same search with that.
    fn suggestion(&self) -> Option<(&str, Link)> {
        let query = self.params.query();
        let filters = query.strip_suffix(&self.params.q)?;
        let typed = self.results.suggestion.as_ref()?.strip_prefix(filters)?;
        Some((
            typed,
            self.params
                .changed(|params| typed.clone_into(&mut params.q))
                .link(),
        ))
    }

    /// Whether what was typed could be the ID of a case that is yet to be started.
    fn may_be_case_id(&self) -> bool {
        let typed = self.params.q.trim();
        let has_syntax = typed.contains([':', '"', '*', '<', '>', '=', '~'])
            || typed.starts_with('(')
            || typed
                .split_whitespace()
                .any(|word| word.starts_with('-') || ["OR", "AND", "NOT"].contains(&word));
        !has_syntax && self.cases.is_empty() && typed.parse::<CaseId>().is_ok()
    }

    /// The same matches, on another page that takes a query.
    fn link_to(&self, path: &'static str) -> Link {
        Link::to(path)
            .with("q", self.params.query())
            .with("tz", &self.params.tz)
    }
}

pub(crate) async fn show(
    State(app): State<App>,
    caller: Caller,
    mut frame: Frame,
    InQuery(pairs): InQuery<Vec<(String, String)>>,
) -> Answer {
    let actor = &caller.actor;
    let mut params = SearchParams::from_pairs(pairs);
    params.start = params.start.min(u32::MAX as usize);
    let mut request = SearchRequest::new(params.query());
    request.limit = PAGE_SIZE;
    request.sort = params.order();
    request.cursor = params.cursor.clone();
    if params.cursor.is_none() {
        request.skip = params.start;
    }
    let mut cases = Vec::new();
    if params.cursor.is_none() && params.start == 0 {
        cases = cases_like(&app, &caller, &params.q, params.q.clone()).await?;
    }
    let results = match app.indexes().search(actor, &request).await {
        // Cases are found even while the engine is down.
        Err(error) if error.kind() == ErrorKind::Unavailable && !cases.is_empty() => {
            return Ok(redirect(&Link::to("/case-search").with("q", &params.q)));
        }
        results => results?,
    };

    if results.hits.is_empty() && results.next.is_none() && params.start > 0 {
        return Ok(redirect(&params.link()));
    }

    let sampled = SampledFields::of(&app, actor, &params.q, DEFAULT_INDEX).await?;
    let facets = facets::count(&app, actor, &sampled, &params).await?;
    let dates = DATE_FIELDS
        .map(str::to_owned)
        .into_iter()
        .chain(sampled.dates);
    frame.query.clone_from(&params.q);
    frame.kept = params.hidden_beside(&["q"]);
    render(&SearchPage {
        frame,
        results,
        chosen: chosen::list(&params),
        facets,
        date_fields: choices(dates, &params.dates.field),
        number_fields: choices(sampled.numbers, &params.amounts.field),
        time_zone: show::time_zone(actor),
        cases,
        without_text: count_without_text(&app, actor).await?,
        params,
    })
}

async fn count_without_text(app: &App, actor: &Actor) -> Result<u64> {
    let mut request = SearchRequest::new(WITHOUT_TEXT);
    request.limit = 1;
    request.is_brief = true;
    Ok(app.indexes().search(actor, &request).await?.total)
}

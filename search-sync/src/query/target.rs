//! The generation that answers a search or a report, and the query as that generation can answer it.

use std::{sync::Arc, time::Duration};

use casestore_core::{
    Actor, ErrorKind, Result, Role,
    query::{Column, Dialect, Field, Filter, Query, Sort},
};
use jiff::tz::TimeZone;

use crate::{
    Generation, Indexes,
    catalog::{FIELDS_SINCE_LAYOUT_1, LAYOUT},
    engine::SearchIndex,
};

/// A new, small repository's first index is ready well within this.
pub(super) const FIRST_BUILD: Duration = Duration::from_secs(5);

/// What a search or a report asks of an index.
pub(crate) struct Question<'a> {
    pub index: &'a str,
    pub query: &'a str,
    /// The fields that it counts, groups or adds up, each with its name as it was given.
    pub fields: Vec<(String, Field)>,
    pub sort: Option<Sort>,
}

pub(crate) struct Target {
    pub generation: Generation,
    pub index: Arc<dyn SearchIndex>,
    pub dialect: Dialect,
    pub query: Query,
    /// What the generation lacks for the question.
    pub warnings: Vec<String>,
    /// What the actor may see. `None` is everything.
    visible: Option<Filter>,
}

impl Target {
    /// Narrows a filter to the documents that the actor may see.
    pub fn visible(&self, filter: Filter) -> Filter {
        match &self.visible {
            Some(visible) => filter.and(visible.clone()).among_documents(),
            None => filter.among_documents(),
        }
    }
}

impl Question<'_> {
    fn columns(&self) -> impl Iterator<Item = Column> {
        let counted = self
            .fields
            .iter()
            .filter_map(|(_, field)| field.column().ok());
        counted.chain(self.sort.iter().map(|sort| sort.column.clone()))
    }

    fn needs_layout_1(&self, filter: &Filter) -> bool {
        FIELDS_SINCE_LAYOUT_1
            .into_iter()
            .any(|group| filter.names(group) || self.columns().any(|column| column.is_in(group)))
    }

    fn needs_layout_2(&self, filter: &Filter) -> bool {
        filter.needs_derived_terms()
            || self
                .fields
                .iter()
                .any(|(_, field)| Field::parse("@kind").is_ok_and(|kind| kind == *field))
            || self.sort.as_ref().is_some_and(Sort::is_natural)
    }
}

impl Indexes {
    /// Whether a question needs what an index lacks until its rebuild after an upgrade is done.
    pub(crate) fn needs_upgrade(&self, actor: &Actor, question: &Question<'_>) -> Result<bool> {
        let filter = Filter::parse_in(question.query, &self.repository().dialect(actor))?;
        Ok(question.needs_layout_1(&filter) || question.needs_layout_2(&filter))
    }

    /// Runs `work` on the generation in service, and once more if that turns out to be damaged.
    pub(crate) async fn answer<T, F: Future<Output = Result<T>>>(
        &self,
        actor: &Actor,
        question: &Question<'_>,
        work: impl Fn(Target) -> F,
    ) -> Result<T> {
        actor.require(Role::Reader)?;
        self.engine()?;
        let attempt = || async { work(self.target(actor, question).await?).await };
        match attempt().await {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.replace_lost().await?;
                attempt().await
            }
            answer => answer,
        }
    }

    async fn target(&self, actor: &Actor, question: &Question<'_>) -> Result<Target> {
        let mut dialect = self.repository().dialect(actor);
        let mut query = Query::parse(question.query, &dialect)?;
        // Before the generation is chosen: a pending access change is removed as soon as the
        // generation then serving shows it, so an older one might not.
        let visible = self.repository().access_filter(actor).await?;
        let generation = self.until_serving(question.index, FIRST_BUILD).await?;

        let mut warnings = missing_attributes(&generation, question, &query);
        if self.is_outdated(&generation) {
            let lacking = match generation.layout {
                0 if question.needs_layout_1(&query.filter) => {
                    Some("lacks the fields of cases, groups, holds, retention and check-outs")
                }
                ..LAYOUT if question.needs_layout_2(&query.filter) => {
                    dialect = dialect.in_time_zone(TimeZone::UTC);
                    Some(
                        "finds words and numbers only as they are written, takes days in UTC, and lacks @kind and the natural order of names",
                    )
                }
                LAYOUT.. if query.languages.is_some() => {
                    Some("stems words in the languages that were configured before")
                }
                _ => None,
            };
            warnings.extend(lacking.map(|lacking| format!(
                "the index {} is from before an upgrade, and until it is rebuilt it {lacking}; `casestore status` shows how far that has come",
                question.index
            )));
            dialect = dialect.in_languages(generation.languages);
            query = Query::parse(question.query, &dialect)?;
        }
        Ok(Target {
            index: self.engine()?.open(&generation.name).await?,
            generation,
            dialect,
            query,
            warnings,
            visible,
        })
    }
}

/// Names the attributes that an index was told to leave out.
fn missing_attributes(
    generation: &Generation,
    question: &Question<'_>,
    query: &Query,
) -> Vec<String> {
    let Some(indexed) = generation.attributes() else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    for (name, field) in query.fields().iter().chain(&question.fields) {
        let warning = format!(
            "the index {} leaves out the attribute {name}; use another index",
            question.index
        );
        if field
            .as_attribute()
            .is_some_and(|it| !indexed.contains(&it))
            && !warnings.contains(&warning)
        {
            warnings.push(warning);
        }
    }
    warnings
}

//! The search page's query parameters.

use crate::web::{
    pages::query_syntax::{in_query, natural, quoted},
    render::link::Link,
};

/// A facet's value that the user chose. In a URL it is `only=FIELD%0AVALUE`.
#[derive(Clone)]
pub(super) struct FacetFilter {
    pub field: String,
    pub value: String,
}

impl FacetFilter {
    fn is(&self, field: &str, value: &str) -> bool {
        self.field == field && self.value.to_lowercase() == value.to_lowercase()
    }
}

/// The dates or the amounts that a field must lie between. Either end may be empty.
#[derive(Clone, Default)]
pub(super) struct Bounds {
    pub field: String,
    pub low: String,
    pub high: String,
}

impl Bounds {
    pub fn is_set(&self) -> bool {
        let is_open = self.low.is_empty() && self.high.is_empty();
        !self.field.is_empty() && !is_open
    }

    fn clause(&self) -> Option<String> {
        // Quotes would have a value that is no number compared as text, with no warning.
        let is_syntax = |c: char| "\"“”„«»()".contains(c);
        let [low, high] = [&self.low, &self.high]
            .map(|end| end.replace(char::is_whitespace, "").replace(is_syntax, "_"));
        self.is_set()
            .then(|| format!("{}:{low}..{high}", in_query(&self.field)))
    }
}

#[derive(Clone, Default)]
pub(super) struct SearchParams {
    /// The query, as it was typed.
    pub q: String,
    pub filters: Vec<FacetFilter>,
    pub dates: Bounds,
    pub amounts: Bounds,
    pub sort: String,
    /// A time zone that the address names, in place of the browser's.
    pub tz: String,
    /// How many hits come before this page.
    pub start: usize,
    pub cursor: Option<String>,
}

impl SearchParams {
    /// Takes pairs, since `only` can be repeated.
    pub fn from_pairs(pairs: Vec<(String, String)>) -> Self {
        let mut params = Self::default();
        for (name, value) in pairs {
            let trimmed = value.trim().to_owned();
            match name.as_str() {
                "q" => params.q = value,
                "sort" => params.sort = value,
                "tz" => params.tz = value,
                "start" => params.start = value.parse().unwrap_or(0),
                "cursor" => params.cursor = Some(value),
                "date" => params.dates.field = value,
                "from" => params.dates.low = trimmed,
                "to" => params.dates.high = trimmed,
                "number" => params.amounts.field = value,
                "least" => params.amounts.low = trimmed,
                "most" => params.amounts.high = trimmed,
                "only" => {
                    // A form sends a line's end as CR LF.
                    if let Some((field, value)) = value.replace("\r\n", "\n").split_once('\n') {
                        params.filters.push(FacetFilter {
                            field: field.to_owned(),
                            value: value.to_owned(),
                        });
                    }
                }
                _ => {}
            }
        }
        params
    }

    /// Its parameters, but for those that say which page.
    fn pairs(&self) -> Vec<(&'static str, String)> {
        let mut pairs = vec![
            ("q", self.q.clone()),
            ("sort", self.sort.clone()),
            ("tz", self.tz.clone()),
        ];
        for filter in &self.filters {
            pairs.push(("only", format!("{}\n{}", filter.field, filter.value)));
        }
        for (bounds, names) in [
            (&self.dates, ["date", "from", "to"]),
            (&self.amounts, ["number", "least", "most"]),
        ] {
            if bounds.is_set() {
                let values = [&bounds.field, &bounds.low, &bounds.high];
                pairs.extend(names.into_iter().zip(values.map(String::clone)));
            }
        }
        pairs.retain(|(_, value)| !value.is_empty());
        pairs
    }

    /// What a form with inputs of these names must carry along, so that the other choices stay.
    pub fn hidden_beside(&self, inputs: &[&str]) -> Vec<(&'static str, String)> {
        let mut pairs = self.pairs();
        pairs.retain(|(name, _)| !inputs.contains(name));
        pairs
    }

    /// The filters and what was typed, as one query. It ends with what was typed.
    pub fn query(&self) -> String {
        let mut clauses = Vec::new();
        for field in self.filtered_fields() {
            let filters = self.filters.iter().filter(|filter| filter.field == field);
            let values: Vec<_> = filters.map(|filter| quoted(&filter.value)).collect();
            clauses.push(format!("{}:({})", in_query(field), values.join(" OR ")));
        }
        clauses.extend(
            [&self.dates, &self.amounts]
                .into_iter()
                .filter_map(Bounds::clause),
        );
        // With the `*` between, nothing that was typed can join on to a filter, not even `OR`.
        match clauses.is_empty() {
            true => self.q.clone(),
            false => format!("{} * {}", clauses.join(" "), self.q),
        }
    }

    /// The fields that have a chosen value, each once.
    pub fn filtered_fields(&self) -> Vec<&str> {
        let mut fields = Vec::new();
        for filter in &self.filters {
            if !fields.contains(&filter.field.as_str()) {
                fields.push(filter.field.as_str());
            }
        }
        fields
    }

    pub fn has_filter(&self, field: &str, value: &str) -> bool {
        self.filters.iter().any(|filter| filter.is(field, value))
    }

    /// The sort as the index takes it.
    pub fn order(&self) -> String {
        natural(&self.sort)
    }

    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut params = self.clone();
        change(&mut params);
        params
    }

    /// A link to the first page of this search.
    pub fn link(&self) -> Link {
        let pairs = self.pairs().into_iter();
        pairs.fold(Link::to("/search"), |link, (name, value)| {
            link.with(name, value)
        })
    }

    pub fn link_sorted_by(&self, sort: &str) -> Link {
        self.changed(|params| sort.clone_into(&mut params.sort))
            .link()
    }

    pub fn link_unfiltered(&self) -> Link {
        let params = Self {
            q: self.q.clone(),
            sort: self.sort.clone(),
            tz: self.tz.clone(),
            ..Self::default()
        };
        params.link()
    }

    /// A link that adds the filter, or removes it if it is in force.
    pub fn link_toggling(&self, field: &str, value: &str) -> Link {
        let mut params = self.clone();
        if self.has_filter(field, value) {
            params.filters.retain(|filter| !filter.is(field, value));
        } else {
            params.filters.push(FacetFilter {
                field: field.to_owned(),
                value: value.to_owned(),
            });
        }
        params.link()
    }
}

//! The search page's query parameters.

use crate::web::{
    pages::query_syntax::{attribute_name, quoted},
    render::link::Link,
};

/// A facet's value that the user chose. In a URL it is `only=FIELD%0AVALUE`.
#[derive(Clone)]
pub(super) struct FacetFilter {
    pub field: String,
    pub value: String,
}

impl FacetFilter {
    pub fn new(field: &str, value: &str) -> Self {
        Self {
            field: field.to_owned(),
            value: value.to_owned(),
        }
    }

    fn is(&self, field: &str, value: &str) -> bool {
        self.field == field && self.value.to_lowercase() == value.to_lowercase()
    }

    fn clause(&self) -> String {
        let value = quoted(&self.value);
        match attribute_name(&self.field) {
            Some(name) => format!("attr.{}:{value}", quoted(name)),
            None => format!("{}:{value}", self.field),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct SearchParams {
    /// The query, as it was typed.
    pub q: String,
    pub filters: Vec<FacetFilter>,
    pub sort: String,
    pub cursor: Option<String>,
}

impl SearchParams {
    /// Takes pairs, since `only` can be repeated.
    pub fn from_pairs(pairs: Vec<(String, String)>) -> Self {
        let mut params = Self::default();
        for (name, value) in pairs {
            match name.as_str() {
                "q" => params.q = value,
                "sort" => params.sort = value,
                "cursor" => params.cursor = Some(value),
                "only" => {
                    if let Some((field, value)) = value.split_once('\n') {
                        params.filters.push(FacetFilter::new(field, value));
                    }
                }
                _ => {}
            }
        }
        params
    }

    /// The filters and what was typed, as one query.
    pub fn query(&self) -> String {
        let mut query = String::new();
        for filter in &self.filters {
            query.push_str(&filter.clause());
            query.push(' ');
        }
        query.push_str(&self.q);
        query
    }

    pub fn has_filter(&self, field: &str, value: &str) -> bool {
        self.filters.iter().any(|filter| filter.is(field, value))
    }

    /// A link to the first page of this search.
    pub fn link(&self) -> Link {
        let mut link = Link::to("/search")
            .with("q", &self.q)
            .with("sort", &self.sort);
        for filter in &self.filters {
            link = link.with("only", format!("{}\n{}", filter.field, filter.value));
        }
        link
    }

    pub fn link_sorted_by(&self, sort: &str) -> Link {
        let mut params = self.clone();
        params.sort = sort.to_owned();
        params.link()
    }

    /// A link that adds the filter, or removes it if it is in force.
    pub fn link_toggling(&self, field: &str, value: &str) -> Link {
        let mut params = self.clone();
        if self.has_filter(field, value) {
            params.filters.retain(|filter| !filter.is(field, value));
        } else {
            params.filters.push(FacetFilter::new(field, value));
        }
        params.link()
    }
}

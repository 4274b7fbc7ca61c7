//! The filters in force, which are shown above the hits whatever the facets hold.

use super::{
    facets::value_label,
    params::{Bounds, SearchParams},
};
use crate::web::{pages::sampled_fields::field_title, render::link::Link};

pub(super) struct Chosen {
    pub label: String,
    /// The same search without it.
    pub link: Link,
}

pub(super) fn list(params: &SearchParams) -> Vec<Chosen> {
    let mut chosen = Vec::new();
    for filter in &params.filters {
        let value = value_label(&filter.field, &filter.value);
        chosen.push(Chosen {
            label: format!("{}: {value}", field_title(&filter.field)),
            link: params.link_toggling(&filter.field, &filter.value),
        });
    }
    let without_dates = params.changed(|params| params.dates = Bounds::default());
    let without_amounts = params.changed(|params| params.amounts = Bounds::default());
    for (bounds, without) in [
        (&params.dates, without_dates),
        (&params.amounts, without_amounts),
    ] {
        if bounds.is_set() {
            chosen.push(Chosen {
                label: format!("{}: {}", field_title(&bounds.field), in_words(bounds)),
                link: without.link(),
            });
        }
    }
    chosen
}

fn in_words(Bounds { low, high, .. }: &Bounds) -> String {
    match (low.as_str(), high.as_str()) {
        (low, "") => format!("from {low}"),
        ("", high) => format!("up to {high}"),
        (low, high) => format!("{low} to {high}"),
    }
}

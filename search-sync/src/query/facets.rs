//! From an engine's counts of stored values to the facets that people see.

use std::collections::HashMap;

use casestore_core::{limits, query::ColumnValue};

use super::types::FacetValue;

/// Adds up values that a query cannot tell apart, under the first of their spellings.
pub(super) fn commonest(counts: &[(String, u64)]) -> Vec<FacetValue> {
    let mut merged: HashMap<&str, (&str, u64)> = HashMap::new();
    for (stored, count) in counts {
        let Some(value) = ColumnValue::parse(stored) else {
            continue;
        };
        let (spelling, total) = merged.entry(value.identity).or_insert((stored, 0));
        *spelling = (*spelling).min(stored);
        *total += count;
    }
    let mut merged: Vec<_> = merged.into_values().collect();
    merged.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    let values = merged.into_iter().filter_map(|(stored, count)| {
        Some(FacetValue {
            value: ColumnValue::parse(stored)?.value,
            count,
        })
    });
    values.take(limits::FACET_VALUES).collect()
}

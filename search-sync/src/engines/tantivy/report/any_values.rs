//! The general way: a document may have any number of values, of any type. Each is decoded once for the segment.

use casestore_core::query::Column;
use tantivy::{DocId, Result, SegmentReader};

use super::label_table;
use crate::{engine::Totals, engines::tantivy::values::Values, report::Quantity};

pub(super) fn add(segment: &SegmentReader, documents: &[DocId], totals: &mut Totals) -> Result<()> {
    let open = |column: &Column| Values::open(segment, column);
    let mut groupings = [None, None];
    for (labels, grouping) in totals.groupings.iter_mut().zip(&mut groupings) {
        if let Some(values) = open(&labels.column)? {
            let wanted = documents
                .iter()
                .flat_map(|document| values.places(*document));
            *grouping = Some((
                label_table::of(&values, wanted, documents.len(), labels)?,
                values,
            ));
        }
    }
    let mut measures = Vec::new();
    for (number, measure) in totals.measures.iter().enumerate() {
        if let Some(values) = open(&measure.column)? {
            let wanted = documents
                .iter()
                .flat_map(|document| values.places(*document));
            measures.push((number, values.decode(wanted, Quantity::parse)?, values));
        }
    }

    let mut labels = [Vec::new(), Vec::new()];
    let mut rows = Vec::new();
    for document in documents {
        for (grouping, labels) in groupings.iter().zip(&mut labels) {
            if let Some((table, values)) = grouping {
                labels.clear();
                labels.extend(values.places(*document).map(|place| table[place]));
            }
        }
        totals.count(&mut labels, &mut rows);
        for (number, table, values) in &measures {
            for place in values.places(*document) {
                totals.measures[*number].add(&rows, table[place]);
            }
        }
    }
    Ok(())
}

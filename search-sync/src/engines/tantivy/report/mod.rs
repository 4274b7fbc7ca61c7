//! Adding a query's matches to a report, a segment at a time.

mod any_values;
mod label_table;
mod single_values;

pub(super) use single_values::forget as forget_segments;

use casestore_core::query::Filter;
use tantivy::Result;

use super::{
    entries::Entries,
    matches::{Matcher, Matches},
    schema::Fields,
};
use crate::engine::Totals;

/// A segment's fields are decoded whole, and kept, if at least one in this many of its entries match.
const WORTH_KEEPING: usize = 16;

pub(super) fn add_up(
    entries: &Entries,
    fields: &Fields,
    filter: &Filter,
    totals: &mut Totals,
) -> Result<()> {
    let matcher = Matcher::new(&entries.searcher, fields, filter, false)?;
    let mut matches = Matches::default();
    for (segment, _) in entries.newest_first() {
        if totals.is_too_large() {
            break;
        }
        matcher.find(segment, &mut matches)?;
        let documents = &mut matches.documents;
        if documents.len() * WORTH_KEEPING >= segment.max_doc() as usize {
            *documents = single_values::add(segment, documents, totals)?;
        }
        if !documents.is_empty() {
            any_values::add(segment, documents, totals)?;
        }
    }
    Ok(())
}

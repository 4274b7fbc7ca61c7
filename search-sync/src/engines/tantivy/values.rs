//! One field's values in one segment.

use std::ops::Range;

use casestore_core::query::{Column, LAST_CHARACTER};
use tantivy::{
    DocId, Result, SegmentReader,
    columnar::{StrColumn, TermOrdHit},
};

use crate::engine::column_name;

/// The range of a segment's column that holds one field's values.
pub(super) struct Values {
    pub column: StrColumn,
    pub ordinals: Range<u64>,
}

/// The ordinal of `value`, or of the first value above it, and whether it is `value` itself.
pub(super) fn locate(column: &StrColumn, value: &str) -> Result<(u64, bool)> {
    Ok(match column.dictionary().term_ord_or_next(value)? {
        TermOrdHit::Exact(ordinal) => (ordinal, true),
        TermOrdHit::Next(ordinal) => (ordinal.min(column.num_terms() as u64), false),
    })
}

impl Values {
    pub fn open(segment: &SegmentReader, wanted: &Column) -> Result<Option<Self>> {
        let Some(column) = segment.fast_fields().str(&column_name(wanted.number))? else {
            return Ok(None);
        };
        let (start, _) = locate(&column, &wanted.prefix)?;
        let (end, _) = locate(&column, &format!("{}{LAST_CHARACTER}", wanted.prefix))?;
        let ordinals = start..end;
        Ok((!ordinals.is_empty()).then_some(Self { column, ordinals }))
    }

    pub fn of(&self, document: DocId) -> impl Iterator<Item = u64> {
        self.column
            .term_ords(document)
            .filter(|ordinal| self.ordinals.contains(ordinal))
    }

    pub fn text(&self, ordinal: u64) -> Result<String> {
        let mut text = String::new();
        self.column.ord_to_str(ordinal, &mut text)?;
        Ok(text)
    }

    /// Calls `visit` with each of these ascending ordinals and its text, in one pass over the dictionary.
    pub fn read_each(&self, ordinals: &[u64], mut visit: impl FnMut(u64, &str)) -> Result<()> {
        let mut next = ordinals.iter();
        self.column
            .dictionary()
            .sorted_ords_to_term_cb(ordinals, |text| {
                if let Some(ordinal) = next.next() {
                    visit(*ordinal, &String::from_utf8_lossy(text));
                }
            })?;
        Ok(())
    }
}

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

    /// How many different values the field has.
    pub fn len(&self) -> usize {
        (self.ordinals.end - self.ordinals.start) as usize
    }

    /// As [`Self::of`], but counted from the field's first value.
    pub fn places(&self, document: DocId) -> impl Iterator<Item = usize> {
        self.of(document)
            .map(|ordinal| (ordinal - self.ordinals.start) as usize)
    }

    /// A table by place, in which only the `wanted` places are filled. It takes one pass over the dictionary.
    pub fn decode<T: Clone + Default>(
        &self,
        wanted: impl Iterator<Item = usize>,
        mut decode: impl FnMut(&str) -> T,
    ) -> Result<Vec<T>> {
        let mut is_wanted = vec![false; self.len()];
        wanted.for_each(|place| is_wanted[place] = true);
        let mut places = (0..self.len()).filter(|place| is_wanted[*place]);
        let ordinals = Vec::from_iter(
            places
                .clone()
                .map(|place| self.ordinals.start + place as u64),
        );

        let mut table = vec![T::default(); self.len()];
        self.column
            .dictionary()
            .sorted_ords_to_term_cb(&ordinals, |text| {
                if let Some(place) = places.next() {
                    table[place] = decode(&String::from_utf8_lossy(text));
                }
            })?;
        Ok(table)
    }
}

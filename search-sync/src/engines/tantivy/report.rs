//! Adding a query's matches to a report, a segment at a time. Values stay ordinals until the last moment,
//! so each is decoded once, and not once for each document.

use std::sync::{Arc, LazyLock};

use casestore_core::query::{Column, Filter};
use quick_cache::{Weighter, sync::Cache};
use tantivy::{DocId, Result, SegmentReader, index::SegmentId};

use super::{
    entries::Entries,
    matches::{Matcher, Matches},
    schema::Fields,
    values::Values,
};
use crate::{
    engine::Totals,
    report::{Label, Labels, Quantity},
};

/// About ten million amounts.
const CACHE_BYTES: u64 = 256 * 1024 * 1024;
/// A field is decoded whole, and kept, if the matches have at least one in this many of its values.
const WORTH_KEEPING: usize = 8;

/// A field's values in one segment, by ordinal. Nearly every amount differs, and decoding them would be most
/// of a report's time. A segment never changes, so neither do these.
type Quantities = Arc<[Quantity]>;

static QUANTITIES: LazyLock<Cache<(SegmentId, String), Quantities, BySize>> = LazyLock::new(|| {
    // Few entries, so that it has one shard, which can take a large one.
    Cache::with_weighter(32, CACHE_BYTES, BySize)
});

#[derive(Clone)]
struct BySize;

impl<K> Weighter<K, Quantities> for BySize {
    fn weight(&self, _: &K, quantities: &Quantities) -> u64 {
        size_of_val(&quantities[..]) as u64 + 256
    }
}

/// One field's values for each match in a segment, as ordinals counted from the field's first.
struct Cells {
    values: Values,
    ordinals: Vec<u32>,
    /// Where each match's ordinals end. It is empty if each has just one.
    ends: Vec<u32>,
}

impl Cells {
    fn read(segment: &SegmentReader, column: &Column, documents: &[DocId]) -> Result<Option<Self>> {
        let Some(values) = Values::open(segment, column)? else {
            return Ok(None);
        };
        let from_first = |ordinal: u64| (ordinal - values.ordinals.start) as u32;
        let mut ordinals = Vec::with_capacity(documents.len());
        let mut ends = Vec::new();
        let column = values.column.ords();
        if column.get_cardinality().is_full()
            && values.ordinals == (0..values.column.num_terms() as u64)
        {
            let mut block = [0; 256];
            for documents in documents.chunks(block.len()) {
                let block = &mut block[..documents.len()];
                column.values.get_vals(documents, block);
                ordinals.extend(block.iter().copied().map(from_first));
            }
        } else {
            for document in documents {
                ordinals.extend(values.of(*document).map(from_first));
                ends.push(ordinals.len() as u32);
            }
        }
        Ok(Some(Self {
            values,
            ordinals,
            ends,
        }))
    }

    #[inline]
    fn of(&self, place: usize) -> &[u32] {
        let Some(end) = self.ends.get(place) else {
            return &self.ordinals[place..=place];
        };
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.ordinals[start as usize..*end as usize]
    }

    fn distinct_values(&self) -> usize {
        (self.values.ordinals.end - self.values.ordinals.start) as usize
    }

    /// The dictionary's ordinals of the values that some match has, in order.
    fn used(&self) -> Vec<u64> {
        let mut is_used = vec![false; self.distinct_values()];
        for ordinal in &self.ordinals {
            is_used[*ordinal as usize] = true;
        }
        let ordinals = self.values.ordinals.clone().zip(is_used);
        ordinals
            .filter_map(|(ordinal, is_used)| is_used.then_some(ordinal))
            .collect()
    }

    /// A table by ordinal, in which only the places of these are filled.
    fn decode<T: Clone + Default>(
        &self,
        ordinals: &[u64],
        mut decode: impl FnMut(&str) -> T,
    ) -> Result<Vec<T>> {
        let mut table = vec![T::default(); self.distinct_values()];
        self.values.read_each(ordinals, |ordinal, text| {
            table[(ordinal - self.values.ordinals.start) as usize] = decode(text);
        })?;
        Ok(table)
    }

    fn labels(&self, labels: &mut Labels) -> Result<Vec<Label>> {
        if !labels.are_in_runs() || self.ordinals.len() < 1000 {
            return self.decode(&self.used(), |text| labels.of(text));
        }
        // Nearly every time differs, but a month's lie together, so only where each month ends is sought.
        let mut label_at = |place: usize| -> Result<Label> {
            Ok(labels.of(&self
                .values
                .text(self.values.ordinals.start + place as u64)?))
        };
        let mut table = Vec::with_capacity(self.distinct_values());
        while table.len() < self.distinct_values() {
            let label = label_at(table.len())?;
            let mut inside = table.len();
            let mut outside = self.distinct_values();
            while outside - inside > 1 {
                let middle = inside.midpoint(outside);
                if label_at(middle)? == label {
                    inside = middle;
                } else {
                    outside = middle;
                }
            }
            table.resize(outside, label);
        }
        Ok(table)
    }

    fn quantities(&self, segment: &SegmentReader, column: &Column) -> Result<Quantities> {
        let key = (segment.segment_id(), column.prefix.clone());
        if let Some(known) = QUANTITIES.get(&key) {
            return Ok(known);
        }
        if self.ordinals.len() * WORTH_KEEPING < self.distinct_values() {
            return Ok(self.decode(&self.used(), Quantity::parse)?.into());
        }
        QUANTITIES.get_or_insert_with(&key, || {
            let all = Vec::from_iter(self.values.ordinals.clone());
            Ok(self.decode(&all, Quantity::parse)?.into())
        })
    }
}

pub(super) fn add_up(
    entries: &Entries,
    fields: &Fields,
    filter: &Filter,
    totals: &mut Totals,
) -> Result<()> {
    let matcher = Matcher::new(&entries.searcher, fields, filter, false)?;
    let mut matches = Matches::default();
    for (segment, _) in entries.newest_first() {
        matcher.find(segment, &mut matches)?;
        if !matches.documents.is_empty() && !totals.is_too_large() {
            add_segment(segment, &matches.documents, totals)?;
        }
    }
    Ok(())
}

fn add_segment(segment: &SegmentReader, documents: &[DocId], totals: &mut Totals) -> Result<()> {
    let mut groupings = [None, None];
    for (labels, grouping) in totals.groupings.iter_mut().zip(&mut groupings) {
        if let Some(cells) = Cells::read(segment, &labels.column, documents)? {
            *grouping = Some((cells.labels(labels)?, cells));
        }
    }
    let mut measures = Vec::new();
    for (number, measure) in totals.measures.iter().enumerate() {
        if let Some(cells) = Cells::read(segment, &measure.column, documents)? {
            measures.push((number, cells.quantities(segment, &measure.column)?, cells));
        }
    }

    let mut labels = [Vec::new(), Vec::new()];
    let mut rows = Vec::new();
    for place in 0..documents.len() {
        for (grouping, labels) in groupings.iter().zip(&mut labels) {
            if let Some((table, cells)) = grouping {
                labels.clear();
                for ordinal in cells.of(place) {
                    labels.push(table[*ordinal as usize]);
                }
            }
        }
        totals.count(&mut labels, &mut rows);
        for (number, table, cells) in &measures {
            for ordinal in cells.of(place) {
                totals.measures[*number].add(&rows, table[*ordinal as usize]);
            }
        }
    }
    Ok(())
}

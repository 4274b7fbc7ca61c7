//! The quick way, for the documents that have at most one value in each field, and plain amounts to add.
//!
//! Reading a column and decoding its text would be nearly all of a report's time. A segment never changes, so
//! each of its fields is decoded once into an integer for each document, and kept for the next report.

use std::sync::{Arc, LazyLock};

use casestore_core::query::Column;
use quick_cache::{Weighter, sync::Cache};
use tantivy::{DocId, Result, SegmentReader, index::SegmentId};

use super::label_table;
use crate::{
    engine::Totals,
    engines::tantivy::values::Values,
    report::{Label, Quantity},
};

/// Three fields of ten million documents.
const CACHE_BYTES: u64 = 256 * 1024 * 1024;

/// The document has no value.
const NONE: i64 = i64::MIN;
/// It has several, or one that is no plain amount.
const IRREGULAR: i64 = i64::MIN + 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Decoding {
    /// A value's place among those of its field.
    Place,
    /// As [`Quantity::scaled`] gives it.
    Amount,
}

type ByDocument = Arc<[i64]>;

static DECODED: LazyLock<Cache<(SegmentId, String, Decoding), ByDocument, BySize>> =
    LazyLock::new(|| {
        // Few entries, so that it has one shard, which can take a large one.
        Cache::with_weighter(32, CACHE_BYTES, BySize)
    });

#[derive(Clone)]
struct BySize;

impl<K> Weighter<K, ByDocument> for BySize {
    fn weight(&self, _: &K, decoded: &ByDocument) -> u64 {
        size_of_val(&decoded[..]) as u64 + 256
    }
}

/// For segments that have been merged away or removed. Each commit makes new ones, which would soon fill the cache.
pub fn forget(segments: &[SegmentId]) {
    if !segments.is_empty() {
        DECODED.retain(|(segment, ..), _| !segments.contains(segment));
    }
}

fn decoded(
    segment: &SegmentReader,
    column: &Column,
    decoding: Decoding,
) -> Result<Option<(Values, ByDocument)>> {
    let Some(values) = Values::open(segment, column)? else {
        return Ok(None);
    };
    let key = (segment.segment_id(), column.prefix.clone(), decoding);
    let by_document = DECODED.get_or_insert_with(&key, || -> Result<ByDocument> {
        let amount = |text: &str| Quantity::parse(text).scaled().unwrap_or(IRREGULAR);
        let by_place = match decoding {
            Decoding::Place => Vec::from_iter(0..values.len() as i64),
            Decoding::Amount => values.decode(0..values.len(), amount)?,
        };
        let of_document = |document| {
            let mut places = values.places(document);
            match (places.next(), places.next()) {
                (None, _) => NONE,
                (Some(place), None) => by_place[place],
                _ => IRREGULAR,
            }
        };
        Ok((0..segment.max_doc()).map(of_document).collect())
    })?;
    Ok(Some((values, by_document)))
}

/// Returns the documents that it cannot add.
pub(super) fn add(
    segment: &SegmentReader,
    documents: &[DocId],
    totals: &mut Totals,
) -> Result<Vec<DocId>> {
    let groupings = totals
        .groupings
        .iter()
        .map(|labels| decoded(segment, &labels.column, Decoding::Place));
    let groupings = groupings.collect::<Result<Vec<_>>>()?;
    let measures = totals
        .measures
        .iter()
        .map(|measure| decoded(segment, &measure.column, Decoding::Amount));
    let measures = measures.collect::<Result<Vec<_>>>()?;

    let mut documents = documents.to_vec();
    let mut irregular = Vec::new();
    for (_, by_document) in groupings.iter().chain(&measures).flatten() {
        let is_irregular = |document: &DocId| by_document[*document as usize] == IRREGULAR;
        if documents.iter().any(is_irregular) {
            irregular.extend(documents.extract_if(.., |document| is_irregular(document)));
        }
    }

    let mut labels = vec![[Label::NONE; 2]; documents.len()];
    for (number, grouping) in groupings.iter().enumerate() {
        let Some((values, by_document)) = grouping else {
            continue;
        };
        let place_of = |document: &DocId| usize::try_from(by_document[*document as usize]).ok();
        let wanted = documents.iter().filter_map(place_of);
        let table = label_table::of(
            values,
            wanted,
            documents.len(),
            &mut totals.groupings[number],
        )?;
        for (document, labels) in documents.iter().zip(&mut labels) {
            labels[number] = place_of(document).map_or(Label::NONE, |place| table[place]);
        }
    }

    let rows = totals.count_each(&labels);
    for (measure, decoded) in totals.measures.iter_mut().zip(&measures) {
        if let Some((_, by_document)) = decoded {
            let amounts = documents
                .iter()
                .map(|document| by_document[*document as usize]);
            let amounts = rows.iter().copied().zip(amounts);
            measure.add_scaled(amounts.filter(|(_, amount)| *amount != NONE));
        }
    }
    Ok(irregular)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_segments_that_are_gone_are_forgotten() {
        let key = |segment| (segment, "@size".to_owned(), Decoding::Amount);
        let [gone, kept] = [(); 2].map(|()| SegmentId::generate_random());
        for segment in [gone, kept] {
            DECODED.insert(key(segment), [1, 2].into());
        }
        forget(&[gone]);
        let are_cached = [gone, kept].map(|segment| DECODED.contains_key(&key(segment)));
        assert_eq!(are_cached, [false, true]);
    }
}

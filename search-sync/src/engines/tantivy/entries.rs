//! Reading entries back by ID.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use casestore_core::{CaseKey, DocumentId};
use tantivy::{
    DocId, DocSet, Index, IndexReader, InvertedIndexReader, ReloadPolicy, Result, Searcher,
    SegmentReader, TERMINATED, TantivyError,
    columnar::{Column, StrColumn},
    index::SegmentId,
    postings::TermInfo,
    schema::{Field, IndexRecordOption},
};

use super::schema;
use crate::engine::Held;

/// The columns that say which entry each of a segment's documents is.
pub(super) struct Identities {
    high: Column<u64>,
    low: Column<u64>,
    cases: Option<StrColumn>,
}

impl Identities {
    fn open(segment: &SegmentReader) -> Result<Self> {
        let fast = segment.fast_fields();
        Ok(Self {
            high: fast.u64(schema::ID_HIGH)?,
            low: fast.u64(schema::ID_LOW)?,
            cases: fast.str(schema::CASE)?,
        })
    }

    pub fn id(&self, document: DocId) -> u128 {
        u128::from(self.high.first(document).unwrap_or(0)) << 64
            | u128::from(self.low.first(document).unwrap_or(0))
    }

    /// The half of each ID that holds its time.
    pub fn highs(&self, documents: &[DocId], highs: &mut [u64]) {
        if self.high.get_cardinality().is_full() {
            self.high.values.get_vals(documents, highs);
        } else {
            highs.fill(0);
        }
    }

    /// Whether every ID here is lower.
    pub fn is_before(&self, id: DocumentId) -> bool {
        self.high.max_value() < (id.as_u128() >> 64) as u64
    }

    fn may_contain(&self, id: DocumentId) -> bool {
        (self.high.min_value()..=self.high.max_value()).contains(&((id.as_u128() >> 64) as u64))
    }

    /// Each name is read once, and all in one pass over the dictionary.
    pub fn cases(&self, documents: &[DocId]) -> Result<Vec<CaseKey>> {
        let column = self.cases.as_ref().ok_or_else(incomplete)?;
        let ordinal = |document: &DocId| column.term_ords(*document).next().ok_or_else(incomplete);
        let ordinals = documents.iter().map(ordinal).collect::<Result<Vec<_>>>()?;
        let mut distinct = ordinals.clone();
        distinct.sort_unstable();
        distinct.dedup();

        let mut names = Vec::new();
        column
            .dictionary()
            .sorted_ords_to_term_cb(&distinct, |name| {
                names.push(String::from_utf8_lossy(name).into_owned())
            })?;
        let name = |ordinal| {
            names
                .get(distinct.partition_point(|other| other < ordinal))
                .cloned()
                .ok_or_else(incomplete)
        };
        ordinals
            .iter()
            .map(|ordinal| name(ordinal).map(CaseKey::from_stored))
            .collect()
    }
}

fn incomplete() -> TantivyError {
    TantivyError::DataCorruption(tantivy::error::DataCorruption::comment_only(
        "an entry is incomplete",
    ))
}

struct Segment {
    reader: SegmentReader,
    ids: Arc<InvertedIndexReader>,
    identities: Identities,
    sequences: Column<u64>,
    live: Column<bool>,
}

impl Segment {
    /// The one document with this ID that has not been replaced.
    fn undeleted(&self, term: &TermInfo) -> Result<Option<DocId>> {
        let mut postings = self
            .ids
            .read_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        while postings.doc() != TERMINATED && self.reader.is_deleted(postings.doc()) {
            postings.advance();
        }
        let document = postings.doc();
        Ok((document != TERMINATED).then_some(document))
    }

    fn held(&self, document: DocId, case: CaseKey) -> Result<Held> {
        Ok(Held {
            id: DocumentId::from_u128(self.identities.id(document)),
            case,
            sequence: self.sequences.first(document).ok_or_else(incomplete)?,
            is_tombstone: self.live.first(document) != Some(true),
        })
    }
}

/// A segment's number, and a document in it.
type Address = (usize, DocId);

/// The entries of one commit.
pub(super) struct Entries {
    pub searcher: Searcher,
    segments: Vec<Segment>,
}

impl Entries {
    pub fn open(index: &Index, id: Field) -> Result<Self> {
        let reader: IndexReader = index
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .try_into()?;
        let open = |reader: &SegmentReader| {
            Ok(Segment {
                reader: reader.clone(),
                ids: reader.inverted_index(id)?,
                identities: Identities::open(reader)?,
                sequences: reader.fast_fields().u64(schema::SEQUENCE)?,
                live: reader.fast_fields().bool(schema::LIVE)?,
            })
        };
        let searcher = reader.searcher();
        let mut segments = searcher
            .segment_readers()
            .iter()
            .map(open)
            .collect::<Result<Vec<_>>>()?;
        segments.sort_by_key(|segment| Reverse(segment.identities.high.max_value()));
        Ok(Self { searcher, segments })
    }

    pub fn segment_ids(&self) -> Vec<SegmentId> {
        self.segments
            .iter()
            .map(|segment| segment.reader.segment_id())
            .collect()
    }

    /// By the highest ID of each.
    pub fn newest_first(&self) -> impl Iterator<Item = (&SegmentReader, &Identities)> {
        self.segments
            .iter()
            .map(|segment| (&segment.reader, &segment.identities))
    }

    /// It looks in the segment numbered `first` before the others.
    fn find(&self, id: DocumentId, first: usize) -> Result<Option<Address>> {
        for number in (first..self.segments.len()).chain(0..first) {
            let segment = &self.segments[number];
            if segment.identities.may_contain(id)
                && let Some(term) = segment.ids.terms().get(id.as_bytes())?
                && let Some(document) = segment.undeleted(&term)?
            {
                return Ok(Some((number, document)));
            }
        }
        Ok(None)
    }

    pub fn sequence(&self, id: DocumentId) -> Result<Option<u64>> {
        Ok(self
            .find(id, 0)?
            .and_then(|(number, document)| self.segments[number].sequences.first(document)))
    }

    pub fn held(&self, ids: &[DocumentId]) -> Result<Vec<Option<Held>>> {
        // Neighbours in the store were mostly written to the same segment.
        let mut addresses = Vec::with_capacity(ids.len());
        let mut last = 0;
        for id in ids {
            let address = self.find(*id, last)?;
            if let Some((number, _)) = address {
                last = number;
            }
            addresses.push(address);
        }
        self.read(&addresses)
    }

    /// Merges the segments' lists of IDs.
    pub fn scan(&self, after: Option<DocumentId>, limit: usize) -> Result<Vec<Held>> {
        let mut lists = Vec::new();
        for (number, segment) in self.segments.iter().enumerate() {
            let range = segment.ids.terms().range();
            match after {
                Some(after) if segment.identities.is_before(after) => {}
                Some(after) => lists.push((number, range.gt(after.as_bytes()).into_stream()?)),
                None => lists.push((number, range.into_stream()?)),
            }
        }

        let count = lists.len();
        let mut next_of = |list: usize| -> Result<_> {
            let (number, terms) = &mut lists[list];
            let segment = &self.segments[*number];
            while terms.advance() {
                if let Some(document) = segment.undeleted(terms.value())?
                    && segment.live.first(document) == Some(true)
                {
                    return Ok(Some(Reverse((
                        segment.identities.id(document),
                        list,
                        (*number, document),
                    ))));
                }
            }
            Ok(None)
        };

        let mut heads = (0..count)
            .filter_map(|list| next_of(list).transpose())
            .collect::<Result<BinaryHeap<_>>>()?;
        let mut addresses = Vec::new();
        while addresses.len() < limit
            && let Some(Reverse((_, list, address))) = heads.pop()
        {
            addresses.push(Some(address));
            heads.extend(next_of(list)?);
        }
        Ok(self.read(&addresses)?.into_iter().flatten().collect())
    }

    /// Reads the entries at these addresses, a segment at a time, and returns them in the same order.
    fn read(&self, addresses: &[Option<Address>]) -> Result<Vec<Option<Held>>> {
        let mut wanted: Vec<_> = addresses
            .iter()
            .zip(0..)
            .filter_map(|(address, slot)| Some(((*address)?, slot)))
            .collect();
        wanted.sort_unstable();
        let mut held = vec![None; addresses.len()];
        for run in wanted.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let documents: Vec<_> = run.iter().map(|((_, document), _)| *document).collect();
            let segment = &self.segments[run[0].0.0];
            for (((_, document), slot), case) in
                run.iter().zip(segment.identities.cases(&documents)?)
            {
                held[*slot] = Some(segment.held(*document, case)?);
            }
        }
        Ok(held)
    }
}

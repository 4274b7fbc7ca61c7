//! One pass over a query's matches that counts them, keeps the best, and tallies facets.

use std::collections::BinaryHeap;

use casestore_core::{DocumentId, query::Position};
use tantivy::{DocId, Result, Score, SegmentReader};

use super::{
    entries::{Entries, Identities},
    matches::{Matcher, Matches},
    schema::Fields,
    values::{Values, locate},
};
use crate::engine::{FACET_CANDIDATES, Found, Order, Request, score};

/// How many matches are counted in one read of a column.
const BLOCK: usize = 256;

/// A match's sort key within its segment, and its ID to break ties. Lower comes first.
type Rank = (u64, u128);

/// After every document that has a value.
const NO_VALUE: u64 = u64::MAX;

/// Stored values get odd steps, which leaves the even ones for a cursor that lies between two.
fn value_rank(ordinal: u64, is_exact: bool, descending: bool) -> u64 {
    let step = ordinal * 2 + u64::from(is_exact);
    if descending {
        NO_VALUE - 1 - step
    } else {
        step
    }
}

fn score_rank(score: Score) -> u64 {
    u64::from(!score.max(0.0).to_bits())
}

struct SegmentCollector<'a> {
    order: Order,
    limit: usize,
    identities: &'a Identities,
    sort_values: Option<Values>,
    after: Option<Rank>,
    best: BinaryHeap<(Rank, DocId)>,
    /// No match with a higher key can be on the page.
    worst_key: u64,
    facets: Vec<Option<(Values, Vec<u32>)>>,
}

pub(super) fn search(entries: &Entries, fields: &Fields, request: &Request) -> Result<Found> {
    let matcher = Matcher::new(
        &entries.searcher,
        fields,
        &request.filter,
        request.order == Order::Relevance,
    )?;
    let mut found = Found {
        facets: vec![Vec::new(); request.facets.len()],
        ..Found::default()
    };
    let mut matches = Matches::default();
    let mut best = Vec::<(Position, &Identities, DocId)>::new();
    for (segment, identities) in entries.newest_first() {
        matcher.find(segment, &mut matches)?;
        if matches.documents.is_empty() {
            continue;
        }

        let mut collector = SegmentCollector::new(segment, identities, request)?;
        found.total += matches.documents.len() as u64;
        for documents in matches.documents.chunks(BLOCK) {
            collector.count(documents);
        }
        for (all, facet) in found.facets.iter_mut().zip(&collector.facets) {
            if let Some((values, counts)) = facet {
                all.extend(most_common(values, counts)?);
            }
        }

        // A segment that is wholly older than a full page cannot change it.
        if request.order == Order::Newest
            && best.len() == request.limit
            && let Some((last, ..)) = best.last()
            && identities.is_before(last.id)
        {
            continue;
        }
        if request.order == Order::Relevance
            && best.len() == request.limit
            && let Some((last, ..)) = best.last()
        {
            collector.worst_key = score_rank(score(last));
        }
        collector.offer_all(&matches.documents, &matches.scores);
        for ((rank, _), document) in collector.best.iter().copied() {
            best.push((collector.position(rank, document)?, identities, document));
        }
        best.sort_by(|a, b| request.order.compare(&a.0, &b.0));
        best.truncate(request.limit);
    }

    // A segment's cases are read in one pass over its dictionary.
    for (_, identities) in entries.newest_first() {
        let (positions, documents): (Vec<_>, Vec<_>) = best
            .extract_if(.., |(_, owner, _)| std::ptr::eq(*owner, identities))
            .map(|(position, _, document)| (position, document))
            .unzip();
        if !documents.is_empty() {
            found
                .hits
                .extend(positions.into_iter().zip(identities.cases(&documents)?));
        }
    }
    found.hits.sort_by(|a, b| request.order.compare(&a.0, &b.0));
    Ok(found)
}

fn newest_rank(id: u128) -> Rank {
    ((!id >> 64) as u64, !id)
}

impl<'a> SegmentCollector<'a> {
    fn new(segment: &SegmentReader, identities: &'a Identities, request: &Request) -> Result<Self> {
        let Request {
            order,
            after,
            limit,
            facets,
            ..
        } = request;
        let sort_values = if let Order::Field(sort) = order {
            Values::open(segment, &sort.column)?
        } else {
            None
        };
        let rank = |after: &Position| -> Result<Rank> {
            let id = after.id.as_u128();
            Ok(match (order, &after.key, &sort_values) {
                (Order::Relevance, ..) => (score_rank(score(after)), id),
                (Order::Newest, ..) => newest_rank(id),
                (Order::Field(_), None, _) => (NO_VALUE, id),
                (Order::Field(_), Some(_), None) => (0, id),
                (Order::Field(sort), Some(key), Some(values)) => {
                    let (ordinal, is_exact) = locate(&values.column, key)?;
                    (value_rank(ordinal, is_exact, sort.descending), id)
                }
            })
        };
        let tally = |column| {
            let Some(values) = Values::open(segment, column)? else {
                return Ok(None);
            };
            let counts = vec![0; values.ordinals.clone().count()];
            Ok(Some((values, counts)))
        };
        Ok(Self {
            after: after.as_ref().map(rank).transpose()?,
            facets: facets.iter().map(tally).collect::<Result<_>>()?,
            order: order.clone(),
            limit: *limit,
            identities,
            sort_values,
            best: BinaryHeap::new(),
            worst_key: u64::MAX,
        })
    }

    fn count(&mut self, documents: &[DocId]) {
        for (values, counts) in self.facets.iter_mut().flatten() {
            let mut count = |ordinal: u64| {
                if let Some(count) =
                    counts.get_mut(ordinal.wrapping_sub(values.ordinals.start) as usize)
                {
                    *count += 1;
                }
            };
            let column = values.column.ords();
            if column.get_cardinality().is_full() {
                let ordinals = &mut [0; BLOCK][..documents.len()];
                column.values.get_vals(documents, ordinals);
                ordinals.iter().copied().for_each(count);
            } else {
                for document in documents {
                    column.values_for_doc(*document).for_each(&mut count);
                }
            }
        }
    }

    /// Goes backwards: later entries tend to be newer, so the heap fills early and seldom changes.
    fn offer_all(&mut self, documents: &[DocId], scores: &[Score]) {
        let mut keys = [0; BLOCK];
        for (number, block) in documents.chunks(BLOCK).enumerate().rev() {
            let keys = &mut keys[..block.len()];
            match &self.order {
                Order::Relevance => {
                    for (key, score) in keys.iter_mut().zip(&scores[number * BLOCK..]) {
                        *key = score_rank(*score);
                    }
                }
                Order::Newest => {
                    self.identities.highs(block, keys);
                    for key in keys.iter_mut() {
                        *key = !*key;
                    }
                }
                Order::Field(sort) => {
                    for (key, document) in keys.iter_mut().zip(block) {
                        *key = match self.lowest_value(*document) {
                            Some(ordinal) => value_rank(ordinal, true, sort.descending),
                            None => NO_VALUE,
                        };
                    }
                }
            }
            for (document, key) in block.iter().zip(keys.iter()).rev() {
                if *key <= self.worst_key {
                    self.offer(*document, *key);
                }
            }
        }
    }

    /// `key` is the first part of the rank.
    fn offer(&mut self, document: DocId, key: u64) {
        let is_full = self.best.len() >= self.limit;
        let id = self.identities.id(document);
        let rank = if self.order == Order::Newest {
            newest_rank(id)
        } else {
            (key, id)
        };
        if self.after.is_some_and(|after| rank <= after) {
            return;
        }
        if !is_full {
            self.best.push((rank, document));
        } else if let Some(mut worst) = self.best.peek_mut().filter(|worst| rank < worst.0) {
            *worst = (rank, document);
        }
        if self.best.len() >= self.limit {
            self.worst_key = self.best.peek().map_or(0, |((worst, _), _)| *worst);
        }
    }

    fn position(&self, rank: u64, document: DocId) -> Result<Position> {
        let key = match self.sort_values.as_ref().zip(self.lowest_value(document)) {
            Some((values, ordinal)) => Some(values.text(ordinal)?),
            None if self.order == Order::Relevance => {
                Some(Score::from_bits(!(rank as u32)).to_string())
            }
            None => None,
        };
        Ok(Position {
            key,
            id: DocumentId::from_u128(self.identities.id(document)),
        })
    }

    fn lowest_value(&self, document: DocId) -> Option<u64> {
        self.sort_values.as_ref()?.of(document).min()
    }
}

fn most_common(values: &Values, counts: &[u32]) -> Result<Vec<(String, u64)>> {
    let mut seen: Vec<_> = counts
        .iter()
        .zip(values.ordinals.clone())
        .filter(|(count, _)| **count > 0)
        .map(|(count, ordinal)| (!count, ordinal))
        .collect();
    if seen.len() > FACET_CANDIDATES {
        seen.select_nth_unstable(FACET_CANDIDATES);
        seen.truncate(FACET_CANDIDATES);
    }
    seen.into_iter()
        .map(|(count, ordinal)| Ok((values.text(ordinal)?, u64::from(!count))))
        .collect()
}

//! Which of a segment's documents match a filter.

use casestore_core::query::Filter;
use tantivy::{
    DocId, DocSet, Result, Score, Searcher, SegmentReader, TERMINATED,
    query::{EnableScoring, Weight},
};

use super::{query, schema::Fields};

/// Exclusions, which every access filter has, are applied afterwards. Tantivy reads a plain query's
/// matches in blocks, but those of a query with exclusions one by one.
pub(super) struct Matcher {
    wanted: Box<dyn Weight>,
    unwanted: Box<dyn Weight>,
    is_scored: bool,
}

#[derive(Default)]
pub(super) struct Matches {
    pub documents: Vec<DocId>,
    /// One for each document, or none at all.
    pub scores: Vec<Score>,
}

fn split_exclusions(filter: &Filter, wanted: &mut Vec<Filter>, unwanted: &mut Vec<Filter>) {
    match filter {
        Filter::And(parts) => {
            for part in parts {
                split_exclusions(part, wanted, unwanted);
            }
        }
        Filter::Not(inner) => unwanted.push(Filter::clone(inner)),
        _ => wanted.push(filter.clone()),
    }
}

impl Matcher {
    pub fn new(
        searcher: &Searcher,
        fields: &Fields,
        filter: &Filter,
        is_scored: bool,
    ) -> Result<Self> {
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        split_exclusions(filter, &mut wanted, &mut unwanted);
        let plain = EnableScoring::disabled_from_searcher(searcher);
        let scoring = if is_scored {
            EnableScoring::enabled_from_searcher(searcher)
        } else {
            plain
        };
        Ok(Self {
            wanted: query::build(fields, &Filter::And(wanted), is_scored)?.weight(scoring)?,
            unwanted: query::build(fields, &Filter::Or(unwanted), false)?.weight(plain)?,
            is_scored,
        })
    }

    pub fn find(
        &self,
        segment: &SegmentReader,
        Matches { documents, scores }: &mut Matches,
    ) -> Result<()> {
        documents.clear();
        scores.clear();
        let mut unwanted = self.unwanted.scorer(segment, 1.0)?;
        let keeps_all = unwanted.doc() == TERMINATED && !segment.has_deletes();
        let mut next_unwanted = unwanted.doc();
        let mut is_kept = |document: DocId| {
            if next_unwanted < document {
                next_unwanted = unwanted.seek(document);
            }
            next_unwanted != document && !segment.is_deleted(document)
        };
        if self.is_scored {
            return self.wanted.for_each(segment, &mut |document, score| {
                if is_kept(document) {
                    documents.push(document);
                    scores.push(score);
                }
            });
        }
        self.wanted
            .for_each_no_score(segment, &mut |block| documents.extend_from_slice(block))?;
        if !keeps_all {
            documents.retain(|document| is_kept(*document));
        }
        Ok(())
    }
}

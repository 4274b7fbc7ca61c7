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
    /// Further matches, with no score. A union with them would slow the scoring of all the others.
    unscored: Option<Box<dyn Weight>>,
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
        let mut unscored = None;
        if is_scored && let [Filter::Or(alternatives)] = &mut wanted[..] {
            let others = alternatives.extract_if(.., |it| it.as_unscored().is_some());
            let others = Filter::Or(others.collect());
            unscored = Some(query::build(fields, &others, false)?.weight(plain)?);
        }
        Ok(Self {
            unscored,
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
        if self.is_scored {
            self.find_scored(segment, documents, scores)?;
        } else {
            self.wanted
                .for_each_no_score(segment, &mut |block| documents.extend_from_slice(block))?;
        }

        let mut unwanted = self.unwanted.scorer(segment, 1.0)?;
        if unwanted.doc() == TERMINATED && !segment.has_deletes() {
            return Ok(());
        }
        let mut next_unwanted = unwanted.doc();
        let mut is_kept = |document: DocId| {
            if next_unwanted < document {
                next_unwanted = unwanted.seek(document);
            }
            next_unwanted != document && !segment.is_deleted(document)
        };
        let mut kept = 0;
        for place in 0..documents.len() {
            if is_kept(documents[place]) {
                documents[kept] = documents[place];
                if self.is_scored {
                    scores[kept] = scores[place];
                }
                kept += 1;
            }
        }
        documents.truncate(kept);
        scores.truncate(kept);
        Ok(())
    }

    fn find_scored(
        &self,
        segment: &SegmentReader,
        documents: &mut Vec<DocId>,
        scores: &mut Vec<Score>,
    ) -> Result<()> {
        let mut unscored = Vec::new();
        if let Some(weight) = &self.unscored {
            weight.for_each_no_score(segment, &mut |block| unscored.extend_from_slice(block))?;
        }
        let mut unscored = unscored.into_iter().peekable();
        self.wanted.for_each(segment, &mut |document, score| {
            while let Some(other) = unscored.next_if(|other| *other <= document) {
                if other < document {
                    documents.push(other);
                    scores.push(0.0);
                }
            }
            documents.push(document);
            scores.push(score);
        })?;
        documents.extend(unscored);
        scores.resize(documents.len(), 0.0);
        Ok(())
    }
}

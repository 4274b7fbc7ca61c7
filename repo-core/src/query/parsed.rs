//! A query as it was understood, with what its asker should be told.

use std::ops::Range;

use jiff::Timestamp;

use super::{Dialect, Field, Filter, Languages, Searchable, dialect::Reading, notes::Notes, parse};
use crate::{Case, CaseIds, Error, Result, limits};

/// A parsed query, and what could not be understood in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// What it matches.
    pub filter: Filter,
    /// The languages whose word forms it looks for, if it looks for any.
    pub languages: Option<Languages>,
    notes: Notes,
}

impl Query {
    /// Any text is a query; only one past a limit is refused. An empty one matches everything.
    pub fn parse(text: &str, dialect: &Dialect) -> Result<Self> {
        if text.len() > limits::QUERY_BYTES {
            return Err(Error::invalid(format!(
                "the query takes {} bytes; shorten it to {}",
                text.len(),
                limits::QUERY_BYTES
            )));
        }
        let (filter, notes) = parse::parse(text, dialect)?;
        let terms = filter.clauses().div_ceil(2);
        if terms <= limits::QUERY_TERMS {
            let languages = filter.has_word_forms().then_some(dialect.languages);
            return Ok(Self {
                filter,
                languages,
                notes,
            });
        }
        if !dialect.has_word_forms() {
            return Err(Error::invalid(format!(
                "the query has {terms} terms; shorten it to {}",
                limits::QUERY_TERMS
            )));
        }

        let exact = Dialect {
            reading: Reading::ExactWords,
            ..dialect.clone()
        };
        let mut query = Self::parse(text, &exact)?;
        query.notes.is_too_long_for_forms = true;
        Ok(query)
    }

    /// For a query that changes something, or is stored, where a warning would come too late.
    pub fn parse_strictly(text: &str, dialect: &Dialect) -> Result<Self> {
        let query = Self::parse(text, dialect)?;
        match query.notes.doubts.first() {
            Some(doubt) => Err(Error::invalid(format!("the query is not clear: {doubt}"))),
            None => Ok(query),
        }
    }

    /// Why the answer may not be what was meant. There may be more to say if nothing matches.
    pub fn warnings(&self, has_matches: bool) -> Vec<String> {
        let mut warnings = self.notes.doubts.clone();
        if self.notes.is_too_long_for_forms {
            let warning = "the query is so long that its words and numbers match only as they are written; shorten it to find their other forms";
            warnings.push(warning.to_owned());
        }
        if !has_matches {
            warnings.extend_from_slice(&self.notes.hints);
            warnings.extend(self.excluded_form());
        }
        warnings
    }

    /// In `invoice -invoices`, the second word leaves out all that the first finds.
    fn excluded_form(&self) -> Option<String> {
        let word = self.notes.excluded_word.as_ref()?;
        let mut alone = Searchable::default();
        alone.add_words(word);
        self.prepare(&mut alone);
        let mut wanted = self.filter.wanted_leaves().into_iter();
        wanted.any(|leaf| leaf.matches(&alone)).then(|| {
            format!("-{word} leaves out its other forms too; write -\"{word}\" for that form alone")
        })
    }

    /// Whether a hit need not match every clause, so that a misspelled one can go unnoticed.
    pub fn has_optional_clauses(&self) -> bool {
        self.notes.has_optional_clauses
    }

    /// Whether it gives this field a value that it did not read as a date.
    pub fn is_undated(&self, field: &Field) -> bool {
        self.notes.undated.contains(field)
    }

    /// The fields that it names, each with its name as it was typed.
    pub fn fields(&self) -> &[(String, Field)] {
        &self.notes.fields
    }

    /// Where in its text the words are that could be misspelled.
    pub fn words(&self) -> &[Range<usize>] {
        &self.notes.words
    }

    /// Whether the document matches. It gains its word forms, if the query needs them.
    pub fn matches(&self, document: &mut Searchable) -> bool {
        self.prepare(document);
        self.filter.matches(document)
    }

    /// Whether a document matches whatever its text is. `None` if that depends on its text.
    pub(crate) fn decide_without_text(&self, document: &mut Searchable) -> Option<bool> {
        self.prepare(document);
        self.filter.decide_without_text(document)
    }

    /// False if the case's own fields rule out every document in it.
    pub(crate) fn may_match_in(&self, case: &Case, case_ids: CaseIds) -> bool {
        self.filter.may_match_given(|| {
            let mut shared = Searchable::shared_in(case, case_ids);
            self.prepare(&mut shared);
            shared
        })
    }

    fn prepare(&self, document: &mut Searchable) {
        if let Some(languages) = self.languages {
            document.add_word_forms(languages);
        }
    }
}

impl Filter {
    /// The filter of a [`Query`] about documents, with days in UTC and no stemming.
    pub fn parse(query: &str, case_ids: CaseIds) -> Result<Self> {
        Self::parse_in(query, &Dialect::documents(case_ids, Timestamp::now()))
    }

    /// As [`Self::parse`], in another dialect.
    pub fn parse_in(query: &str, dialect: &Dialect) -> Result<Self> {
        Ok(Query::parse(query, dialect)?.filter)
    }

    /// How many clauses an engine makes of it, of which Lucene takes 1,024. Words are sought in two fields.
    fn clauses(&self) -> usize {
        match self {
            Self::And(filters) | Self::Or(filters) => filters.iter().map(Self::clauses).sum(),
            Self::Not(filter) => filter.clauses(),
            Self::Terms(_) | Self::Range { .. } if self.word_pattern().is_none() => 1,
            _ => 2,
        }
    }
}

//! How clauses combine, and those that are words.

use super::{
    parser::{NamedField, Parser},
    scanner::Scanner,
};
use crate::{
    Error, Result, limits,
    query::{Dialect, Filter, compile::words, notes::Notes},
};

/// An IBAN has up to nine groups.
const NUMBER_PIECES: usize = 10;

pub(in crate::query) fn parse(query: &str, dialect: &Dialect) -> Result<(Filter, Notes)> {
    if query.trim().is_empty() {
        return Ok((Filter::EVERYTHING, Notes::default()));
    }
    let mut parser = Parser {
        query,
        input: Scanner {
            rest: query,
            depth: 0,
        },
        dialect,
        notes: Notes::default(),
        is_negated: false,
        compared: None,
    };
    // There is none if the query holds nothing to match, such as punctuation alone.
    let filter = parser.sequence(None)?.unwrap_or(Filter::NOTHING);
    Ok((filter, parser.notes))
}

impl<'a> Parser<'a> {
    /// Clauses up to a closing bracket. `OR` binds tighter than the implied `AND`, so
    /// `roof hail OR wind` wants a roof. Inside `field:( … )`, bare values belong to `field`.
    fn sequence(&mut self, field: Option<&NamedField>) -> Result<Option<Filter>> {
        let mut required: Vec<Vec<Filter>> = Vec::new();
        let mut after_or = false;
        self.compared = None;
        loop {
            self.input.skip_spaces();
            if self.input.rest.is_empty() || (self.input.depth > 0 && self.input.eat(")")) {
                break;
            }
            // With no clause before it, an operator is an ordinary word.
            if !required.is_empty() {
                if self.input.operator("OR") {
                    after_or = true;
                    self.notes.has_optional_clauses = true;
                    continue;
                }
                if self.input.operator("AND") {
                    continue;
                }
                if { self.input }.operator("or") && !self.dialect.is_literal() {
                    let doubt = "\"or\" is searched for as a word; write OR for either of two, or put it in quotes";
                    self.notes.doubt(doubt.to_owned());
                }
            }
            let number = match field {
                None => self.spaced_number(),
                Some(_) => None,
            };
            let clause = match number {
                Some(number) => Some(number),
                None => self.clause(field)?,
            };
            if let Some(clause) = clause {
                match required.last_mut() {
                    Some(alternatives) if after_or => alternatives.push(clause),
                    _ => required.push(vec![clause]),
                }
                after_or = false;
            }
        }

        if required.is_empty() {
            return Ok(None);
        }
        let clauses = required.into_iter().map(Filter::any).collect();
        Ok(Some(Filter::all(clauses)))
    }

    /// Pieces that together are one number, as in `(555) 123 4567`. Each may still be a word of its own.
    fn spaced_number(&mut self) -> Option<Filter> {
        let is_part = |piece: &str| {
            piece.contains(char::is_numeric)
                && !piece.starts_with('-')
                && piece.matches('(').count() == piece.matches(')').count()
                && piece
                    .chars()
                    .all(|c| c.is_alphanumeric() || "+-./,'’()".contains(c))
        };
        let pieces = self.input.pieces(NUMBER_PIECES + 1);
        let count = pieces
            .iter()
            .take_while(|(piece, _)| is_part(piece))
            .count();
        // `OR` takes only the piece beside it.
        let is_beside_or = self.input.since(self.start()).trim_end().ends_with("OR")
            || pieces.get(count).is_some_and(|(piece, _)| *piece == "OR");
        if !(2..=NUMBER_PIECES).contains(&count) || is_beside_or {
            return None;
        }

        let (_, end) = pieces[count - 1];
        let number = words::number(end.since(self.input), self.dialect)?;
        let apart = pieces[..count]
            .iter()
            .filter_map(|(piece, _)| words::bare(piece, self.dialect));
        self.input = end;
        Some(Filter::Or(vec![Filter::all(apart.collect()), number]))
    }

    fn start(&self) -> Scanner<'a> {
        Scanner {
            rest: self.query,
            depth: 0,
        }
    }

    fn clause(&mut self, field: Option<&NamedField>) -> Result<Option<Filter>> {
        let rest = self.input.rest;
        let is_number = field.is_some()
            && rest
                .get(1..)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let negates =
            |rest: &&str| rest.starts_with(|c: char| !c.is_whitespace() && c != '-' && c != ')');
        let is_negated = match rest.strip_prefix('-').filter(negates) {
            Some(_) if !is_number => self.input.eat("-"),
            _ => self.input.operator("NOT"),
        };
        if !is_negated {
            return self.atom(field);
        }
        self.notes.has_optional_clauses = true;
        self.is_negated = !self.is_negated;
        let filter = self.atom(field);
        self.is_negated = !self.is_negated;
        Ok(filter?.map(|filter| Filter::Not(Box::new(filter))))
    }

    fn atom(&mut self, outer: Option<&NamedField>) -> Result<Option<Filter>> {
        let start = self.input;
        let compared = self.compared.take().filter(|_| self.is_at_bound());
        let named = compared.or_else(|| self.field_name());
        let field = named.as_ref().or(outer);
        if self.input.eat("(") {
            return self.group(field);
        }
        if let Some(field) = field {
            let filter = self.condition(field);
            let has_sign = self.input.since(start).contains(['<', '>', '≤', '≥']);
            self.compared = named.clone().filter(|_| has_sign);
            // `Insured: Smith` may as well be pasted from a letter.
            let as_words = named
                .filter(|named| named.may_be_words)
                .and_then(|_| words::in_a_row(self.input.since(start), false));
            return Ok(match (filter, as_words) {
                (Some(filter), Some(words)) => Some(Filter::any(vec![filter, words])),
                (filter, words) => filter.or(words),
            });
        }

        let bound = { self.input }.bare();
        if self.is_at_bound() && bound.contains(char::is_numeric) {
            self.notes.doubt(format!("{bound} follows no field, and was searched for as a word; write it like amount:{bound}"));
        }
        let filter = match self.input.quoted() {
            Some(phrase) => words::phrase(&phrase, self.proximity()?, self.dialect),
            None => match self.input.bare() {
                "*" => Some(Filter::EVERYTHING),
                text => words::bare(text, self.dialect),
            },
        };
        self.note_words(start);
        Ok(filter)
    }

    /// Notes where the whole words are that have been taken since `start`.
    fn note_words(&mut self, start: Scanner<'a>) {
        let taken = self.input.since(start);
        if self.is_negated
            && taken.chars().all(char::is_alphabetic)
            && self.dialect.has_word_forms()
        {
            self.notes
                .excluded_word
                .get_or_insert_with(|| taken.to_owned());
        }
        if self.is_negated || taken.contains('*') {
            return;
        }
        let offset = start.since(self.start()).len();
        crate::words::for_each(taken, |word| {
            if word
                .text
                .starts_with(|c: char| c.is_alphabetic() && !crate::words::is_unspaced(c))
            {
                self.notes
                    .words
                    .push(offset + word.span.start..offset + word.span.end);
            }
        });
    }

    fn group(&mut self, field: Option<&NamedField>) -> Result<Option<Filter>> {
        if self.input.depth == limits::QUERY_DEPTH {
            return Err(Error::invalid(format!(
                "the query nests brackets more than {} deep; simplify it",
                limits::QUERY_DEPTH
            )));
        }
        self.input.depth += 1;
        let filter = self.sequence(field);
        self.input.depth -= 1;
        filter
    }

    fn proximity(&mut self) -> Result<u32> {
        if !self.input.eat("~") {
            return Ok(0);
        }
        let start = self.input;
        self.input.rest = start.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = self.input.since(start);
        if digits.is_empty() {
            return Ok(0);
        }
        match digits.parse::<u32>() {
            Ok(slop) if slop <= limits::QUERY_PROXIMITY => Ok(slop),
            _ => Err(Error::invalid(format!(
                "~{digits} is too far; use at most ~{}, or search for the words apart",
                limits::QUERY_PROXIMITY
            ))),
        }
    }
}

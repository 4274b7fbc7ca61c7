//! The clauses that name a field, in all the ways that people write them.

use super::{
    parser::{NamedField, Parser},
    scanner::{QUOTES, Scanner},
};
use crate::query::{
    Field, Filter,
    compile::{
        fields::{Comparison, Condition, Value},
        spans::Readings,
        words,
    },
};

/// After one of these, a field's name may be in quotes.
const BEFORE_QUOTED_NAME: [&str; 3] = ["attr.", "@case.", "@case.attr."];

/// What a pasted subject begins with.
const REPLY_PREFIXES: [&str; 5] = ["re", "fw", "fwd", "aw", "wg"];

const SIGNS: [(&str, Comparison); 6] = [
    (">=", Comparison::AtLeast),
    ("<=", Comparison::AtMost),
    ("≥", Comparison::AtLeast),
    ("≤", Comparison::AtMost),
    (">", Comparison::Above),
    ("<", Comparison::Below),
];

const RANGE_MARKS: [&str; 5] = ["..", " to ", " TO ", " - ", " – "];

/// `1 March 2024 .. 31 March 2024` has this many.
const VALUE_PIECES: usize = 7;

impl Parser<'_> {
    /// Takes a field's name, and what stands between it and its value or its sign.
    pub fn field_name(&mut self) -> Option<NamedField> {
        let mut ahead = self.input;
        let mut named = self.name(&mut ahead)?;
        let has_colon = ahead.eat(":");
        let is_tight = has_colon
            && ahead
                .rest
                .starts_with(|c: char| !c.is_whitespace() && !")\\".contains(c))
            && !ahead.rest.starts_with("//");
        if named.fields.is_empty() {
            if let (true, false, Err(error)) = (
                is_tight,
                self.dialect.is_literal(),
                self.dialect.field(&named.name),
            ) {
                self.notes
                    .doubt(format!("{error}; it was searched for as words"));
            }
            return None;
        }
        if !is_tight {
            named.is_loose = true;
            named.may_be_words = self.loose_value(&named, has_colon, &mut ahead)?;
        }
        self.input = ahead;
        if let Some(field) = named.fields.last() {
            self.notes.fields.push((named.name.clone(), field.clone()));
        }
        Some(named)
    }

    /// It has no fields if it is a name with `@` that does not exist.
    fn name(&self, ahead: &mut Scanner<'_>) -> Option<NamedField> {
        let start = *ahead;
        let is_head = |head: &&str| {
            let parts = start.rest.split_at_checked(head.len());
            parts.is_some_and(|(first, rest)| {
                first.eq_ignore_ascii_case(head) && rest.starts_with(QUOTES)
            })
        };
        let mut names = Vec::new();
        if let Some(head) = BEFORE_QUOTED_NAME.into_iter().find(is_head) {
            ahead.rest = &start.rest[head.len()..];
            names.push(format!("{head}\"{}\"", ahead.quoted()?));
        } else if !self.dialect.is_literal()
            && let Some(name) = ahead.quoted()
        {
            // `"Loss date": see below` is a phrase, and `"roof" > 5` too.
            if !ahead.rest.starts_with(':') {
                return None;
            }
            names = vec![name.trim().replace(' ', "_"), name];
            names.dedup();
        } else {
            ahead.eat("@");
            if !ahead.rest.starts_with(char::is_alphabetic) {
                return None;
            }
            let is_in_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
            ahead.rest = ahead.rest.trim_start_matches(is_in_name);
            names.push(ahead.since(start).to_owned());
        }
        let fields = names
            .iter()
            .filter_map(|name| self.dialect.field(name).ok());
        Some(NamedField {
            name: ahead.since(start).to_owned(),
            fields: fields.collect(),
            is_loose: false,
            may_be_words: false,
        })
    }

    /// Moves up to the value or the sign of `type: invoice`, `type = invoice` or `amount > 1000`, and says
    /// whether those could be words too. `None` if they can be nothing else.
    fn loose_value(
        &self,
        named: &NamedField,
        has_colon: bool,
        ahead: &mut Scanner<'_>,
    ) -> Option<bool> {
        let has_space = ahead.skip_spaces();
        if self.dialect.is_literal() || (has_colon && !has_space) {
            return None;
        }
        let mut value = *ahead;
        if sign(&mut value).is_some() {
            value.skip_spaces();
            let piece = value.bare();
            let is_typed = piece.contains(char::is_numeric)
                || Readings::of(named.fields.first()?, piece, self.dialect).is_typed()
                || self
                    .spaced_value(named.fields.first()?, &mut { *ahead })
                    .is_some();
            return (has_colon || is_typed).then_some(false);
        }

        let is_reply = REPLY_PREFIXES.contains(&named.name.to_lowercase().as_str());
        let has_sign = has_colon || value.eat("!=") || value.eat("=") || value.eat(":");
        value.skip_spaces();
        let is_group = value.rest.starts_with('(');
        let piece = value.bare();
        let is_operator = matches!(piece, "OR" | "AND" | "NOT");
        let is_condition = piece.starts_with(|c: char| c.is_alphabetic() || "@-".contains(c))
            && piece.contains(':');
        let is_value =
            !(piece.is_empty() || piece.starts_with("//") || is_operator || is_condition);
        if !has_sign || !is_value || is_reply {
            return None;
        }
        if !has_colon && ahead.eat(":") {
            ahead.skip_spaces();
        }
        Some(!is_group && !ahead.rest.starts_with("!="))
    }

    /// Whether a sign and a number or a date come next.
    pub fn is_at_bound(&self) -> bool {
        let mut ahead = self.input;
        sign(&mut ahead).is_some() && !self.dialect.is_literal() && self.is_at_typed(ahead)
    }

    fn is_at_typed(&self, mut ahead: Scanner<'_>) -> bool {
        ahead.skip_spaces();
        Readings::of(&Field::attribute("any"), ahead.bare(), self.dialect).is_typed()
    }

    /// Takes a field's value, with any sign before it.
    pub fn condition(&mut self, named: &NamedField) -> Option<Filter> {
        let start = self.input;
        let mut filters = Vec::new();
        let mut is_unequal = false;
        for field in &named.fields {
            self.input = start;
            let mut value = start;
            let has_not = value.eat("!=");
            // Straight after a colon, as in `name:=total`, it may be the start of a text.
            if (has_not || value.eat("==") || value.eat("="))
                && !self.dialect.is_literal()
                && (named.is_loose || self.is_at_typed(value))
            {
                is_unequal = has_not;
                value.skip_spaces();
                self.input = value;
            }
            filters.push(self.field_value(field, &named.name)?);
        }
        let filter = Filter::any(filters);
        self.notes.has_optional_clauses |= is_unequal;
        Some(if is_unequal {
            Filter::Not(filter.into())
        } else {
            filter
        })
    }

    fn field_value(&mut self, field: &Field, name: &str) -> Option<Filter> {
        let is_literal = self.dialect.is_literal();
        let comparison = sign(&mut self.input);
        if comparison.is_some() && !is_literal {
            self.input.skip_spaces();
        }

        let mut ahead = self.input;
        let quoted = ahead.quoted();
        let mut as_words = None;
        let value = if let Some(text) = &quoted {
            match comparison {
                Some(comparison) => Value::Compare(comparison, text),
                None if ahead.eat("*") => Value::Prefix(text),
                None => Value::Whole(text),
            }
        } else if let Some(range) = bracketed_range(&mut ahead).filter(|_| !is_literal) {
            range
        } else {
            ahead = self.input;
            let spaced = self.spaced_value(field, &mut ahead);
            match (comparison, spaced.unwrap_or_else(|| ahead.bare())) {
                (Some(comparison), text) => Value::Compare(comparison, text),
                (None, "") => return None,
                (None, text) => match self.spaced_range(field, text) {
                    Some((low, high)) => Value::between(low, high, text),
                    None => {
                        as_words = text.split_once(' ').filter(|_| field.is_attribute());
                        Value::unquoted(text)
                    }
                },
            }
        };
        self.input = ahead;

        let mut condition = Condition {
            field,
            name,
            is_quoted: quoted.is_some(),
            dialect: self.dialect,
            notes: &mut self.notes,
        };
        let filter = condition.filter(value);
        // In `insured:May 2024`, May is a name.
        Some(match as_words {
            Some((first, rest)) => {
                let mut apart = vec![condition.filter(Value::Whole(first))];
                apart.extend(words::in_a_row(rest, false));
                Filter::Or(vec![filter, Filter::all(apart)])
            }
            None => filter,
        })
    }

    /// Takes the longest value with spaces in it that is a date, an amount or a range.
    fn spaced_value<'a>(&self, field: &Field, ahead: &mut Scanner<'a>) -> Option<&'a str> {
        if self.dialect.is_literal() {
            return None;
        }
        let mut start = *ahead;
        sign(&mut start);
        start.skip_spaces();
        let is_value = |text: &str| {
            Readings::of(field, text, self.dialect).is_typed()
                || self.spaced_range(field, text).is_some()
        };
        let pieces = start.pieces(VALUE_PIECES);
        let mut ends = pieces.iter().skip(1).rev();
        // `100 -` would be a negative amount.
        let (_, end) =
            ends.find(|(piece, end)| !piece.starts_with('-') && is_value(end.since(start)))?;
        *ahead = *end;
        Some(end.since(start))
    }

    /// The ends of a range with spaces in it, such as `1000 to 2000`.
    fn spaced_range<'a>(&self, field: &Field, text: &'a str) -> Option<(&'a str, &'a str)> {
        let is_typed = |end: &str| Readings::of(field, end, self.dialect).is_typed();
        RANGE_MARKS
            .iter()
            .filter_map(|mark| text.split_once(mark).filter(|_| text.contains(' ')))
            .find(|(low, high)| is_typed(low) && is_typed(high))
    }
}

fn sign(ahead: &mut Scanner<'_>) -> Option<Comparison> {
    let (_, comparison) = SIGNS.into_iter().find(|(sign, _)| ahead.eat(sign))?;
    Some(comparison)
}

/// `[1000 TO 2000]`, as Lucene has it.
fn bracketed_range<'a>(ahead: &mut Scanner<'a>) -> Option<Value<'a>> {
    let (inside, rest) = ahead.rest.strip_prefix('[')?.split_once(']')?;
    let (low, high) = inside.split_once(" TO ")?;
    ahead.rest = rest;
    Some(Value::between(low, high, inside))
}

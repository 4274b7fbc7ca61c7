//! The query grammar. Whatever does not fit it is text, so there are no syntax errors.

use jiff::Timestamp;

use super::{
    Dialect, Field, Filter,
    compile::{self, Comparison, Value},
};
use crate::{CaseIds, Error, Result, limits};

impl Filter {
    /// Any text is a query; only one past a limit is refused. An empty one matches everything.
    pub fn parse(query: &str, case_ids: CaseIds) -> Result<Self> {
        Self::parse_in(query, &Dialect::documents(case_ids, Timestamp::now()))
    }

    /// As [`Self::parse`], for a query about something else than documents, or at another time.
    pub fn parse_in(query: &str, dialect: &Dialect) -> Result<Self> {
        if query.len() > limits::QUERY_BYTES {
            return Err(Error::invalid(format!(
                "the query takes {} bytes; shorten it to {}",
                query.len(),
                limits::QUERY_BYTES
            )));
        }
        if query.trim().is_empty() {
            return Ok(Self::EVERYTHING);
        }
        let filter = parse(query, dialect)?.unwrap_or(Self::NOTHING);
        let leaves = filter.leaves();
        if leaves > limits::QUERY_TERMS {
            return Err(Error::invalid(format!(
                "the query has {leaves} terms; shorten it to {}",
                limits::QUERY_TERMS
            )));
        }
        Ok(filter)
    }

    fn leaves(&self) -> usize {
        match self {
            Self::And(filters) | Self::Or(filters) => filters.iter().map(Self::leaves).sum(),
            Self::Not(filter) => filter.leaves(),
            _ => 1,
        }
    }
}

/// `None` if the query holds nothing to match, such as punctuation alone.
fn parse(query: &str, dialect: &Dialect) -> Result<Option<Filter>> {
    Parser {
        rest: query,
        dialect,
        depth: 0,
    }
    .sequence(None)
}

/// Word processors turn straight quotes into these.
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// After one of these, a field's name may be in quotes.
const BEFORE_QUOTED_NAME: [&str; 3] = ["attr.", "@case.", "@case.attr."];

struct Parser<'a> {
    rest: &'a str,
    dialect: &'a Dialect,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Clauses up to a closing bracket. `OR` binds tighter than the implied `AND`, so
    /// `roof hail OR wind` wants a roof. Inside `field:( … )`, bare values belong to `field`.
    fn sequence(&mut self, field: Option<&Field>) -> Result<Option<Filter>> {
        let mut required: Vec<Vec<Filter>> = Vec::new();
        let mut after_or = false;
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || (self.depth > 0 && self.eat(")")) {
                break;
            }
            // With no clause before it, an operator is an ordinary word.
            if !required.is_empty() {
                if self.operator("OR") {
                    after_or = true;
                    continue;
                }
                if self.operator("AND") {
                    continue;
                }
            }
            if let Some(clause) = self.clause(field)? {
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

    fn clause(&mut self, field: Option<&Field>) -> Result<Option<Filter>> {
        let is_number = field.is_some()
            && self
                .rest
                .get(1..)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let negates =
            |rest: &&str| rest.starts_with(|c: char| !c.is_whitespace() && c != '-' && c != ')');
        let negated = match self.rest.strip_prefix('-').filter(negates) {
            Some(rest) if !is_number => {
                self.rest = rest;
                true
            }
            _ => self.operator("NOT"),
        };
        let filter = self.atom(field)?;
        Ok(if negated {
            filter.map(|filter| Filter::Not(Box::new(filter)))
        } else {
            filter
        })
    }

    fn atom(&mut self, outer: Option<&Field>) -> Result<Option<Filter>> {
        let named = self.field_name();
        let field = named.as_ref().or(outer);
        if self.eat("(") {
            return self.group(field);
        }
        if let Some(field) = field {
            return Ok(self.field_value(field));
        }
        if let Some(phrase) = self.quoted() {
            return Ok(compile::phrase(&phrase, self.proximity()?));
        }
        Ok(match self.bare() {
            "*" => Some(Filter::EVERYTHING),
            text => compile::bare(text, self.dialect),
        })
    }

    fn group(&mut self, field: Option<&Field>) -> Result<Option<Filter>> {
        if self.depth == limits::QUERY_DEPTH {
            return Err(Error::invalid(format!(
                "the query nests brackets more than {} deep; simplify it",
                limits::QUERY_DEPTH
            )));
        }
        self.depth += 1;
        let filter = self.sequence(field);
        self.depth -= 1;
        filter
    }

    /// Takes `name:` if a value follows at once. `Re: roof` and `https://…` are text.
    fn field_name(&mut self) -> Option<Field> {
        let start = self.rest;
        let is_head = |head: &&str| {
            start
                .split_at_checked(head.len())
                .is_some_and(|(first, rest)| {
                    first.eq_ignore_ascii_case(head) && rest.starts_with(QUOTES)
                })
        };
        let field = match BEFORE_QUOTED_NAME.into_iter().find(is_head) {
            Some(head) => {
                self.rest = &start[head.len()..];
                self.quoted()
                    .and_then(|name| self.dialect.field(&format!("{head}\"{name}\"")).ok())
            }
            None => {
                let body = start.strip_prefix('@').unwrap_or(start);
                self.rest =
                    body.trim_start_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c));
                let name = &start[..start.len() - self.rest.len()];
                self.dialect
                    .field(name)
                    .ok()
                    .filter(|_| body.starts_with(char::is_alphabetic))
            }
        };
        let has_value = self.eat(":")
            && self
                .rest
                .starts_with(|c: char| !c.is_whitespace() && !")\\".contains(c))
            && !self.rest.starts_with("//");
        if field.is_none() || !has_value {
            self.rest = start;
            return None;
        }
        field
    }

    fn field_value(&mut self, field: &Field) -> Option<Filter> {
        let signs = [
            (">=", Comparison::AtLeast),
            ("<=", Comparison::AtMost),
            (">", Comparison::Above),
            ("<", Comparison::Below),
        ];
        let mut comparison = None;
        for (sign, meaning) in signs {
            if self.eat(sign) {
                comparison = Some(meaning);
                break;
            }
        }

        let quoted = self.quoted();
        let value = match (comparison, &quoted) {
            (Some(comparison), _) => {
                Value::Compare(comparison, quoted.as_deref().unwrap_or_else(|| self.bare()))
            }
            (None, Some(text)) if self.eat("*") => Value::Prefix(text),
            (None, Some(text)) => Value::Whole(text),
            (None, None) => match self.bare() {
                "" => return None,
                text => Value::unquoted(text),
            },
        };
        Some(compile::field(field, &value, self.dialect))
    }

    /// Text in quotes, with `\"` and `\\` for those characters. An unclosed quote is no quote.
    fn quoted(&mut self) -> Option<String> {
        let closers: &[char] = if self.rest.starts_with('"') {
            &['"']
        } else {
            &QUOTES
        };
        let mut characters = self.rest.strip_prefix(QUOTES)?.chars();
        let mut text = String::new();
        while let Some(c) = characters.next() {
            if closers.contains(&c) {
                self.rest = characters.as_str();
                return Some(text);
            }
            if c == '\\' && characters.as_str().starts_with(['"', '\\']) {
                text.extend(characters.next());
            } else {
                text.push(c);
            }
        }
        None
    }

    fn proximity(&mut self) -> Result<u32> {
        let Some(after) = self.rest.strip_prefix('~') else {
            return Ok(0);
        };
        self.rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &after[..after.len() - self.rest.len()];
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

    /// Up to white space or the bracket that closes the group.
    fn bare(&mut self) -> &'a str {
        let mut open = 0_usize;
        let end = self.rest.find(|c: char| {
            match c {
                '(' => open += 1,
                ')' if open == 0 => return self.depth > 0,
                ')' => open -= 1,
                _ => {}
            }
            c.is_whitespace()
        });
        let (text, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        text
    }

    /// Takes a capitalised operator if something follows it; otherwise it is a word.
    fn operator(&mut self, name: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(name) else {
            return false;
        };
        if !rest.starts_with(|c: char| c.is_whitespace() || c == '(') {
            return false;
        }
        let rest = rest.trim_start();
        if rest.is_empty() || rest.starts_with(')') {
            return false;
        }
        self.rest = rest;
        true
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }
}

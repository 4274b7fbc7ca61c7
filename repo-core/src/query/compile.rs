//! What each clause of a query means, as a [`Filter`].

use jiff::{ToSpan, civil::DateTime};

use super::{
    Dialect, Field, Filter, LAST_CHARACTER, case_id_parts,
    field::{SEPARATOR, Vocabulary},
    terms::{self, Type},
};
use crate::{
    CaseIds, Scalar,
    words::{self, Link},
};

#[derive(Clone, Copy)]
pub(super) enum Comparison {
    Above,
    AtLeast,
    Below,
    AtMost,
}

/// What follows `field:`.
pub(super) enum Value<'a> {
    Whole(&'a str),
    Prefix(&'a str),
    Compare(Comparison, &'a str),
    /// Either end may be empty. `whole` is the text as typed, which may be a value itself.
    Between {
        low: &'a str,
        high: &'a str,
        whole: &'a str,
    },
}

impl<'a> Value<'a> {
    pub(super) fn unquoted(text: &'a str) -> Self {
        match text.split_once("..") {
            Some((low, high)) => Self::Between {
                low: low.trim_matches('*'),
                high: high.trim_matches('*'),
                whole: text,
            },
            None if text.ends_with('*') => Self::Prefix(text.trim_end_matches('*')),
            None => Self::Whole(text),
        }
    }
}

/// The terms that one value of a query covers: `from`, up to but not including `to`.
struct Span {
    kind: Type,
    from: String,
    to: String,
}

pub(super) fn field(field: &Field, value: &Value<'_>, dialect: &Dialect) -> Filter {
    let filter = compare(field, value, dialect.case_ids);
    if field.is_checkout() {
        let until = Field::built_in("checked_out_until");
        let now = format!("{:.9}", dialect.now);
        let is_unexpired = Value::Compare(Comparison::Above, &now);
        return filter.and(compare(&until, &is_unexpired, dialect.case_ids));
    }
    if field.is_title()
        && let Value::Whole(text) = value
    {
        let has_word = |word: &String| compare(field, &Value::Whole(word), dialect.case_ids);
        let words: Vec<_> = split_words(text).iter().map(has_word).collect();
        if !words.is_empty() {
            return Filter::Or(vec![filter, Filter::all(words)]);
        }
    }
    filter
}

fn compare(field: &Field, value: &Value<'_>, case_ids: CaseIds) -> Filter {
    let text = |text: &str| terms::term(field, Type::Text, &terms::text_key(field, text, case_ids));
    let span =
        |value: &str| typed_span(field, value).unwrap_or_else(|| point(Type::Text, text(value)));
    let first = |span: &Span| terms::term(field, span.kind, "");
    let last = |span: &Span| format!("{}{LAST_CHARACTER}", first(span));
    match *value {
        Value::Whole(value) => match typed_span(field, value) {
            Some(Span {
                kind: Type::Number,
                from,
                ..
            }) => Filter::Terms(vec![text(value), from]),
            Some(Span { from, to, .. }) => {
                Filter::Or(vec![Filter::Terms(vec![text(value)]), range(from, to)])
            }
            None => Filter::Terms(vec![text(value)]),
        },
        Value::Prefix("") => Filter::prefix(format!("{}{SEPARATOR}", field.as_str())),
        Value::Prefix(prefix) => {
            if field.is_time()
                && let Some(Span { from, to, .. }) = typed_span(field, prefix.trim_end_matches('-'))
            {
                return range(from, to);
            }
            let key = terms::text_prefix(field, prefix, case_ids);
            Filter::prefix(terms::term(field, Type::Text, &key))
        }
        Value::Compare(comparison, value) => {
            let span = span(value);
            match comparison {
                Comparison::Above => range(span.to.clone(), last(&span)),
                Comparison::AtLeast => range(span.from.clone(), last(&span)),
                Comparison::Below => range(first(&span), span.from),
                Comparison::AtMost => range(first(&span), span.to),
            }
        }
        Value::Between { low, high, whole } => {
            let end = |value: &str| (!value.is_empty()).then(|| span(value));
            let between = match (end(low), end(high)) {
                (Some(low), Some(high)) if low.kind == high.kind => range(low.from, high.to),
                (Some(_), Some(_)) => range(text(low), point(Type::Text, text(high)).to),
                (Some(low), None) => range(low.from.clone(), last(&low)),
                (None, Some(high)) => range(first(&high), high.to),
                (None, None) => Filter::NOTHING,
            };
            Filter::Or(vec![between, Filter::Terms(vec![text(whole)])])
        }
    }
}

fn range(from: String, to: String) -> Filter {
    if from < to {
        Filter::Range { from, to }
    } else {
        Filter::NOTHING
    }
}

/// No key holds a character below the space, so nothing sorts between a term and this end.
fn point(kind: Type, term: String) -> Span {
    Span {
        kind,
        to: format!("{term} "),
        from: term,
    }
}

/// The value as a number or a date, if it reads as one.
fn typed_span(field: &Field, value: &str) -> Option<Span> {
    let dates = terms::iso_span(value)
        .or_else(|| month(value))
        .or_else(|| year(value).filter(|_| field.is_time()));
    if let Some((start, end)) = dates {
        let term = |time| terms::term(field, Type::Date, &terms::date_key(time));
        return Some(Span {
            kind: Type::Date,
            from: term(start),
            to: term(end),
        });
    }

    let bytes = if field.is_size() {
        size_in_bytes(value)
    } else {
        None
    };
    let number = Scalar::typed(bytes.as_deref().unwrap_or(value));
    if !number.is_number() {
        return None;
    }
    let key = terms::number_key(number.as_str());
    Some(point(Type::Number, terms::term(field, Type::Number, &key)))
}

fn month(value: &str) -> Option<(DateTime, DateTime)> {
    if value.len() != "YYYY-MM".len() {
        return None;
    }
    let (start, _) = terms::iso_span(&format!("{value}-01"))?;
    Some((start, start.saturating_add(1.month())))
}

fn year(value: &str) -> Option<(DateTime, DateTime)> {
    let (start, _) = month(&format!("{value}-01"))?;
    Some((start, start.saturating_add(1.year())))
}

fn size_in_bytes(value: &str) -> Option<String> {
    if !value.ends_with(char::is_alphabetic) {
        return None;
    }
    let size = value.parse::<bytesize::ByteSize>().ok()?;
    Some(size.as_u64().to_string())
}

/// Text with no field and no quotes. Among cases, it may also be a part of an ID.
pub(super) fn bare(text: &str, dialect: &Dialect) -> Option<Filter> {
    let words = words(text.trim_end_matches('*'), text.ends_with('*'))?;
    if dialect.vocabulary == Vocabulary::Cases
        && let Some(id_part) = case_id_parts::filter(text)
    {
        return Some(Filter::Or(vec![words, id_part]));
    }
    Some(words)
}

/// The words of `text` in a row, the last of them perhaps as a prefix.
fn words(text: &str, is_prefix: bool) -> Option<Filter> {
    let mut words = split_words(text);
    let last = words.last()?;
    let ends_in_pair = last.starts_with(words::is_unspaced) && !words::is_lone_character(last);
    if ends_in_pair || !(is_prefix || words::is_lone_character(last)) {
        return Some(Filter::Phrase(words));
    }
    let prefix = words.pop()?;
    // Engines differ in how far they expand a prefix inside a phrase, so a pair's term stands in.
    Some(match words.last() {
        Some(previous) => Filter::And(vec![
            Filter::prefix(terms::pair(previous, &prefix)),
            Filter::Phrase(words),
        ]),
        None => Filter::WordPrefix(prefix),
    })
}

/// Engines agree on proximity only for two words, so each word must be near the one before it.
pub(super) fn phrase(text: &str, slop: u32) -> Option<Filter> {
    let mut parts = split_words(text);
    parts.dedup();
    if slop == 0 || parts.len() < 2 {
        return words(text, false);
    }
    Some(Filter::all(
        parts
            .windows(2)
            .map(|pair| Filter::Near {
                first: pair[0].clone(),
                second: pair[1].clone(),
                slop,
            })
            .collect(),
    ))
}

fn split_words(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut last_link = Link::Apart;
    words::for_each(&words::normalize(text), |word| {
        found.push(word.text.to_owned());
        last_link = word.link;
    });
    // A document's run may go on where the query's ends, so the closing lone character is dropped.
    if last_link == Link::Overlapping {
        found.pop();
    }
    found
}

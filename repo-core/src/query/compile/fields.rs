//! The clauses of a query that name a field.

use super::{
    amounts,
    spans::{Readings, Span},
    words::with_spellings,
};
use crate::{
    TextStatus,
    query::{
        Dialect, Field, Filter,
        field::SEPARATOR,
        notes::Notes,
        terms::{self, Type},
        text::field_words,
    },
};

#[derive(Clone, Copy)]
pub(in crate::query) enum Comparison {
    Above,
    AtLeast,
    Below,
    AtMost,
}

/// What follows `field:`.
#[derive(Clone, Copy)]
pub(in crate::query) enum Value<'a> {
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
    pub fn unquoted(text: &'a str) -> Self {
        match text.split_once("..") {
            Some((low, high)) => Self::between(low, high, text),
            None if text.ends_with('*') => Self::Prefix(text.trim_end_matches('*')),
            None => Self::Whole(text),
        }
    }

    pub fn between(low: &'a str, high: &'a str, whole: &'a str) -> Self {
        Self::Between {
            low: low.trim().trim_matches('*'),
            high: high.trim().trim_matches('*'),
            whole,
        }
    }
}

/// One field of a query, and where to say what its value leaves in doubt.
pub(in crate::query) struct Condition<'a> {
    pub field: &'a Field,
    /// The field's name, as it was typed.
    pub name: &'a str,
    /// Quotes say that a value is meant just as it stands.
    pub is_quoted: bool,
    pub dialect: &'a Dialect,
    pub notes: &'a mut Notes,
}

impl Condition<'_> {
    pub fn filter(&mut self, value: Value<'_>) -> Filter {
        let filter = match value {
            Value::Whole(text) => self.whole(text),
            Value::Prefix(start) => self.prefix(start),
            Value::Compare(comparison, text) => self.compare(comparison, text),
            Value::Between { low, high, whole } => {
                Filter::any(vec![self.between(low, high), self.is_text(whole)])
            }
        };
        if self.field.is_checkout() {
            return filter.and(self.is_unexpired());
        }
        filter
    }

    fn is_unexpired(&self) -> Filter {
        let until = Field::built_in("checked_out_until");
        let now = terms::date_key(terms::utc(self.dialect.now));
        range(
            Span::point(&until, Type::Date, &now).to,
            Span::everything(&until, Type::Date).to,
        )
    }

    fn doubt(&mut self, message: &str) {
        if !self.dialect.is_literal() {
            self.notes.doubt(format!("for {}, {message}", self.name));
        }
    }

    fn text_span(&self, text: &str) -> Span {
        let key = terms::text_key(self.field, text, self.dialect.case_ids);
        Span::point(self.field, Type::Text, &key)
    }

    fn is_text(&self, text: &str) -> Filter {
        Filter::Terms(vec![self.text_span(text).from])
    }

    fn begins_with(&self, start: &str) -> Filter {
        let key = terms::text_prefix(self.field, start, self.dialect.case_ids);
        Filter::prefix(terms::term(self.field, Type::Text, &key))
    }

    /// The value as a number or a date. `may_be_text` says whether it has a use if it is neither.
    fn spans(&mut self, text: &str, may_be_text: bool) -> Vec<Span> {
        let Readings { spans, doubt, .. } = Readings::of(self.field, text, self.dialect);
        if spans.iter().all(|span| span.kind == Type::Number) && (doubt.is_none() || self.is_quoted)
        {
            self.notes.undated.push(self.field.clone());
        }
        let is_meant_as_text = may_be_text && self.is_quoted && self.field.is_attribute();
        match doubt {
            _ if is_meant_as_text => {}
            Some(doubt) => self.doubt(&doubt),
            None if !spans.is_empty() => {}
            None if self.field.is_time() => self.doubt(&format!(
                "{text:?} is not a date; write it like 2024, 2024-03 or 2024-03-25"
            )),
            None if self.field.is_number() => self.doubt(&format!(
                "{text:?} is not a number; write it like 1000 or, for a size, 2MB"
            )),
            None => {}
        }
        spans
    }

    fn whole(&mut self, text: &str) -> Filter {
        let mut exact = vec![self.text_span(text).from];
        let mut filters = Vec::new();
        for Span { kind, from, to } in self.spans(text, true) {
            match kind {
                Type::Number => exact.push(from),
                _ => filters.push(range(from, to)),
            }
        }
        filters.push(Filter::Terms(exact));
        filters.extend(self.by_words(text));
        if !self.dialect.is_literal() {
            filters.extend(self.with_sub_folders(text));
            self.check_whole(text);
        }
        Filter::any(filters)
    }

    fn by_words(&self, text: &str) -> Option<Filter> {
        if !self.field.has_words() || (self.dialect.is_literal() && !self.field.is("title")) {
            return None;
        }
        // An address is no list of words: `a@b.example` must not find mail from `b@a.example`.
        if self.field.has_addresses() && text.contains('@') {
            return field_words::domain_filter(self.field, text);
        }
        let words = with_spellings(text);
        let has_forms = self.dialect.has_word_forms() && !self.is_quoted;
        let languages = has_forms.then_some(self.dialect.languages);
        let by_words =
            (!words.is_empty()).then(|| field_words::filter(self.field, &words, languages));
        match field_words::domain_filter(self.field, text) {
            // `ann.lee` is no domain, but the start of an address.
            Some(by_domain) if self.field.has_addresses() => Some(Filter::Or(vec![
                by_domain,
                self.begins_with(&format!("{text}@")),
            ])),
            _ => by_words,
        }
    }

    /// `folder:repairs/` is that folder, and all below it.
    fn with_sub_folders(&self, text: &str) -> Option<Filter> {
        let folder = text.strip_suffix('/').filter(|_| self.field.is("folder"))?;
        Some(Filter::Or(vec![
            self.is_text(folder),
            self.begins_with(text),
        ]))
    }

    /// Notes the values that are well formed, and yet cannot be what was meant.
    fn check_whole(&mut self, text: &str) {
        let choices = if self.field.is("text") {
            TextStatus::ALL.iter().map(|status| status.name()).collect()
        } else if self.field.is("status") {
            vec!["open", "closed"]
        } else {
            Vec::new()
        };
        if !choices.is_empty() && !choices.contains(&text.to_lowercase().as_str()) {
            self.doubt(&format!(
                "there is no {text:?}; use one of {}",
                choices.join(", ")
            ));
        }
        if self.is_quoted {
            return;
        }

        let name = self.name;
        let number = |text: &str| amounts::read(self.field, text)?.number.parse::<f64>().ok();
        let range = text.split_once(['-', '–']).filter(|(low, high)| {
            number(low)
                .zip(number(high))
                .is_some_and(|(low, high)| low < high)
        });
        self.check_stars(text);
        if self.field.is("folder") && !text.ends_with('/') {
            self.notes.hint(format!(
                "{name}:{text} leaves out that folder's sub-folders; {name}:{text}/ takes them too"
            ));
        } else if self.field.is("media_type") && !text.contains('/') {
            self.notes.hint(format!(
                "{name} is written like application/pdf; for a kind of file, write @kind:pdf"
            ));
        } else if let Some((low, high)) = range
            && self.field.is_attribute()
        {
            self.notes.hint(format!(
                "{name}:{text} looks for just that text; for a range, write {name}:{low}..{high}"
            ));
        }
    }

    fn prefix(&mut self, start: &str) -> Filter {
        if start.is_empty() {
            return Filter::prefix(format!("{}{SEPARATOR}", self.field.as_str()));
        }
        if self.field.is_time() {
            let spans = self.spans(start.trim_end_matches('-'), false);
            if !spans.is_empty() {
                return Filter::any(
                    spans
                        .into_iter()
                        .map(|span| range(span.from, span.to))
                        .collect(),
                );
            }
        }
        let mut filters = vec![self.begins_with(start)];
        if !self.dialect.is_literal() && !self.is_quoted {
            if self.field.has_words()
                && start.chars().all(char::is_alphanumeric)
                && let [(word, _)] = &with_spellings(start)[..]
            {
                filters.push(field_words::prefix_filter(self.field, word));
            }
            self.check_stars(start);
        }
        Filter::any(filters)
    }

    fn check_stars(&mut self, text: &str) {
        let is_domain =
            self.field.has_addresses() && field_words::domain_filter(self.field, text).is_some();
        if text.matches('*').count() > usize::from(is_domain && text.starts_with('*')) {
            self.doubt(&format!("the * of {text} is read as a character, since only a value's end can be left open; search for words instead"));
        }
    }

    /// One end of a comparison or of a range. With no spans, it matches nothing.
    fn bound(&mut self, text: &str) -> Vec<Span> {
        let spans = self.spans(text, false);
        if !spans.is_empty() {
            return spans;
        }
        if self.dialect.is_literal() {
            return vec![self.text_span(text)];
        }
        if self.field.is_time()
            || self.field.is_number()
            || Readings::of(self.field, text, self.dialect).is_date
        {
            return Vec::new();
        }
        // A padded number, such as `000123`, is stored as text, and is in order as text.
        let is_padded = text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        if !self.field.is_attribute() || self.is_quoted || is_padded {
            return vec![self.text_span(text)];
        }
        if text.starts_with(char::is_alphabetic) {
            self.doubt(&format!("{text:?} is neither a number nor a date, so it is compared with text, by the alphabet; put it in quotes if that is meant"));
            return vec![self.text_span(text)];
        }
        self.doubt(&format!("{text:?} is neither a number nor a date; write it like 1250.50 or 2024-03-25, or put it in quotes to compare text"));
        Vec::new()
    }

    fn compare(&mut self, comparison: Comparison, text: &str) -> Filter {
        let field = self.field;
        let ranges = self.bound(text).into_iter().map(|span| {
            let all = Span::everything(field, span.kind);
            match comparison {
                Comparison::Above => range(span.to, all.to),
                Comparison::AtLeast => range(span.from, all.to),
                Comparison::Below => range(all.from, span.from),
                Comparison::AtMost => range(all.from, span.to),
            }
        });
        Filter::any(ranges.collect())
    }

    fn between(&mut self, low: &str, high: &str) -> Filter {
        match (low, high) {
            ("", "") => return Filter::NOTHING,
            (low, "") => return self.compare(Comparison::AtLeast, low),
            ("", high) => return self.compare(Comparison::AtMost, high),
            _ => {}
        }
        let lows = self.bound(low);
        let highs = self.bound(high);
        let mut ranges = Vec::new();
        for start in &lows {
            let ends = highs.iter().filter(|end| end.kind == start.kind);
            ranges.extend(ends.map(|end| range(start.from.clone(), end.to.clone())));
        }

        if ranges.is_empty() && self.dialect.is_literal() {
            return range(self.text_span(low).from, self.text_span(high).to);
        }
        let is_paired = !ranges.is_empty();
        let filter = Filter::any(ranges);
        if filter == Filter::NOTHING && !lows.is_empty() && !highs.is_empty() {
            self.doubt(&match is_paired {
                true => format!("{low}..{high} ends before it begins; write {high}..{low}"),
                false => {
                    format!("the ends of {low}..{high} are of different kinds; write both alike")
                }
            });
        }
        filter
    }
}

fn range(from: String, to: String) -> Filter {
    if from < to {
        Filter::Range { from, to }
    } else {
        Filter::NOTHING
    }
}

//! Numbers, however their digits are grouped.
//!
//! Words break at every separator, so a grouped number also gets a term that has none. An amount, such as
//! `12,480.50`, keeps its decimal mark there. A reference, such as an account or a phone number, is its digits.

use std::ops::Range;

use crate::{
    query::{Filter, terms},
    words::{self, Link, Word},
};

/// Begins the term for a number.
pub(in crate::query) const NUMBER_TERMS: &str = "+";

/// Fewer digits in a row are more often two numbers, as in "pages 10-15".
const SHORTEST_REFERENCE: usize = 6;
const SHORTEST_PHONE_NUMBER: usize = 9;
/// With the 1 before them, which is often written with no plus.
const NORTH_AMERICAN_DIGITS: usize = 11;
/// An IBAN has up to nine groups. More are a row of a table.
const MAX_REFERENCE_GROUPS: usize = 10;
const MAX_REFERENCE_DIGITS: usize = 34;
/// Bounds the memory for a text that is nothing but numbers.
const MAX_RUN_GROUPS: usize = 256;

/// What stands before a group of digits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    Start,
    Comma,
    Point,
    Apostrophe,
    /// A hyphen or a slash.
    Dash,
    Space,
    /// As in `(555) 123`.
    Wide,
    /// With spaces, a slash may be inside a phone number or between two.
    Slash,
}

impl Gap {
    fn of(text: &str) -> Option<Self> {
        Some(match text {
            "," | "٬" => Self::Comma,
            "." | "٫" => Self::Point,
            "'" | "’" => Self::Apostrophe,
            "-" | "‐" | "–" | "/" => Self::Dash,
            " " => Self::Space,
            "(" | ")" | " (" | ") " | ")-" | " - " | "  " => Self::Wide,
            " / " => Self::Slash,
            _ => return None,
        })
    }

    fn is_decimal_mark(self) -> bool {
        matches!(self, Self::Comma | Self::Point)
    }
}

struct Group {
    gap: Gap,
    /// In [`Run::digits`].
    digits: Range<usize>,
}

/// Groups of digits with only separators between them.
#[derive(Default)]
struct Run {
    /// The word that it goes on from, as in `DE00 1234`, if there is one.
    letters: String,
    digits: String,
    groups: Vec<Group>,
}

/// Some groups of a run that are a number of money's kind.
struct Amount {
    whole: Range<usize>,
    has_fraction: bool,
}

impl Amount {
    fn end(&self) -> usize {
        self.whole.end + usize::from(self.has_fraction)
    }
}

impl Run {
    fn digits(&self, groups: Range<usize>) -> &str {
        &self.digits[self.groups[groups.start].digits.start..self.groups[groups.end - 1].digits.end]
    }

    fn gap(&self, group: usize) -> Option<Gap> {
        self.groups.get(group).map(|group| group.gap)
    }

    fn length(&self, group: usize) -> usize {
        self.groups.get(group).map_or(0, |group| group.digits.len())
    }

    /// The amount that begins at this group, if it has a separator of thousands or a fraction.
    fn amount_at(&self, first: usize) -> Option<Amount> {
        if self.gap(first)?.is_decimal_mark() {
            return None;
        }
        let separator = self.gap(first + 1)?;
        let mut end = first + 1;
        let can_be_grouped = self.length(first) <= 3
            && !self.digits(first..end).starts_with('0')
            && !matches!(separator, Gap::Dash | Gap::Wide | Gap::Slash);
        if can_be_grouped {
            let follows =
                |group, length| self.gap(group) == Some(separator) && self.length(group) == length;
            // India groups in twos before the last three.
            let mut next = end;
            while separator == Gap::Comma && follows(next, 2) {
                next += 1;
            }
            while follows(next, 3) {
                next += 1;
                end = next;
            }
        }

        let is_grouped = end > first + 1;
        let is_marked = |group| self.gap(group).is_some_and(Gap::is_decimal_mark);
        let has_fraction = is_marked(end)
            && !is_marked(end + 1)
            && !(is_grouped && self.gap(end) == Some(separator));
        // `555.123.4567` goes on where an amount would end.
        (has_fraction || (is_grouped && !is_marked(end))).then_some(Amount {
            whole: first..end,
            has_fraction,
        })
    }

    fn fraction(&self, amount: &Amount) -> &str {
        match amount.has_fraction {
            true => self.digits(amount.whole.end..amount.end()),
            false => "",
        }
    }

    /// Calls `visit` with each term, and the groups that it is for.
    fn terms(&self, mut visit: impl FnMut(String, Range<usize>)) {
        let mut reference_start = 0;
        let mut next = 0;
        while next < self.groups.len() {
            let Some(amount) = self.amount_at(next) else {
                if self.gap(next) == Some(Gap::Comma) {
                    self.references(reference_start..next, &mut visit);
                    reference_start = next;
                }
                next += 1;
                continue;
            };
            let whole = self.digits(amount.whole.clone());
            if amount.whole.len() > 1 {
                visit(term(&[whole]), amount.whole.clone());
                visit(
                    fraction_term(whole, self.fraction(&amount)),
                    next..amount.end(),
                );
            }
            // `555 123 456` may as well be a phone number, or the middle of one.
            if amount.has_fraction || self.gap(next + 1) == Some(Gap::Comma) {
                self.references(reference_start..next, &mut visit);
                reference_start = amount.end();
            }
            next = amount.end();
        }
        self.references(reference_start..next, &mut visit);
    }

    /// The groups as one reference, and each part that has no space in it. The first group may be a country's
    /// code, and its end the start of whatever follows, so those are also left out.
    fn references(&self, groups: Range<usize>, visit: &mut impl FnMut(String, Range<usize>)) {
        let Range { start, end } = groups;
        if groups.len() < 2 {
            return;
        }
        let mut parts = self.split(groups.clone(), &[Gap::Space, Gap::Wide, Gap::Slash]);
        let last_part = parts.last().map_or(start, |last| last.start);
        for shorter in [start + 1..end, start..end - 1, start..last_part] {
            if !shorter.is_empty() && self.digits(shorter.clone()).len() > SHORTEST_REFERENCE {
                parts.push(shorter);
            }
        }
        parts.extend(self.split(groups.clone(), &[Gap::Slash]));
        parts.push(groups);
        parts.sort_unstable_by_key(|part| (part.start, part.end));
        parts.dedup();

        for part in parts {
            let digits = self.digits(part.clone());
            if !(2..=MAX_REFERENCE_GROUPS).contains(&part.len())
                || digits.len() > MAX_REFERENCE_DIGITS
            {
                continue;
            }
            if part.start == 0 && !self.letters.is_empty() {
                visit(term(&[&self.letters, digits]), part.clone());
            }
            if digits.len() >= SHORTEST_REFERENCE {
                visit(term(&[digits]), part);
            }
        }
    }

    fn split(&self, groups: Range<usize>, gaps: &[Gap]) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = groups.start;
        for next in groups.start + 1..=groups.end {
            if next == groups.end || self.gap(next).is_some_and(|gap| gaps.contains(&gap)) {
                parts.push(start..next);
                start = next;
            }
        }
        parts
    }

    /// The documents with this amount. `None` unless the whole run is one, of more than a few digits.
    fn amount_filter(&self) -> Option<Filter> {
        let amount = match self.groups.len() {
            1 => Amount {
                whole: 0..1,
                has_fraction: false,
            },
            groups => self.amount_at(0).filter(|amount| amount.end() == groups)?,
        };
        let whole = self.digits(amount.whole.clone());
        if !amount.has_fraction {
            return (whole.len() > 3).then(|| self.whole_filter());
        }
        // Section 3.1 is not section 3.10.
        if whole.len() < 3 {
            return None;
        }

        let fraction = self.fraction(&amount);
        let short = fraction.trim_end_matches('0');
        let mut spellings = vec![
            fraction.to_owned(),
            format!("{short:0<1}"),
            format!("{short:0<2}"),
        ];
        spellings.sort_unstable();
        spellings.dedup();
        let mut filters = vec![Filter::Terms(vec![fraction_term(whole, fraction)])];
        for spelling in spellings {
            filters.push(Filter::Phrase(vec![whole.to_owned(), spelling]).unscored());
        }
        if short.is_empty() {
            // In `1500.75`, the number is joined to another.
            let is_joined = Filter::prefix(terms::pair(whole, ""));
            let alone = vec![
                Filter::Phrase(vec![whole.to_owned()]),
                Filter::Not(is_joined.into()),
            ];
            filters.push(Filter::And(alone).unscored());
        }
        Some(Filter::any(filters))
    }

    /// The documents with this phone number as it is written without its country's code, or with it.
    fn phone_filters(&self, has_plus: bool) -> Vec<Filter> {
        if self.digits.len() < SHORTEST_PHONE_NUMBER || !self.letters.is_empty() {
            return Vec::new();
        }
        let code_lengths = match self.length(0) {
            length @ ..=3 if has_plus => length..=length,
            1 if self.digits.starts_with('1') && self.digits.len() == NORTH_AMERICAN_DIGITS => {
                1..=1
            }
            _ if has_plus => 1..=3,
            // A document's number also has a term without its first group.
            _ => {
                let national = self
                    .digits
                    .strip_prefix('0')
                    .filter(|rest| !rest.starts_with('0'));
                return Vec::from_iter(national.map(|digits| Filter::Terms(vec![term(&[digits])])));
            }
        };
        let mut filters = Vec::new();
        for length in code_lengths {
            let national = self.digits[length..].trim_start_matches('0');
            for digits in [national.to_owned(), format!("0{national}")] {
                if national.len() > SHORTEST_REFERENCE {
                    filters.push(Filter::Terms(vec![term(&[&digits])]));
                    filters.push(Filter::Phrase(vec![digits]).unscored());
                }
            }
        }
        filters
    }

    /// The documents with these letters and digits, in one piece or in any groups.
    fn whole_filter(&self) -> Filter {
        let mut words = vec![self.letters.clone(), self.digits.clone()];
        words.retain(|word| !word.is_empty());
        Filter::Or(vec![
            Filter::Terms(vec![term(&[&self.letters, &self.digits])]),
            Filter::Phrase(words).unscored(),
        ])
    }
}

fn term(parts: &[&str]) -> String {
    [NUMBER_TERMS, &parts.concat()].concat()
}

fn fraction_term(whole: &str, fraction: &str) -> String {
    term(&[whole, ".", fraction.trim_end_matches('0')])
}

/// Gathers the runs among a text's words.
struct Runs<'a> {
    text: &'a str,
    run: Run,
    /// Where the last word lies, and whether it was a number.
    previous: Option<(Range<usize>, bool)>,
}

impl<'a> Runs<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            run: Run::default(),
            previous: None,
        }
    }

    /// Calls `ended` with the run that this word ends, if it ends one.
    #[inline]
    fn push(&mut self, word: &Word<'_>, ended: impl FnOnce(&Run)) {
        let is_number = word.text.as_bytes().first().is_some_and(u8::is_ascii_digit);
        let previous = self.previous.replace((word.span.clone(), is_number));
        if is_number {
            self.push_number(word, previous, ended);
        } else if !self.run.groups.is_empty() {
            self.end(ended);
        }
    }

    fn push_number(
        &mut self,
        word: &Word<'_>,
        previous: Option<(Range<usize>, bool)>,
        ended: impl FnOnce(&Run),
    ) {
        let between = |span: &Range<usize>| self.text.get(span.end..word.span.start);
        let mut gap = None;
        if let Some((span, true)) = &previous
            && self.run.groups.len() < MAX_RUN_GROUPS
        {
            gap = between(span).and_then(Gap::of);
        }
        // A bank's code stands apart, in capitals, as in `GB29 NWBK 6016`.
        let letters = previous.filter(|(span, is_number)| {
            let is_code = || {
                self.text[span.clone()]
                    .bytes()
                    .all(|byte| byte.is_ascii_uppercase())
            };
            !is_number && (word.link == Link::Joined || (between(span) == Some(" ") && is_code()))
        });
        if gap.is_none() {
            self.end(ended);
        }
        if let Some((span, _)) = letters {
            let letters = self.text[span].chars().map(|c| c.to_ascii_lowercase());
            self.run.letters.extend(letters.take(words::WORD_BYTES));
        }

        let start = self.run.digits.len();
        self.run.digits.push_str(word.text);
        self.run.groups.push(Group {
            gap: gap.unwrap_or(Gap::Start),
            digits: start..self.run.digits.len(),
        });
    }

    fn end(&mut self, ended: impl FnOnce(&Run)) {
        if !self.run.groups.is_empty() {
            ended(&self.run);
            self.run.letters.clear();
            self.run.digits.clear();
            self.run.groups.clear();
        }
    }
}

/// Finds the grouped numbers among a text's words. It reports each term, with the positions of its words.
pub(in crate::query) struct NumberFinder<'a> {
    runs: Runs<'a>,
    position: usize,
}

impl<'a> NumberFinder<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            runs: Runs::new(text),
            position: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, word: &Word<'_>, visit: impl FnMut(&str, Range<usize>)) {
        self.runs
            .push(word, |run| report(run, self.position, visit));
        self.position += 1;
    }

    pub fn finish(mut self, visit: impl FnMut(&str, Range<usize>)) {
        self.runs.end(|run| report(run, self.position, visit));
    }
}

/// `end` is the position of the word after the run.
fn report(run: &Run, end: usize, mut visit: impl FnMut(&str, Range<usize>)) {
    let first = end - run.groups.len();
    if run.groups.len() > 1 {
        run.terms(|term, groups| visit(&term, first + groups.start..first + groups.end));
    }
}

/// The documents with the amount or the reference that a query's text is, in any grouping.
pub(in crate::query) fn filter(text: &str) -> Option<Filter> {
    let text = words::normalize(text);
    let mut runs = Runs::new(&text);
    let mut parts = Vec::new();
    let mut amount = None;
    let mut phone = Vec::new();
    let mut longest = 0;
    let mut has_fraction = false;
    let mut take = |run: &Run| {
        amount = run.amount_filter().filter(|_| run.letters.is_empty());
        phone = run.phone_filters(text.starts_with('+'));
        longest = longest.max(run.digits.len());
        has_fraction |= (0..run.groups.len()).any(|group| {
            run.amount_at(group)
                .is_some_and(|amount| amount.has_fraction)
        });
        parts.push((run.letters.clone(), run.whole_filter()));
    };
    let mut other_words = Vec::new();
    words::for_each(&text, |word| {
        runs.push(&word, &mut take);
        if !word.text.starts_with(|c: char| c.is_ascii_digit()) {
            other_words.push(word.text.to_owned());
        }
    });
    runs.end(&mut take);

    // Letters that begin no run, as in `1234567-A`, would have to be found anywhere, and so match too much.
    other_words.retain(|word| parts.iter().all(|(letters, _)| letters != word));
    if !other_words.is_empty() {
        return None;
    }
    let filters: Vec<_> = parts.into_iter().map(|(_, filter)| filter).collect();
    let is_reference = longest >= SHORTEST_REFERENCE && !has_fraction;
    if filters.len() > 1 {
        return is_reference.then(|| Filter::all(filters));
    }
    if !is_reference {
        return amount;
    }
    Some(Filter::any([filters, phone].concat()))
}

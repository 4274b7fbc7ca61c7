//! A number in a query.

use super::{
    finder::Runs,
    run::{Amount, Run},
    terms::{SHORTEST_REFERENCE, fraction_term, term},
};
use crate::{
    query::{Filter, terms},
    words,
};

const SHORTEST_PHONE_NUMBER: usize = 9;
/// With the 1 before them, which is often written with no plus.
const NORTH_AMERICAN_DIGITS: usize = 11;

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

impl Run {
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

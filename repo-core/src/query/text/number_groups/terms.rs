//! The terms that a document gets for a run.

use std::ops::Range;

use super::run::{Gap, Run};

/// Begins the term for a number.
pub(in crate::query) const NUMBER_TERMS: &str = "+";

/// Fewer digits in a row are more often two numbers, as in "pages 10-15".
pub(super) const SHORTEST_REFERENCE: usize = 6;
/// An IBAN has up to nine groups. More are a row of a table.
const MAX_REFERENCE_GROUPS: usize = 10;
const MAX_REFERENCE_DIGITS: usize = 34;

impl Run {
    /// Calls `visit` with each term, and the groups that it is for.
    pub fn terms(&self, mut visit: impl FnMut(String, Range<usize>)) {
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
}

pub(super) fn term(parts: &[&str]) -> String {
    [NUMBER_TERMS, &parts.concat()].concat()
}

pub(super) fn fraction_term(whole: &str, fraction: &str) -> String {
    term(&[whole, ".", fraction.trim_end_matches('0')])
}

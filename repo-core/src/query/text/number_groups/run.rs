//! Groups of digits in a row, and which of them are an amount.

use std::ops::Range;

/// What stands before a group of digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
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
    pub fn of(text: &str) -> Option<Self> {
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

    pub fn is_decimal_mark(self) -> bool {
        matches!(self, Self::Comma | Self::Point)
    }
}

pub(super) struct Group {
    pub gap: Gap,
    /// In [`Run::digits`].
    pub digits: Range<usize>,
}

/// Groups of digits with only separators between them.
#[derive(Default)]
pub(super) struct Run {
    /// The word that it goes on from, as in `DE00 1234`, if there is one.
    pub letters: String,
    pub digits: String,
    pub groups: Vec<Group>,
}

/// Some groups of a run that are a number of money's kind.
pub(super) struct Amount {
    pub whole: Range<usize>,
    pub has_fraction: bool,
}

impl Amount {
    pub fn end(&self) -> usize {
        self.whole.end + usize::from(self.has_fraction)
    }
}

impl Run {
    pub fn digits(&self, groups: Range<usize>) -> &str {
        &self.digits[self.groups[groups.start].digits.start..self.groups[groups.end - 1].digits.end]
    }

    pub fn gap(&self, group: usize) -> Option<Gap> {
        self.groups.get(group).map(|group| group.gap)
    }

    pub fn length(&self, group: usize) -> usize {
        self.groups.get(group).map_or(0, |group| group.digits.len())
    }

    /// The amount that begins at this group, if it has a separator of thousands or a fraction.
    pub fn amount_at(&self, first: usize) -> Option<Amount> {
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

    pub fn fraction(&self, amount: &Amount) -> &str {
        match amount.has_fraction {
            true => self.digits(amount.whole.end..amount.end()),
            false => "",
        }
    }
}

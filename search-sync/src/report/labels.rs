//! The values of a field that a report groups by, each under a small number.

use casestore_core::{
    Scalar,
    query::{Column, ColumnValue, Moment},
};
use foldhash::HashMap;
use jiff::tz::TimeZone;

use super::periods::Period;

/// Stands for the values that fall into one group.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(u32);

impl Label {
    /// For a document with no value.
    pub const NONE: Self = Self(0);

    pub fn number(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct Labels {
    pub column: Column,
    period: Option<Period>,
    time_zone: TimeZone,
    by_key: HashMap<String, Label>,
    /// For each label after [`Label::NONE`], what it sorts by, and the first of its stored spellings.
    groups: Vec<(String, String)>,
    /// A value that was to be grouped by its period, and is no date.
    pub(super) not_a_date: Option<String>,
}

impl Labels {
    pub(super) fn new(column: Column, period: Option<Period>, time_zone: TimeZone) -> Self {
        Self {
            column,
            period,
            time_zone,
            by_key: HashMap::default(),
            groups: Vec::new(),
            not_a_date: None,
        }
    }

    /// Whether every value between two that have the same label has it too.
    pub fn are_in_runs(&self) -> bool {
        self.period.is_some() && self.column.holds_instants()
    }

    /// The label of a stored value. Give it only values that the actor may see, since it keeps their spelling.
    pub fn of(&mut self, stored: &str) -> Label {
        let Some(ColumnValue {
            identity, value, ..
        }) = ColumnValue::parse(stored)
        else {
            return Label::NONE;
        };
        let Some(period) = self.period else {
            return self.label(identity, stored);
        };
        let moment = Moment::parse(value.as_str()).and_then(|moment| {
            let in_zone = moment
                .instant
                .map(|instant| self.time_zone.to_datetime(instant));
            in_zone.or(moment.written)
        });
        match moment {
            Some(time) => self.label(&period.name(time.date()), ""),
            None => {
                keep_first(&mut self.not_a_date, value.as_str());
                Label::NONE
            }
        }
    }

    fn label(&mut self, key: &str, stored: &str) -> Label {
        if let Some(label) = self.by_key.get(key) {
            let (_, spelling) = &mut self.groups[label.0 as usize - 1];
            if stored < spelling.as_str() {
                stored.clone_into(spelling);
            }
            return *label;
        }
        self.groups.push((key.to_owned(), stored.to_owned()));
        let label = Label(self.groups.len() as u32);
        self.by_key.insert(key.to_owned(), label);
        label
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    fn group(&self, label: Label) -> Option<&(String, String)> {
        self.groups.get(label.0.checked_sub(1)? as usize)
    }

    pub(super) fn sort_key(&self, label: Label) -> (bool, Option<&str>) {
        (
            label == Label::NONE,
            self.group(label).map(|(key, _)| key.as_str()),
        )
    }

    pub(super) fn value(&self, label: Label) -> Option<Scalar> {
        let (key, stored) = self.group(label)?;
        match self.period {
            Some(_) => Some(Scalar::text(key)),
            None => Some(ColumnValue::parse(stored)?.value),
        }
    }
}

/// The first by the alphabet, so that every engine names the same one.
fn keep_first(kept: &mut Option<String>, text: &str) {
    if kept.as_deref().is_none_or(|kept| text < kept) {
        *kept = Some(text.to_owned());
    }
}

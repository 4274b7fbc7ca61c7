//! Telling how each column of a manifest is read, and warning of those that may not be read as they were meant.

use super::{report::ColumnReading, rows::Table};
use crate::manifest::{Column, Kind, Known, is_same, resembled_rule};

impl Table {
    pub fn column_readings(&self) -> Vec<ColumnReading> {
        let mut readings = Vec::new();
        for (index, column) in self.headings.columns.iter().enumerate() {
            let (name, is_attribute) = match column {
                Column::Known(known) => (known.name(), false),
                Column::Attribute { name, .. } => (name.as_str(), true),
                Column::Unnamed => continue,
            };
            readings.push(ColumnReading {
                heading: self.headings.written[index].clone(),
                read_as: name.to_owned(),
                is_attribute,
                values: self.formats.describe(index, column),
            });
        }
        readings
    }

    /// Each with the heading that it is about.
    pub fn column_warnings(&self) -> Vec<(&str, String)> {
        let mut warnings = Vec::new();
        if self.headings.is_export() {
            return warnings;
        }
        for (index, column) in self.headings.columns.iter().enumerate() {
            let Column::Attribute { name, .. } = column else {
                continue;
            };
            let heading = self.headings.written[index].as_str();
            if !self.headings.is_named_attribute(&self.manifest, index) {
                warnings.extend(
                    self.unapplied_rule(name, heading)
                        .map(|warning| (heading, warning)),
                );
            }
            if let Some((line, text)) = self.formats.first_scientific(index) {
                warnings.push((heading, format!(
                    "{text:?} on line {line} may be a long number that a spreadsheet has shortened; if so, export the column as text"
                )));
            }
        }
        warnings
    }

    fn unapplied_rule(&self, name: &str, heading: &str) -> Option<String> {
        let kind = self.manifest.kind;
        if kind == Kind::Documents && Kind::needs_governance(name) {
            return Some(format!(
                "it becomes an attribute, and is not applied as a rule; add --governance to apply it, or head it attr.{name} if an attribute is meant"
            ));
        }
        let names_document = [Known::File, Known::Name, Known::ExternalId]
            .into_iter()
            .any(|known| self.headings.has(known));
        if kind != Kind::Cases
            && !names_document
            && ["title", "closed_at"].iter().any(|own| is_same(own, name))
        {
            return Some(
                "it becomes an attribute of documents; if the file lists cases, add --cases"
                    .to_owned(),
            );
        }
        let is_wanted = |rule: &Known| {
            !self.headings.has(*rule) && (kind == Kind::Cases || *rule != Known::ClosedAt)
        };
        let rule = resembled_rule(name).filter(is_wanted)?.name();
        let flag = if kind == Kind::Documents {
            "--governance "
        } else {
            ""
        };
        Some(format!(
            "it becomes an attribute, and is not applied as a rule; if it is one, add {flag}--column {rule}={heading:?}"
        ))
    }
}

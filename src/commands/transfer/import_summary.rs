//! An import's summary, in words.

use casestore_transfer::{ColumnReading, Summary};

use crate::{
    output::{self, count},
    terminal::harmless,
};

/// `--json` has them all.
const COLUMNS_SHOWN: usize = 100;

/// Lists labelled amounts. Zeros are left out, but for the first.
fn list(parts: &[(u64, &str)], show: fn(u64) -> String) -> String {
    let mut shown = Vec::new();
    for (amount, label) in parts {
        if shown.is_empty() || *amount > 0 {
            shown.push(format!("{} {label}", show(*amount)));
        }
    }
    shown.join(", ")
}

pub fn describe(summary: &Summary, is_of_cases: bool) -> String {
    let mut lines = Vec::new();
    if summary.dry_run {
        lines.push("Dry run: nothing was changed. This is what would happen.".to_owned());
    }
    if let Some(cases) = &summary.cases {
        lines.push(rows(cases, "case"));
    }
    lines.push(rows(summary, "row"));
    if !is_of_cases {
        lines.push(bytes(summary));
    }

    let of_both =
        |number: fn(&Summary) -> u64| number(summary) + summary.cases.as_deref().map_or(0, number);
    let started = of_both(|summary| summary.cases_started);
    let open = of_both(|summary| summary.cases_without_groups);
    if open > 0 {
        lines.push(format!(
            "{} started, {} with no groups, which everyone who is signed in can see.",
            count(started, "case"),
            indicatif::HumanCount(open)
        ));
    } else if started > 0 {
        lines.push(format!(
            "{} started, 0 with no groups.",
            count(started, "case")
        ));
    }
    if summary.moved > 0 {
        lines.push(format!(
            "{} moved from another case.",
            count(summary.moved, "document")
        ));
    }
    if summary.found_elsewhere > 0 {
        lines.push(format!(
            "{} also under another case; --move moves such a document instead of storing it again.",
            count(summary.found_elsewhere, "external ID")
        ));
    }
    lines.extend(columns(&summary.columns));
    lines.join("\n")
}

fn rows(summary: &Summary, noun: &str) -> String {
    let rows = [
        (summary.stored, "stored"),
        (summary.versions, "added as versions"),
        (summary.updated, "updated"),
        (summary.unchanged, "already there"),
        (summary.gone, "deleted here since"),
        (summary.skipped, "skipped"),
        (summary.rejected, "rejected"),
    ];
    let outcomes = list(&rows, |count| indicatif::HumanCount(count).to_string());
    format!("{}: {outcomes}.", count(summary.rows, noun))
}

fn bytes(summary: &Summary) -> String {
    let bytes = [
        (summary.bytes_stored, "stored"),
        (summary.bytes_linked, "linked"),
        (summary.bytes_unchanged, "already there"),
        (summary.bytes_left_out, "left out"),
    ];
    format!(
        "{} of files: {}.",
        output::size(summary.bytes),
        list(&bytes, output::size)
    )
}

fn columns(columns: &[ColumnReading]) -> Vec<String> {
    let shown = &columns[..columns.len().min(COLUMNS_SHOWN)];
    let headings: Vec<_> = shown
        .iter()
        .map(|column| harmless(column.heading.trim()))
        .collect();
    let width = headings
        .iter()
        .map(|heading| heading.chars().count())
        .max()
        .unwrap_or(0)
        .min(30);

    let mut lines = Vec::new();
    if !columns.is_empty() {
        lines.push("The columns were read as:".to_owned());
    }
    for (column, heading) in shown.iter().zip(headings) {
        let kind = if column.is_attribute {
            "the attribute "
        } else {
            ""
        };
        let values = column
            .values
            .as_ref()
            .map(|values| format!(" ({values})"))
            .unwrap_or_default();
        lines.push(format!(
            "  {heading:width$}  {kind}{}{values}",
            harmless(&column.read_as)
        ));
    }
    if columns.len() > shown.len() {
        lines.push(format!(
            "  and {} more, which --json lists",
            columns.len() - shown.len()
        ));
    }
    lines
}

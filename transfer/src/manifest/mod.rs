//! A manifest as rows of cells under headings, whatever its format.

mod column_stats;
mod conventions;
mod delimited;
mod file;
mod headings;
mod json_lines;
mod known;
mod literals;
mod merged_cells;
mod number_format;
mod read;
mod row;
mod rules;
mod values;
mod workbook;

pub(crate) use self::{
    column_stats::TableStats,
    file::Manifest,
    headings::{Column, Headings, attribute_heading},
    known::{Kind, Known, is_same, resembled_rule},
    literals::{is_scientific, stays_text},
    row::{Cell, Row},
    rules::{groups_in, holds_in, status_in},
    values::ColumnFormats,
};
pub use self::{
    conventions::{DateOrder, Decimal},
    file::ManifestOptions,
};

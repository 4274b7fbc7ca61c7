//! A manifest as rows of cells under headings, whatever its format.

mod dates;
mod delimited;
mod file;
mod headings;
mod json_lines;
mod literals;
mod numbers;
mod read;
mod row;
mod values;
mod workbook;

pub use self::{dates::DateOrder, file::ManifestOptions, numbers::Decimal};
pub(crate) use self::{
    file::Manifest,
    headings::{Column, Headings, Known, attribute_heading},
    literals::stays_text,
    row::Row,
    values::{ColumnFormats, TableStats},
};

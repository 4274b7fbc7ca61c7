//! One query syntax for case listings and for every search engine.
//!
//! A document becomes a [`Searchable`] (terms, words and column values), and a query becomes a
//! [`Filter`] over those. An engine only has to store the one and answer the other;
//! [`Filter::matches`] does the same in memory.

mod access;
mod builder;
mod case_id_parts;
mod compile;
mod dialect;
mod evaluate;
mod field;
mod filter;
mod natural;
mod notes;
mod of_case;
mod order;
mod parse;
mod parsed;
mod searchable;
mod snippet;
mod terms;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use access::AccessOverrides;
pub use dialect::Dialect;
pub use field::{COLUMNS, Column, Field, FieldGroup};
pub use filter::Filter;
pub use natural::natural_key;
pub use order::{Position, Sort};
pub use parsed::Query;
pub use searchable::Searchable;
pub use snippet::{Highlighter, Snippet};
pub(crate) use terms::end_of_date;
pub use terms::{ColumnValue, ID_TERMS, LAST_CHARACTER, Moment, id_term};
pub use text::languages::Languages;

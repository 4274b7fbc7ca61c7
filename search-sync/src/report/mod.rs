//! Reports: counts and sums over all the matches of a query.
//!
//! An engine only reads the values. They are grouped and added here, so that every engine gives the same
//! figures, to the cent.

mod figures;
mod labels;
mod periods;
mod run;
mod table;
pub(crate) mod totals;
pub(crate) mod types;

pub(crate) use figures::Quantity;
pub(crate) use labels::{Label, Labels};

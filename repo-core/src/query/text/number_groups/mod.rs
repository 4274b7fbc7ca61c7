//! Numbers, however their digits are grouped.
//!
//! Words break at every separator, so a grouped number also gets a term that has none. An amount, such as
//! `12,480.50`, keeps its decimal mark there. A reference, such as an account or a phone number, is its digits.

mod filter;
mod finder;
mod run;
mod terms;

pub(in crate::query) use self::{filter::filter, finder::NumberFinder, terms::NUMBER_TERMS};

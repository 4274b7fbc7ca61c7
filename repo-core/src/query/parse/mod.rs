//! The query grammar. Whatever does not fit it is text, so there are no syntax errors.

mod conditions;
mod grammar;
mod parser;
mod scanner;

pub(super) use grammar::parse;

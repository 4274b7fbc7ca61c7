//! What the parser knows at one place in a query.

use super::scanner::Scanner;
use crate::query::{Dialect, Field, notes::Notes};

pub(super) struct Parser<'a> {
    pub query: &'a str,
    pub input: Scanner<'a>,
    pub dialect: &'a Dialect,
    pub notes: Notes,
    pub is_negated: bool,
    /// The field of the clause before, which a second sign goes on with, as in `amount:>100 <500`.
    pub compared: Option<NamedField>,
}

#[derive(Clone)]
pub(super) struct NamedField {
    /// As it was typed.
    pub name: String,
    /// Two for `"Loss date"`, which is how pages show `loss_date` too.
    pub fields: Vec<Field>,
    /// Whether something other than a colon alone stands before its value.
    pub is_loose: bool,
    /// Whether the clause could as well be a piece of text.
    pub may_be_words: bool,
}

//! The passage of a document that best shows why it matches, with the query's words marked.

mod highlighter;
mod marks;
mod on_page;
mod passage;
#[cfg(test)]
mod tests;

pub use highlighter::{Highlighter, Snippet};

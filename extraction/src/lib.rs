//! Text extraction as background work. An upload leaves an entry in a text queue of the outbox;
//! [`Extractor`] gives the file to a filter, and stores the text as a rendition of its version.

mod extractor;
mod permits;
mod worker;

pub use extractor::Extractor;
pub use permits::SourcePermits;

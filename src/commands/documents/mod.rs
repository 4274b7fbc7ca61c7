//! Commands about documents.

pub mod bundle;
pub mod content;
pub mod list;
pub mod record;
pub mod share;
mod sorted;
pub mod text;
pub mod trash;
pub mod versions;

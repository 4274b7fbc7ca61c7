//! Commands about documents.

pub mod content;
pub mod list;
pub mod record;
mod sorted;
pub mod text;
pub mod trash;
pub mod versions;

//! The pages of documents: their images and words, emails taken apart, and new PDFs made of them.
//!
//! [`Pages`] fetches a file for whoever may read it, has a sandboxed worker draw it, and keeps the result as a
//! rendition of that version.

mod arrange;
mod bundle;
mod bundle_request;
mod compose;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod mail;
mod notes;
mod pages;
mod ranges;
mod renditions;
mod source;
mod view;

pub use arrange::{Arrangement, PageChoice, Split, SplitPart};
pub use bundle::Bundle;
pub use bundle_request::{BundleItem, BundleRequest, RedactionBox};
pub use casestore_filters::pages::{Attachment, Message, PageSize, Word};
pub use pages::Pages;
pub use source::{Source, has_pages};
pub use view::{DEFAULT_WIDTH, PageList, PageWords, THUMBNAIL_WIDTH};

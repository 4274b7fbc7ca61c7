//! One module for each format. They run only inside a worker.

mod archive;
mod binary;
mod dispatch;
mod external;
mod format;
#[cfg(any(fuzzing, clippy))]
pub mod fuzzing;
mod html;
mod image;
mod mail;
mod metafile;
mod office;
mod ole;
mod open_document;
mod outcome;
mod pages;
mod pdf;
mod plain;
mod program;
mod recognise;
mod report;
mod rtf;
mod sink;
mod xml;

pub(crate) use dispatch::extract;
pub(crate) use format::{FILTERS, NO_FILTER};
pub(crate) use pages::perform;

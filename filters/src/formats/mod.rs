//! One module for each format. They run only inside a worker.

mod archive;
mod dispatch;
mod email;
mod external;
mod html;
mod image;
mod office;
mod open_document;
mod outlook;
mod pdf;
mod plain;
mod program;
mod recognise;
mod rtf;
mod sink;
mod xml;

pub(crate) use dispatch::extract;
pub(crate) use program::is_installed;

//! Drawing pages, and making PDFs of them.

mod compose;
mod convert;
mod copy;
mod failure;
mod ocr;
mod pdf;
mod pdf_writer;
mod perform;
mod picture;
mod redact;
mod right_to_left;
mod source;
mod text_layer;

pub(crate) use perform::perform;

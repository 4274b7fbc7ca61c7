//! Small files of each format, made here.

mod archives;
mod mail;
mod office;
mod pdfs;

pub use self::{archives::*, mail::*, office::*, pdfs::*};

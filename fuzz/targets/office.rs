//! What lies in containers: MSG, OLE objects, Office old and new, and OpenDocument.
//!
//! An input's first line is its file's name, and the rest are its parts.

#![no_main]

use casestore_fuzz::{containers, readers};

libfuzzer_sys::fuzz_target!(init: readers::allow_foreign_panics(), |input: &[u8]| {
    let Some((name, parts)) = containers::named(input) else {
        return;
    };
    let file = match name.rsplit('.').next() {
        Some("docx" | "xlsx" | "pptx" | "odt" | "zip") => containers::zip(parts),
        _ => containers::compound_file(parts),
    };
    if let Some(file) = file {
        readers::read(name, &file);
    }
});

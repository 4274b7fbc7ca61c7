//! MIME, mbox, `winmail.dat` and signed messages. An input's first line is its file's name.

#![no_main]

use casestore_fuzz::{containers, readers};

libfuzzer_sys::fuzz_target!(init: readers::allow_foreign_panics(), |input: &[u8]| {
    if let Some((name, bytes)) = containers::named(input) {
        readers::read(name, bytes);
    }
});

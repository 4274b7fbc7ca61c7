//! What the fuzz targets reach of the formats: the readers, in this process and with no sandbox.

use std::{
    io::Cursor,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::{dispatch, format::Format, mail::opened::Opened, recognise};
use crate::{Extraction, Settings, job::Job, pages::Message};

fn job(name: &str, bytes: &[u8]) -> Job {
    Job {
        size: bytes.len() as u64,
        name: name.to_owned(),
        media_type: String::new(),
        with_ocr: false,
        command: None,
    }
}

/// A file's text, without OCR.
pub fn extract(name: &str, bytes: &[u8], settings: &Settings) -> Extraction {
    let job = job(name, bytes);
    let mut sink = dispatch::sink(&job, settings);
    let outcome = sink.catching_panics(|sink| sink.read_bytes(bytes, name));
    sink.finish(outcome)
}

/// A file as it is shown, if it is an email.
pub fn open_message(name: &str, bytes: &[u8], settings: &Settings) -> Option<Message> {
    let job = job(name, bytes);
    let open = || {
        let mut file = Cursor::new(bytes);
        let opened = match recognise::format(&mut file, name, "").ok()? {
            Format::Email => Opened::of_mime(bytes),
            Format::Msg => Opened::of_msg(&mut file, dispatch::sink(&job, settings)),
            _ => return None,
        };
        Some(opened.ok()?.into_message())
    };
    catch_unwind(AssertUnwindSafe(open)).ok()?
}

//! Hands a file to the filter for its format.

use std::{fs::File, io::Read};

use super::{
    archive, email, external, html, image, office, open_document, outlook, pdf, plain,
    recognise::{self, Format},
    rtf,
    sink::{Outcome, Sink, Stop},
    xml,
};
use crate::{Extraction, Settings, job::Job};

pub(crate) fn extract(job: &Job, mut file: File, settings: &Settings) -> Extraction {
    let mut sink = Sink::new(settings, job.with_ocr, read);
    let outcome = match &job.command {
        Some(command) => external::read(command, file, &mut sink),
        None => {
            let mut bytes = Vec::new();
            match file.read_to_end(&mut bytes) {
                Ok(_) => read(&bytes, &job.name, &job.media_type, &mut sink),
                Err(cause) => Err(Stop::from(cause)),
            }
        }
    };
    sink.finish(outcome)
}

/// Reads a file, or a member of one.
fn read(bytes: &[u8], name: &str, media_type: &str, sink: &mut Sink<'_>) -> Outcome {
    let work = std::panic::AssertUnwindSafe(|| match recognise::format(bytes, name, media_type) {
        Format::Pdf => pdf::read(bytes, sink),
        Format::Office(format) => office::read(bytes, format, sink),
        Format::OpenDocument => open_document::read(bytes, sink),
        Format::Rtf => rtf::read(bytes, sink),
        Format::Html => html::read(&plain::decode(bytes), sink),
        Format::Xml => xml::read_file(&plain::decode(bytes), sink),
        Format::Json => plain::read_json(&plain::decode(bytes), sink),
        Format::Text => sink.line(&plain::decode(bytes)),
        Format::Email => email::read(bytes, sink),
        Format::Outlook => outlook::read(bytes, sink),
        Format::Zip => archive::read(bytes, sink),
        Format::Image => image::read(bytes, sink),
        Format::Unknown => Err(Stop::Unsupported(
            infer::get(bytes)
                .map_or(media_type, |kind| kind.mime_type())
                .to_owned(),
        )),
    });
    std::panic::catch_unwind(work)
        .unwrap_or_else(|_| Err(Stop::Failed("the filter crashed".to_owned())))
}

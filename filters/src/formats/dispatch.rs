//! Hands a file to the filter for its format.

use std::fs::File;

use super::{
    archive,
    binary::Source,
    external,
    format::Format,
    html, image,
    mail::{mbox, mime, msg, pst, signed, tnef},
    metafile, office, ole, open_document,
    outcome::{Outcome, Stop},
    pdf, plain, recognise, rtf,
    sink::Sink,
    xml,
};
use crate::{Extraction, Settings, job::Job};

pub(crate) fn extract(job: &Job, mut file: File, settings: &Settings) -> Extraction {
    let mut sink = sink(job, settings);
    let outcome = sink.catching_panics(|sink| match &job.command {
        Some(command) => external::read(command, file, sink),
        None => read(&mut file, &job.name, &job.media_type, sink),
    });
    sink.finish(outcome)
}

pub(super) fn sink<'a>(job: &'a Job, settings: &'a Settings) -> Sink<'a> {
    Sink::new(settings, job, read)
}

/// Reads a file, or a member of one. Mailboxes, archives and plain text are streamed, and the rest loaded whole.
fn read(file: &mut dyn Source, name: &str, media_type: &str, sink: &mut Sink<'_>) -> Outcome {
    let format = recognise::format(file, name, media_type)?;
    file.rewind()?;
    sink.report.filters.insert(format.filter());
    match format {
        Format::Pdf => pdf::read(sink.load(file)?, sink),
        Format::Office(format) => office::read(sink.load(file)?, format, sink),
        Format::EncryptedOffice(format) => office::read_encrypted(sink.load(file)?, format, sink),
        Format::OleObject => ole::read(file, sink),
        Format::OpenDocument => open_document::read(file, sink),
        Format::Rtf => rtf::read(&sink.load(file)?, sink),
        Format::Html => html::read(&plain::decode(&sink.load(file)?), sink),
        Format::Xml => xml::read_file(&plain::decode(&sink.load(file)?), sink),
        Format::Json => plain::read_json(&plain::decode(&sink.load(file)?), sink),
        Format::Text => plain::read(file, sink),
        Format::Email => mime::read(&sink.load(file)?, sink),
        Format::Mbox => mbox::read(file, sink),
        Format::Msg => msg::read(file, sink),
        Format::Pst => pst::read(file, sink),
        Format::Tnef => tnef::read(&sink.load(file)?, sink),
        Format::Signed => signed::read(&sink.load(file)?, name, sink),
        Format::Zip => archive::read_zip(file, sink),
        Format::SevenZip => archive::read_7z(file, sink),
        Format::Tar => archive::read_tar(file, sink),
        Format::Compressed(method) => archive::read_compressed(file, method, name, sink),
        Format::Image => image::read(&sink.load(file)?, sink),
        Format::Heif => image::read_heif(file, sink),
        Format::Emf => metafile::read_emf(&sink.load(file)?, sink),
        Format::Wmf => metafile::read_wmf(&sink.load(file)?, sink),
        Format::Unknown(kind) => Err(Stop::Unsupported(kind)),
    }
}

//! Packs an input's parts into a container, so that mutations reach what is inside and do not break it.
//!
//! An input is a list of parts with [`SEPARATOR`] between them. A part's first line is its name.

use std::io::{Cursor, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const SEPARATOR: &[u8] = b"\n--part--\n";
const LONGEST_STREAM_NAME: usize = 31;

/// The first line, and what follows it.
pub fn named(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}

fn parts(mut rest: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    let mut parts = Vec::new();
    while let Some(end) = rest.windows(SEPARATOR.len()).position(|it| it == SEPARATOR) {
        parts.push(named(&rest[..end])?);
        rest = &rest[end + SEPARATOR.len()..];
    }
    parts.push(named(rest)?);
    Some(parts)
}

/// A ZIP archive, as Office and OpenDocument use.
pub fn zip(input: &[u8]) -> Option<Vec<u8>> {
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts(input)? {
        archive.start_file(name, options).ok()?;
        archive.write_all(content).ok()?;
    }
    Some(archive.finish().ok()?.into_inner())
}

/// A compound file, as Outlook and older versions of Office use.
pub fn compound_file(input: &[u8]) -> Option<Vec<u8>> {
    let bytes = Cursor::new(Vec::new());
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, bytes).ok()?;
    for (path, content) in parts(input)? {
        // The library panics on a longer one.
        if path.split('/').any(|name| name.len() > LONGEST_STREAM_NAME) {
            return None;
        }
        if let Some((folder, _)) = path.rsplit_once('/') {
            file.create_storage_all(folder).ok()?;
        }
        file.create_stream(path).ok()?.write_all(content).ok()?;
    }
    file.flush().ok()?;
    Some(file.into_inner().into_inner())
}

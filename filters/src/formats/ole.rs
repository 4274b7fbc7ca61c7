//! OLE objects: the wrappers in which Office, RTF and Outlook embed one file in another.

use std::{
    io::{self, Cursor},
    path::Path,
};

use bytes::Buf;
use cfb::CompoundFile;

use super::{
    binary::{Source, take, take_counted, take_terminated},
    outcome::{Outcome, Stop},
    plain,
    sink::Sink,
};

const NATIVE: &str = "\u{1}Ole10Native";
/// Where an object keeps the file that it wraps.
pub(super) const CONTENT_STREAMS: [&str; 4] = [NATIVE, "Package", "package_stream", "CONTENTS"];

/// How the data of Windows' Packager begins, which wraps any file with its name.
const PACKAGER: &[u8] = &[2, 0];
const EMBEDDED: u32 = 2;

pub(super) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut object = CompoundFile::open(file)?;
    for stream in CONTENT_STREAMS {
        if object.is_stream(stream) {
            let content = sink.unpack_to_memory(object.open_stream(stream)?)?;
            return match stream {
                NATIVE => read_native(content.get(4..).unwrap_or_default(), sink),
                _ => sink.deeper(|sink| sink.read_bytes(&content, "")),
            };
        }
    }
    Ok(())
}

/// An object as RTF holds it. One that only links to a file has no content.
pub(super) fn read_version_1(mut rest: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let _version = rest.try_get_u32_le()?;
    if rest.try_get_u32_le()? != EMBEDDED {
        return Ok(());
    }
    for _class_topic_and_item in 0..3 {
        take_counted(&mut rest)?;
    }
    read_native(take_counted(&mut rest)?, sink)
}

fn read_native(data: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let Some(mut rest) = data.strip_prefix(PACKAGER) else {
        return sink.deeper(|sink| sink.read_bytes(data, ""));
    };
    let label = take_terminated(&mut rest)?;
    let _original_path = take_terminated(&mut rest)?;
    take(&mut rest, 4)?;
    let _temporary_path = take_counted(&mut rest)?;
    sink.attachment(&plain::decode(label), take_counted(&mut rest)?)
}

/// A folder of a compound file, as a compound file of its own.
pub(super) fn storage_as_file(
    outer: &mut CompoundFile<impl Source>,
    storage: &Path,
    sink: &mut Sink<'_>,
) -> Result<Vec<u8>, Stop> {
    let mut inner = CompoundFile::create(Cursor::new(Vec::new()))?;
    let entries: Vec<_> = outer.walk_storage(storage)?.skip(1).collect();
    for entry in entries {
        let path = entry.path().strip_prefix(storage)?;
        if entry.is_stream() {
            sink.expand(entry.len())?;
            let mut copy = inner.create_stream(path)?;
            io::copy(&mut outer.open_stream(entry.path())?, &mut copy)?;
        } else {
            inner.create_storage(path)?;
        }
    }
    inner.flush()?;
    Ok(inner.into_inner().into_inner())
}

//! The pictures and files inside a DOC, XLS or PPT.

use std::{
    io::{Cursor, Read},
    path::PathBuf,
};

use bytes::Buf;
use cfb::CompoundFile;
use flate2::read::ZlibDecoder;
use office_oxide::{
    Document,
    cfb::blip::{BlipFormat, BlipImage},
};

use crate::formats::{binary::take_counted, metafile, ole, outcome::Outcome, sink::Sink};

const POWERPOINT_STREAM: &str = "PowerPoint Document";
const POWERPOINT_OBJECT: u16 = 0x1011;
const IS_COMPRESSED: u16 = 0x10;

/// They mark a form's control, a link to a file, macros, and an equation, whose picture has its text.
const NO_FILE: [&str; 4] = ["\u{3}OCXNAME", "\u{3}LinkInfo", "VBA", "Equation Native"];

type File<'a> = CompoundFile<Cursor<&'a [u8]>>;

pub(super) fn read_embedded(document: &Document, bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    for (picture, number) in pictures(document).iter().zip(1..) {
        sink.member(&format!("picture {number}"), |sink| match picture.format {
            BlipFormat::Dib => metafile::read_bitmap(&picture.data, sink),
            _ => sink.read_bytes(&picture.data, ""),
        })?;
    }
    // The oldest workbooks are no compound files, and embed nothing.
    if !office_oxide::cfb::is_cfb_container(&mut Cursor::new(bytes))? {
        return Ok(());
    }
    let mut file = CompoundFile::open(Cursor::new(bytes))?;
    if file.is_stream(POWERPOINT_STREAM) {
        return read_powerpoint_objects(&mut file, sink);
    }
    for (folder, number) in object_folders(&file).iter().zip(1..) {
        sink.member(&format!("embedded file {number}"), |sink| {
            let object = ole::storage_as_file(&mut file, folder, sink)?;
            read_object(&object, sink)
        })?;
    }
    Ok(())
}

fn pictures(document: &Document) -> &[BlipImage] {
    let of_word = document.as_doc().map(|it| it.images());
    let of_excel = || document.as_xls().map(|it| it.images());
    let of_powerpoint = || document.as_ppt().map(|it| it.images());
    of_word
        .or_else(of_excel)
        .or_else(of_powerpoint)
        .unwrap_or_default()
}

/// Word keeps its objects in one folder, and Excel at the top.
fn object_folders(file: &File<'_>) -> Vec<PathBuf> {
    let of_word = file.read_storage("ObjectPool").into_iter().flatten();
    let of_excel = file
        .read_root_storage()
        .filter(|entry| entry.name().starts_with("MBD"));
    of_word
        .chain(of_excel)
        .filter(|entry| entry.is_storage())
        .map(|entry| entry.path().to_owned())
        .collect()
}

/// PowerPoint keeps each as a record of its main stream.
fn read_powerpoint_objects(file: &mut File<'_>, sink: &mut Sink<'_>) -> Outcome {
    let records = sink.unpack_to_memory(file.open_stream(POWERPOINT_STREAM)?)?;
    let mut rest = records.as_slice();
    let mut number = 0;
    while rest.len() >= 8 {
        let flags = rest.try_get_u16_le()?;
        let kind = rest.try_get_u16_le()?;
        let mut data = take_counted(&mut rest)?;
        if kind != POWERPOINT_OBJECT {
            continue;
        }
        number += 1;
        sink.member(&format!("embedded file {number}"), |sink| {
            if flags & IS_COMPRESSED == 0 {
                return read_object(data, sink);
            }
            // PowerPoint does not always end the compressed stream.
            let size = data.try_get_u32_le()?;
            let object = sink.unpack_to_memory(ZlibDecoder::new(data).take(size.into()))?;
            read_object(&object, sink)
        })?;
    }
    Ok(())
}

fn read_object(object: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let file = CompoundFile::open(Cursor::new(object))?;
    let is_empty = file.read_root_storage().next().is_none();
    if is_empty || NO_FILE.iter().any(|entry| file.exists(entry)) {
        return Ok(());
    }
    sink.read_bytes(object, "")
}

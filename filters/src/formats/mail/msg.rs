//! Outlook's MSG: a compound file with a stream for each property, and a folder for each recipient and attachment.

use std::path::{Path, PathBuf};

use bytes::Buf;
use cfb::CompoundFile;

use super::mapi::{self, Message, Properties, Value};
use crate::formats::{
    binary::Source,
    ole,
    outcome::{Outcome, Stop},
    sink::Sink,
};

const FIXED_PROPERTIES: &str = "__properties_version1.0";
const ENTRY_BYTES: usize = 16;
const TYPE_INTEGER: u16 = 0x0003;
const TYPE_TIME: u16 = 0x0040;

pub(in crate::formats) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    mapi::read(&parse(file, sink)?, sink)
}

pub(super) fn parse(file: &mut dyn Source, sink: &mut Sink<'_>) -> Result<Message, Stop> {
    let mut file = CompoundFile::open(file)?;
    let mut message = Message {
        properties: properties(&mut file, Path::new("/"), sink)?,
        ..Message::default()
    };
    for folder in folders(&file, "__recip_") {
        message
            .recipients
            .push(properties(&mut file, &folder, sink)?);
    }
    for folder in folders(&file, "__attach_") {
        message
            .attachments
            .push(properties(&mut file, &folder, sink)?);
    }
    Ok(message)
}

fn folders(file: &CompoundFile<impl Source>, prefix: &str) -> Vec<PathBuf> {
    file.read_root_storage()
        .filter(|entry| entry.is_storage() && entry.name().starts_with(prefix))
        .map(|entry| entry.path().to_owned())
        .collect()
}

fn properties(
    file: &mut CompoundFile<impl Source>,
    folder: &Path,
    sink: &mut Sink<'_>,
) -> Result<Properties, Stop> {
    let mut properties = Properties::new();
    let entries: Vec<_> = file.read_storage(folder)?.collect();
    for entry in entries {
        if entry.name() == FIXED_PROPERTIES {
            let table = sink.unpack_to_memory(file.open_stream(entry.path())?)?;
            add_numbers(&table, &mut properties)?;
        } else if let Some((id, kind)) = tag(entry.name()) {
            // An attached message or object is a folder.
            let bytes = if entry.is_storage() {
                ole::storage_as_file(file, entry.path(), sink)?
            } else {
                sink.unpack_to_memory(file.open_stream(entry.path())?)?
            };
            properties.insert(id, Value::of(kind, bytes));
        }
    }
    Ok(properties)
}

/// The number and the type of the property that a stream is named after.
fn tag(stream: &str) -> Option<(u16, u16)> {
    let tag = u32::from_str_radix(stream.strip_prefix("__substg1.0_")?, 16).ok()?;
    Some(((tag >> 16) as u16, tag as u16))
}

/// The table's header varies in length, so its entries are counted from the end.
fn add_numbers(table: &[u8], properties: &mut Properties) -> Outcome {
    for mut entry in table.rchunks_exact(ENTRY_BYTES) {
        let kind = entry.try_get_u16_le()?;
        let id = entry.try_get_u16_le()?;
        let _flags = entry.try_get_u32_le()?;
        if matches!(kind, TYPE_INTEGER | TYPE_TIME) {
            properties.insert(id, Value::Number(entry.try_get_u64_le()?));
        }
    }
    Ok(())
}

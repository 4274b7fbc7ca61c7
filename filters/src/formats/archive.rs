use std::io::Cursor;

use super::sink::{Outcome, Sink, Stop};

pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for number in 0..archive.len() {
        let entry = archive.by_index_raw(number)?;
        let name = entry.name()?.into_owned();
        let is_encrypted = entry.encrypted();
        let is_folder = entry.is_dir();
        drop(entry);
        if is_folder || name.starts_with("__MACOSX/") {
            continue;
        }
        sink.member(&name, |sink| {
            if is_encrypted {
                return Err(Stop::Encrypted);
            }
            let bytes = sink.unpack(archive.by_index(number)?)?;
            sink.read_nested(&bytes, &name, "")
        })?;
    }
    if !sink.is_member() && sink.found_only_encrypted_members() {
        Err(Stop::Encrypted)
    } else {
        Ok(())
    }
}

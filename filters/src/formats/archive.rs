//! ZIP, 7z and tar, and single files that are compressed.

use std::io::{BufReader, Read, Seek, SeekFrom};

use sevenz_rust2::{ArchiveReader, Password};

use super::{
    binary::Source,
    format::Compression,
    outcome::{Outcome, Stop},
    sink::Sink,
};

pub(super) fn read_zip(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    let mut has_open_member = false;
    for number in 0..archive.len() {
        let entry = archive.by_index_raw(number)?;
        let name = entry.name()?.into_owned();
        let is_encrypted = entry.encrypted();
        let is_folder = entry.is_dir();
        drop(entry);
        if is_folder {
            continue;
        }
        has_open_member |= !is_encrypted;
        read_member(&name, sink, |sink| {
            if is_encrypted {
                return Err(Stop::Encrypted);
            }
            sink.read_packed(archive.by_index(number)?, &name)
        })?;
    }
    if !sink.is_member() && !has_open_member && sink.report.encrypted_parts > 0 {
        return Err(Stop::Encrypted);
    }
    Ok(())
}

pub(super) fn read_7z(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut archive = ArchiveReader::new(file, Password::empty()).map_err(stop_of_7z)?;
    archive.set_thread_count(1);
    let start = sink.position();
    let mut outcome = Ok(());
    let visited = archive.for_each_entries(|entry, packed| {
        if outcome.is_ok() && !entry.is_directory() {
            outcome = read_solid_member(entry.name(), packed, sink);
        }
        Ok(outcome.is_ok())
    });
    outcome?;
    visited.map_err(|cause| match stop_of_7z(cause) {
        Stop::Encrypted if sink.position() > start => {
            Stop::failed("its other members need a password")
        }
        stop => stop,
    })
}

fn stop_of_7z(cause: sevenz_rust2::Error) -> Stop {
    match cause {
        sevenz_rust2::Error::PasswordRequired => Stop::Encrypted,
        sevenz_rust2::Error::UnsupportedCompressionMethod(method) => {
            Stop::Unsupported(format!("7z's compression method {method}"))
        }
        cause => Stop::Failed(format!("it is damaged: {cause}")),
    }
}

/// Members share one compressed stream, so what is not read of one must still be unpacked.
fn read_solid_member(name: &str, packed: &mut dyn Read, sink: &mut Sink<'_>) -> Outcome {
    let mut file = sink.unpack(packed)?;
    read_member(name, sink, |sink| sink.read_file(&mut file, name, ""))
}

pub(super) fn read_tar(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut archive = tar::Archive::new(BufReader::new(file));
    for entry in archive.entries()? {
        let entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let size = entry.size();
            read_member(&name, sink, |sink| {
                let mut file = sink.unpack(entry)?;
                if file.seek(SeekFrom::End(0))? < size {
                    sink.omit(Stop::cut_short());
                }
                sink.read_file(&mut file, &name, "")
            })?;
        }
    }
    // A whole archive ends with an empty block.
    let mut file = archive.into_inner();
    let mut last_block = [0; 512];
    file.seek(SeekFrom::End(-512))?;
    file.read_exact(&mut last_block)?;
    if last_block != [0; 512] {
        return Err(Stop::cut_short());
    }
    Ok(())
}

pub(super) fn read_compressed(
    file: &mut dyn Source,
    method: Compression,
    name: &str,
    sink: &mut Sink<'_>,
) -> Outcome {
    let packed: Box<dyn Read> = match method {
        Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Compression::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(file)),
        Compression::Xz => Box::new(lzma_rust2::XzReader::new(BufReader::new(file), true)),
    };
    let inner_name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    sink.deeper(|sink| sink.read_packed(packed, inner_name))
}

fn read_member<'a>(
    name: &str,
    sink: &mut Sink<'a>,
    read: impl FnOnce(&mut Sink<'a>) -> Outcome,
) -> Outcome {
    if is_left_by_a_file_manager(name) {
        return Ok(());
    }
    sink.line(name)?;
    sink.member(name, read)
}

fn is_left_by_a_file_manager(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    path.starts_with("__MACOSX/")
        || name.starts_with("._")
        || matches!(name, ".DS_Store" | "Thumbs.db")
}

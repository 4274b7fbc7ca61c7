//! Which filter a file needs: by its content, and where that leaves a choice, by its name.

use std::io::{self, Read, SeekFrom};

use office_oxide::DocumentFormat;

use super::{
    binary::Source,
    format::{Compression, Format},
    mail::mbox,
    ole, plain,
};

const HEAD_BYTES: u64 = 32 * 1024;
/// A PDF's header may follow this much junk, such as that of a mail gateway.
const JUNK_BYTES: usize = 8192;
const TAIL_BYTES: i64 = 64;

const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
/// The object identifier that PKCS #7's content types begin with.
const PKCS7: &[u8] = b"\x06\x09\x2A\x86\x48\x86\xF7\x0D\x01\x07";

pub(super) fn format(file: &mut dyn Source, name: &str, media_type: &str) -> io::Result<Format> {
    let mut head = Vec::new();
    file.rewind()?;
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase())
        .unwrap_or_default();
    let start = &head[..head.len().min(JUNK_BYTES)];
    let is_binary = start.contains(&0) && encoding_rs::Encoding::for_bom(start).is_none();

    Ok(if head.starts_with(COMPOUND_FILE) {
        compound_file(file, &extension)
    } else if matches!(start, [b'P', b'K', 3 | 5 | 7, 4 | 6 | 8, ..]) {
        package(file)
    } else if let Some(format) = by_signature(start, is_binary) {
        format
    } else if head.trim_ascii_start().starts_with(b"{\\rtf") {
        Format::Rtf
    } else if mbox::starts_with_message(&head) {
        Format::Mbox
    } else if is_pdf(start, &extension, file)? {
        Format::Pdf
    } else if is_binary && extension == "tar" {
        // The oldest form has no signature.
        Format::Tar
    } else if is_binary {
        unknown(start, media_type)
    } else {
        let head = plain::decode(&head).to_ascii_lowercase();
        textual(&head, &extension, media_type)
    })
}

fn by_signature(head: &[u8], is_binary: bool) -> Option<Format> {
    let has_at =
        |offset: usize, bytes: &[u8]| head.get(offset..offset + bytes.len()) == Some(bytes);
    let format = match head {
        [b'!', b'B', b'D', b'N', ..] => Format::Pst,
        [0x78, 0x9F, 0x3E, 0x22, ..] => Format::Tnef,
        [0x1F, 0x8B, 8, ..] => Format::Compressed(Compression::Gzip),
        [b'B', b'Z', b'h', ..] if has_at(4, b"1AY&SY") => Format::Compressed(Compression::Bzip2),
        [0x30, ..] if (2..=6).any(|offset| has_at(offset, PKCS7)) => Format::Signed,
        [1, 0, 0, 0, ..] if has_at(40, b" EMF") => Format::Emf,
        [0xD7, 0xCD, 0xC6, 0x9A, ..] | [1 | 2, 0, 9, 0, 0, 1 | 3, ..] => Format::Wmf,
        // Text may begin as the shorter of the signatures below do.
        _ if !is_binary => return None,
        _ if has_at(257, b"ustar") => Format::Tar,
        _ => match infer::get(head)?.extension() {
            "png" | "jpg" | "tif" | "gif" | "bmp" | "webp" | "jp2" => Format::Image,
            "heif" | "avif" => Format::Heif,
            "7z" => Format::SevenZip,
            "xz" => Format::Compressed(Compression::Xz),
            _ => return None,
        },
    };
    Some(format)
}

fn is_pdf(head: &[u8], extension: &str, file: &mut dyn Source) -> io::Result<bool> {
    if !head.windows(5).any(|start| start == b"%PDF-") {
        return Ok(false);
    }
    if head.starts_with(b"%PDF-") || extension == "pdf" {
        return Ok(true);
    }
    let mut tail = Vec::new();
    file.seek(SeekFrom::End(-TAIL_BYTES.min(head.len() as i64)))?;
    file.read_to_end(&mut tail)?;
    Ok(tail.trim_ascii_end().ends_with(b"%%EOF"))
}

fn unknown(head: &[u8], media_type: &str) -> Format {
    let kind = match infer::get(head) {
        Some(kind) => kind.mime_type(),
        None if media_type.is_empty() => "its format",
        None => media_type,
    };
    Format::Unknown(kind.to_owned())
}

fn compound_file(file: &mut dyn Source, extension: &str) -> Format {
    let by_name = DocumentFormat::from_extension(extension);
    let unknown = || Format::Unknown("this kind of OLE file".to_owned());
    // The Office reader opens some files that are too damaged to be looked into here.
    let Ok(file) = cfb::CompoundFile::open(file) else {
        return match by_name {
            Some(format) => Format::Office(format),
            None if extension == "msg" => Format::Msg,
            None => unknown(),
        };
    };
    let package_format = by_name.filter(|format| !format.is_legacy());
    let streams = [
        ("__properties_version1.0", Format::Msg),
        (
            "EncryptedPackage",
            Format::EncryptedOffice(package_format.unwrap_or_default()),
        ),
        ("WordDocument", Format::Office(DocumentFormat::Doc)),
        ("Workbook", Format::Office(DocumentFormat::Xls)),
        ("Book", Format::Office(DocumentFormat::Xls)),
        ("PowerPoint Document", Format::Office(DocumentFormat::Ppt)),
    ];
    let wrappers = ole::CONTENT_STREAMS.map(|stream| (stream, Format::OleObject));
    streams
        .into_iter()
        .chain(wrappers)
        .find(|(stream, _)| file.is_stream(stream))
        .map(|(_, format)| format)
        .or(by_name.map(Format::Office))
        .unwrap_or_else(unknown)
}

fn package(file: &mut dyn Source) -> Format {
    let Ok(archive) = zip::ZipArchive::new(file) else {
        return Format::Zip;
    };
    let has = |part| archive.index_for_name(part).is_some();
    if has("content.xml") && has("META-INF/manifest.xml") {
        return Format::OpenDocument;
    }
    if !has("_rels/.rels") {
        return Format::Zip;
    }
    let by_folder = |name: &str| match name.split(['/', '\\']).next() {
        Some("word") => Some(DocumentFormat::Docx),
        Some("xl") => Some(DocumentFormat::Xlsx),
        Some("ppt") => Some(DocumentFormat::Pptx),
        _ => None,
    };
    let format = archive.file_names().find_map(|name| by_folder(&name.ok()?));
    format.map_or(Format::Zip, Format::Office)
}

fn textual(head: &str, extension: &str, media_type: &str) -> Format {
    let head = head.trim_start();
    let has_header = |name: &str| {
        head.lines()
            .take_while(|line| !line.is_empty())
            .any(|line| line.starts_with(name))
    };
    let is_email = has_header("mime-version:")
        || (head.starts_with("content-") && has_header("content-type:"))
        || (has_header("from:")
            && ["message-id:", "received:", "date:"]
                .into_iter()
                .any(has_header));
    let is_html =
        head.starts_with('<') && (head.contains("<html") || head.contains("<!doctype html"));
    let is_signed_in_base64 = head.starts_with("-----begin pkcs7")
        || head.starts_with("-----begin cms")
        || (extension == "p7m" && head.starts_with("mi") && !is_email);

    if is_html {
        Format::Html
    } else if head.starts_with("<?xml") {
        Format::Xml
    } else if is_signed_in_base64 {
        Format::Signed
    } else if is_email && matches!(extension, "mbox" | "mbx") {
        Format::Mbox
    } else if is_email
        || media_type == "message/rfc822"
        || matches!(extension, "eml" | "mht" | "mhtml")
    {
        Format::Email
    } else if matches!(extension, "html" | "htm" | "xhtml")
        || media_type == "text/html"
        || head.starts_with("<table")
    {
        Format::Html
    } else if matches!(extension, "xml" | "svg") {
        Format::Xml
    } else if head.starts_with(['{', '[']) {
        Format::Json
    } else {
        Format::Text
    }
}

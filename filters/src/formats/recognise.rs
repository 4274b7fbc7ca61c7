//! Which filter a file needs: by its content, and where that leaves a choice, by its name.

use std::io::Cursor;

use office_oxide::DocumentFormat;

/// A PDF's header may follow junk, such as that of a mail gateway.
const HEAD_BYTES: usize = 8192;
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
const READ_BY_TESSERACT: [&str; 7] = [
    "image/png",
    "image/jpeg",
    "image/tiff",
    "image/gif",
    "image/bmp",
    "image/webp",
    "image/jp2",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Pdf,
    Office(DocumentFormat),
    OpenDocument,
    Rtf,
    Html,
    Xml,
    Json,
    Text,
    Email,
    Outlook,
    Zip,
    Image,
    Unknown,
}

pub(super) fn format(bytes: &[u8], name: &str, media_type: &str) -> Format {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase())
        .unwrap_or_default();
    let is_binary = head.contains(&0) && encoding_rs::Encoding::for_bom(head).is_none();
    let has_pdf_header = head.windows(5).any(|start| start == b"%PDF-");
    let sniffed = infer::get(head).map(|kind| kind.mime_type());
    let is_pdf = || {
        has_pdf_header
            && (head.starts_with(b"%PDF-")
                || extension == "pdf"
                || bytes.trim_ascii_end().ends_with(b"%%EOF"))
    };

    if head.starts_with(COMPOUND_FILE) {
        compound_file(bytes, &extension)
    } else if matches!(head, [b'P', b'K', 3 | 5 | 7, 4 | 6 | 8, ..]) {
        package(bytes)
    } else if is_binary && sniffed.is_some_and(|kind| READ_BY_TESSERACT.contains(&kind)) {
        Format::Image
    } else if head.trim_ascii_start().starts_with(b"{\\rtf") {
        Format::Rtf
    } else if is_pdf() {
        Format::Pdf
    } else if is_binary {
        Format::Unknown
    } else {
        let head = super::plain::decode(head).to_ascii_lowercase();
        textual(&head, &extension, media_type)
    }
}

fn compound_file(bytes: &[u8], extension: &str) -> Format {
    let by_name = DocumentFormat::from_extension(extension).map(Format::Office);
    let Ok(file) = cfb::CompoundFile::open(Cursor::new(bytes)) else {
        return by_name.unwrap_or(if extension == "msg" {
            Format::Outlook
        } else {
            Format::Unknown
        });
    };
    let streams = [
        ("__properties_version1.0", Format::Outlook),
        ("WordDocument", Format::Office(DocumentFormat::Doc)),
        ("Workbook", Format::Office(DocumentFormat::Xls)),
        ("Book", Format::Office(DocumentFormat::Xls)),
        ("PowerPoint Document", Format::Office(DocumentFormat::Ppt)),
        (
            "EncryptedPackage",
            Format::Office(
                DocumentFormat::from_extension(extension)
                    .filter(|format| !format.is_legacy())
                    .unwrap_or_default(),
            ),
        ),
    ];
    streams
        .into_iter()
        .find(|(stream, _)| file.is_stream(stream))
        .map(|(_, format)| format)
        .or(by_name)
        .unwrap_or(Format::Unknown)
}

fn package(bytes: &[u8]) -> Format {
    let Ok(archive) = zip::ZipArchive::new(Cursor::new(bytes)) else {
        return Format::Zip;
    };
    let has = |part| archive.index_for_name(part).is_some();
    match anydoc::Format::from_bytes(bytes) {
        Some(anydoc::Format::Docx) => Format::Office(DocumentFormat::Docx),
        Some(anydoc::Format::Excel) => Format::Office(DocumentFormat::Xlsx),
        Some(anydoc::Format::Pptx) => Format::Office(DocumentFormat::Pptx),
        _ if has("content.xml") && has("META-INF/manifest.xml") => Format::OpenDocument,
        _ => Format::Zip,
    }
}

fn textual(head: &str, extension: &str, media_type: &str) -> Format {
    let head = head.trim_start();
    let has_header = |name: &str| {
        head.lines()
            .take_while(|line| !line.is_empty())
            .any(|line| line.starts_with(name))
    };
    let is_email = has_header("mime-version:")
        || (has_header("from:")
            && ["message-id:", "received:", "date:"]
                .into_iter()
                .any(has_header));
    let is_html =
        head.starts_with('<') && (head.contains("<html") || head.contains("<!doctype html"));

    if is_html {
        Format::Html
    } else if head.starts_with("<?xml") {
        Format::Xml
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

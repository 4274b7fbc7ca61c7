//! Choosing a file's media type.

use mime_guess::Mime;

use crate::limits;

/// How much of a file's start [`choose`] wants to see.
pub(crate) const HEAD_BYTES: usize = 8192;

const UNKNOWN: &str = "application/octet-stream";

/// What HTTP clients send when they do not know.
const PLACEHOLDERS: [&str; 3] = [
    UNKNOWN,
    "application/x-www-form-urlencoded",
    "binary/octet-stream",
];

/// Signatures that outrank a file's name. Others are containers (a ZIP may be a spreadsheet) or so
/// short that plain text can begin with them.
const TRUSTED_SIGNATURES: [&str; 6] = [
    "application/pdf",
    "image/png",
    "image/jpeg",
    "image/tiff",
    "image/webp",
    "application/rtf",
];

/// A media type in a word.
pub(crate) fn kind(media_type: &str) -> &'static str {
    const KINDS: [(&str, &[&str]); 9] = [
        ("PDF", &["/pdf"]),
        ("Image", &["image/"]),
        ("Sheet", &["excel", "spreadsheet", "/csv"]),
        ("Slides", &["powerpoint", "presentation"]),
        ("Doc", &["word", "opendocument", "rtf"]),
        ("Email", &["message/", "outlook"]),
        ("Web", &["html"]),
        ("ZIP", &["zip"]),
        ("Text", &["text/", "json", "xml"]),
    ];
    for (kind, fragments) in KINDS {
        if fragments.iter().any(|part| media_type.contains(part)) {
            return kind;
        }
    }
    "File"
}

/// Whether a name's extension belongs to some type.
pub(crate) fn is_told_by(name: &str) -> bool {
    let by_name = mime_guess::from_path(name).first_raw();
    by_name.is_some_and(|media_type| media_type != UNKNOWN)
}

/// `name`, with another extension if its own belongs to another kind of file.
pub(crate) fn with_fitting_extension(name: &str, media_type: &str) -> String {
    const USUAL: [&str; 12] = [
        "pdf", "txt", "jpg", "tif", "html", "doc", "xls", "ppt", "eml", "csv", "xml", "mp3",
    ];
    let by_name = mime_guess::from_path(name);
    let Some((stem, _)) = name.rsplit_once('.').filter(|_| !by_name.is_empty()) else {
        return name.to_owned();
    };
    // Browsers send a CSV file as Excel's, and many programs send any text as plain.
    let is_text = by_name
        .iter_raw()
        .any(|named| named.starts_with("text/") || kind(named) == "Text");
    let is_vague = media_type == UNKNOWN
        || (is_text && matches!(media_type, "text/plain" | "application/vnd.ms-excel"));
    let extensions = mime_guess::get_mime_extensions_str(media_type).unwrap_or_default();
    let usual = extensions
        .iter()
        .find(|extension| USUAL.contains(extension));
    match usual.or(extensions.first()) {
        Some(extension) if !is_vague && !by_name.iter_raw().any(|named| named == media_type) => {
            format!("{stem}.{extension}")
        }
        _ => name.to_owned(),
    }
}

/// The first of: the declared type, a trusted signature, the name's extension, any other signature.
pub(crate) fn choose(declared: Option<&str>, name: &str, head: &[u8]) -> String {
    if let Some(declared) = declared
        && declared.len() <= limits::LABEL_BYTES
        && let Ok(declared) = declared.parse::<Mime>()
        && !PLACEHOLDERS.contains(&declared.essence_str())
    {
        return declared.essence_str().to_ascii_lowercase();
    }

    let sniffed = infer::get(head).map(|kind| kind.mime_type());
    if let Some(sniffed) = sniffed
        && TRUSTED_SIGNATURES.contains(&sniffed)
    {
        return sniffed.to_ascii_lowercase();
    }

    let by_extension = mime_guess::from_path(name).first_raw();
    by_extension
        .or(sniffed)
        .unwrap_or(UNKNOWN)
        .to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gets_the_extension_of_its_content_only_if_its_own_is_wrong() {
        for (name, media_type, expected) in [
            ("estimate.docx", "application/pdf", "estimate.pdf"),
            ("scan.TIF", "image/jpeg", "scan.jpg"),
            ("letter.pdf", "text/plain", "letter.txt"),
            ("scan.TIFF", "image/tiff", "scan.TIFF"),
            ("rows.csv", "application/vnd.ms-excel", "rows.csv"),
            ("letter.pdf", UNKNOWN, "letter.pdf"),
            ("Notes of 3.4.2024", "application/pdf", "Notes of 3.4.2024"),
        ] {
            assert_eq!(with_fitting_extension(name, media_type), expected);
        }
    }

    #[test]
    fn the_most_reliable_source_wins() {
        assert_eq!(
            choose(Some("Text/CSV; charset=utf-8"), "a.txt", b"a,b"),
            "text/csv"
        );
        assert_eq!(
            choose(Some(UNKNOWN), "scan.txt", b"%PDF-1.7"),
            "application/pdf"
        );
        assert_eq!(
            choose(None, "junk-first.PDF", b"junk%PDF-1.7"),
            "application/pdf"
        );
        assert_eq!(choose(None, "cars.txt", b"BMW 320"), "text/plain");
        assert_eq!(choose(Some("not a type"), "README", b""), UNKNOWN);
    }
}

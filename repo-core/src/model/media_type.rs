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

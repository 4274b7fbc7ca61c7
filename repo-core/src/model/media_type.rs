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
const CERTAIN: [&str; 6] = [
    "application/pdf",
    "image/png",
    "image/jpeg",
    "image/tiff",
    "image/webp",
    "application/rtf",
];

/// The sender's word if it gave one; otherwise the content's signature or the name's ending.
pub(crate) fn choose(declared: Option<&str>, name: &str, head: &[u8]) -> String {
    let declared = declared
        .filter(|text| text.len() <= limits::LABEL_BYTES)
        .and_then(|text| text.parse::<Mime>().ok());
    let sniffed = infer::get(head).map(|kind| kind.mime_type());
    (declared.as_ref().map(Mime::essence_str))
        .filter(|declared| !PLACEHOLDERS.contains(declared))
        .or(sniffed.filter(|sniffed| CERTAIN.contains(sniffed)))
        .or_else(|| mime_guess::from_path(name).first_raw())
        .or(sniffed)
        .unwrap_or(UNKNOWN)
        .to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_reliable_witness_wins() {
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

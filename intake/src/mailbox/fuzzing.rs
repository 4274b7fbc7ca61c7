//! What the fuzz targets reach of this crate's private parsers. Each function panics if it finds a fault.

use std::sync::LazyLock;

use async_imap::error::Error as ImapError;
use casestore_core::{CaseIds, Error};

use super::{names, refusal};
use crate::case_pattern::CasePattern;

static PATTERNS: LazyLock<[CasePattern; 3]> = LazyLock::new(|| {
    [r"CLM-\d{4}-\d+", r"\[(?<case>[^\]]*)\]", r"\w{3}"]
        .map(|pattern| CasePattern::new(pattern, CaseIds::IgnoreCase).unwrap())
});

/// The text as a mailbox's name in either form, and as a mail server's refusal.
pub fn mailbox(text: &str) {
    names::decoded(text);
    assert_eq!(names::decoded(&names::encoded(text)).as_deref(), Some(text));
    refusal::with_reason(Error::invalid("refused"), &ImapError::No(text.to_owned()));
}

/// The text as a subject in which to find case IDs.
pub fn subject(text: &str) {
    for pattern in PATTERNS.iter() {
        let cases = pattern.find(text, 3);
        assert!(cases.len() <= 3);
        assert!(cases.iter().all(|case| text.contains(case.as_str())));
    }
}

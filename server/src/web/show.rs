//! Values as people read them. Templates call these as methods.

use askama::filters::Safe;
use casestore_core::{CaseId, Document};
use jiff::Timestamp;

use super::link::Link;

pub(super) trait ShowTime {
    /// In UTC, which the script turns into the reader's own zone.
    fn shown(&self) -> Safe<String>;
}

impl ShowTime for Timestamp {
    fn shown(&self) -> Safe<String> {
        Safe(format!(
            "<time datetime=\"{self:.0}\">{}</time>",
            self.strftime("%-d %b %Y, %H:%M UTC")
        ))
    }
}

pub(super) trait ShowCount {
    fn grouped(&self) -> String;
    fn as_size(&self) -> String;
    fn of(&self, thing: &str) -> String;
}

impl ShowCount for u64 {
    fn grouped(&self) -> String {
        if *self < 1000 {
            self.to_string()
        } else {
            format!("{},{:03}", (self / 1000).grouped(), self % 1000)
        }
    }

    fn as_size(&self) -> String {
        bytesize::ByteSize(*self).display().si().to_string()
    }

    fn of(&self, thing: &str) -> String {
        format!(
            "{} {thing}{}",
            self.grouped(),
            if *self == 1 { "" } else { "s" }
        )
    }
}

pub(super) trait Linked {
    fn link(&self) -> Link;
}

impl Linked for CaseId {
    fn link(&self) -> Link {
        Link::case(self)
    }
}

impl Linked for Document {
    fn link(&self) -> Link {
        Link::document(&self.case, self.id)
    }
}

pub(super) trait ShowKind {
    fn kind(&self) -> &'static str;
}

impl ShowKind for Document {
    fn kind(&self) -> &'static str {
        self.content
            .as_ref()
            .map_or("Record", |content| kind(&content.media_type))
    }
}

/// A media type in a word.
pub(super) fn kind(media_type: &str) -> &'static str {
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
    KINDS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| media_type.contains(sign)))
        .map_or("File", |(kind, _)| kind)
}

/// A name such as `loss_date` as a heading.
pub(super) fn heading(name: &str) -> String {
    let spaced = name.replace('_', " ");
    let mut characters = spaced.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}

/// A variant's name as a heading.
pub(super) fn label(variant: impl serde::Serialize) -> String {
    heading(&crate::metrics::word(variant))
}

//! Values as people read them. Templates call these as methods.

use askama::filters::Safe;
use casestore_core::Document;
use jiff::Timestamp;

use crate::names::variant_name;

pub(crate) trait ShowTime {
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

pub(crate) trait ShowCount {
    /// With commas between the thousands.
    fn grouped(&self) -> String;
    /// As a number of bytes, such as `1.5 MB`.
    fn as_size(&self) -> String;
    /// With a noun, such as `3 documents`.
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
        let plural = if *self == 1 { "" } else { "s" };
        format!("{} {thing}{plural}", self.grouped())
    }
}

pub(crate) trait ShowKind {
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

/// A name such as `loss_date` as a heading.
pub(crate) fn heading(name: &str) -> String {
    let spaced = name.replace('_', " ");
    let (first, rest) = spaced.split_at(spaced.ceil_char_boundary(1));
    format!("{}{rest}", first.to_uppercase())
}

/// An error's message as a page shows it.
pub(crate) fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at(message.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}

/// A variant's name as a heading.
pub(crate) fn label(variant: impl serde::Serialize) -> String {
    heading(&variant_name(variant))
}

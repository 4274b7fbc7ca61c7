//! Values as people read them. Templates call these as methods.

use askama::filters::Safe;
use casestore_core::{Actor, Content, Document};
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
        self.content.as_ref().map_or("Record", Content::kind)
    }
}

/// A number with commas between its thousands. Any other text stays as it is.
pub(crate) fn with_thousands(text: &str) -> String {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    match whole.parse::<u64>() {
        Ok(whole) => format!("{sign}{}{fraction}", whole.grouped()),
        Err(_) => text.to_owned(),
    }
}

/// The name of the zone that an actor's days are in.
pub(crate) fn time_zone(actor: &Actor) -> String {
    actor.time_zone.iana_name().unwrap_or("UTC").to_owned()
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

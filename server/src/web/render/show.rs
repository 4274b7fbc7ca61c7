//! Values as people read them. Templates call these as methods.

use std::sync::LazyLock;

use askama::filters::{Escaper, Html, Safe};
use casestore_core::{Actor, Content, Document};
use casestore_pages::{THUMBNAIL_WIDTH, has_pages};
use jiff::{Timestamp, ToSpan};
use regex::{Captures, Regex};

use super::link::{Link, Linked};
use crate::names::variant_name;

static TIMESTAMP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z").ok());

pub(crate) trait ShowTime {
    /// In UTC, which the script turns into the reader's own zone.
    fn shown(&self) -> Safe<String>;
    /// The same for an end, which people give as the last day.
    fn shown_as_end(&self) -> Safe<String>;
}

impl ShowTime for Timestamp {
    fn shown(&self) -> Safe<String> {
        Safe(format!(
            "<time datetime=\"{self:.0}\">{}</time>",
            self.strftime("%-d %b %Y, %H:%M UTC")
        ))
    }

    fn shown_as_end(&self) -> Safe<String> {
        const SECONDS_A_DAY: i64 = 24 * 3600;
        match self.checked_sub(1.second()) {
            _ if *self == Self::MAX => Safe("further notice".to_owned()),
            Ok(last) if self.as_second() % SECONDS_A_DAY == 0 => {
                Safe(last.strftime("the end of %-d %b %Y (UTC)").to_string())
            }
            _ => self.shown(),
        }
    }
}

/// A message as a sentence, with any times in it as people read them.
pub(crate) fn message(text: &str) -> Safe<String> {
    with_times(&sentence(text))
}

/// Text as HTML, for joining to other HTML.
pub(crate) fn escaped(text: &str) -> String {
    let mut html = String::new();
    // Writing to a string cannot fail.
    let _ = Html.write_escaped_str(&mut html, text);
    html
}

pub(crate) fn with_times(text: &str) -> Safe<String> {
    let escaped = escaped(text);
    let shown = |found: &Captures<'_>| match found[0].parse::<Timestamp>() {
        Ok(time) => time.shown_as_end().0,
        Err(_) => found[0].to_owned(),
    };
    match TIMESTAMP.as_ref() {
        Some(pattern) => Safe(pattern.replace_all(&escaped, shown).into_owned()),
        None => Safe(escaped),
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
    /// Its first page, if it is of a type that has pages.
    fn thumbnail(&self) -> Option<Link>;
    fn is_checked_out(&self) -> bool;
}

impl ShowKind for Document {
    fn kind(&self) -> &'static str {
        self.content.as_ref().map_or("Record", Content::kind)
    }

    fn thumbnail(&self) -> Option<Link> {
        let page = self
            .link()
            .numbered("pages", 1)
            .with("width", THUMBNAIL_WIDTH);
        self.content
            .as_ref()
            .is_some_and(has_pages)
            .then(|| page.with("version", self.version))
    }

    fn is_checked_out(&self) -> bool {
        self.checkout
            .as_ref()
            .is_some_and(|checkout| checkout.expires_at > Timestamp::now())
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
    let first_word = message.split(' ').next().unwrap_or_default();
    // A file's name or a setting's keeps its letter case.
    let first = if first_word.trim_end_matches('.').contains('.') {
        first.to_owned()
    } else {
        first.to_uppercase()
    };
    format!("{first}{}.", rest.trim_end_matches('.'))
}

/// A variant's name as a heading.
pub(crate) fn label(variant: impl serde::Serialize) -> String {
    heading(&variant_name(variant))
}

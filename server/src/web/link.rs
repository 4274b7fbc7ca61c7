//! Addresses on this site. Users' text enters one only through here.

use std::fmt;

use casestore_core::{CaseId, DocumentId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub(super) struct Link(String);

impl Link {
    pub fn to(path: &'static str) -> Self {
        Self(path.to_owned())
    }

    pub fn case(case: &CaseId) -> Self {
        Self(format!(
            "/cases/{}",
            utf8_percent_encode(case.as_str(), ESCAPED)
        ))
    }

    pub fn document(case: &CaseId, id: DocumentId) -> Self {
        Self(format!("{}/documents/{id}", Self::case(case)))
    }

    /// An address that a request names, if it stays on this site.
    pub fn local(address: &str) -> Option<Self> {
        let is_plain = address
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        (is_plain && address.starts_with('/') && !address.starts_with("//"))
            .then(|| Self(address.to_owned()))
    }

    pub fn under(self, page: &'static str) -> Self {
        Self(format!("{self}/{page}"))
    }

    /// Adds a parameter, unless it is empty.
    pub fn with(self, name: &'static str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        let separator = if self.0.contains('?') { '&' } else { '?' };
        if value.is_empty() {
            self
        } else {
            Self(format!(
                "{self}{separator}{name}={}",
                utf8_percent_encode(&value, ESCAPED)
            ))
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Text as a query's quoted value.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// An attribute as a query, a sort or a facet names it.
pub(super) fn attribute_field(name: &str) -> String {
    format!("attr.\"{name}\"")
}

#[cfg(test)]
mod tests {
    use super::Link;

    #[test]
    fn an_address_on_another_site_is_not_followed() {
        for address in [
            "//example.com",
            "/\\example.com",
            "/\t/example.com",
            "https://example.com",
            "javascript:1",
            "",
        ] {
            assert!(Link::local(address).is_none(), "{address}");
        }
        assert!(Link::local("/cases/2024%2FCV?sort=-name").is_some());
    }
}

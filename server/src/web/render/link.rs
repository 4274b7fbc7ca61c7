//! URLs on this site. Users' text enters one only through here.

use std::fmt;

use casestore_core::{CaseId, Document, DocumentId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub(crate) struct Link(String);

impl Default for Link {
    fn default() -> Self {
        Self::to("/")
    }
}

impl Link {
    pub fn to(path: &'static str) -> Self {
        Self(path.to_owned())
    }

    pub fn case(case: &CaseId) -> Self {
        let case = utf8_percent_encode(case.as_str(), ESCAPED);
        Self(format!("/cases/{case}"))
    }

    pub fn document(case: &CaseId, id: DocumentId) -> Self {
        Self(format!("{}/documents/{id}", Self::case(case)))
    }

    pub fn job(id: &str) -> Self {
        Self(format!("/jobs/{}", utf8_percent_encode(id, ESCAPED)))
    }

    /// An address that a request names, if it stays on this site.
    pub fn local(address: &str) -> Option<Self> {
        let is_plain = address
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let is_local = address.starts_with('/') && !address.starts_with("//");
        (is_plain && is_local).then(|| Self(address.to_owned()))
    }

    pub fn under(self, page: &'static str) -> Self {
        Self(format!("{self}/{page}"))
    }

    /// Such as `pages/3`.
    pub fn numbered(self, things: &'static str, number: usize) -> Self {
        Self(format!("{self}/{things}/{number}"))
    }

    pub fn path(&self) -> &str {
        self.0.split('?').next().unwrap_or_default()
    }

    pub fn without(self, name: &'static str) -> Self {
        let Some((path, query)) = self.0.split_once('?') else {
            return self;
        };
        let kept: Vec<_> = query
            .split('&')
            .filter(|pair| pair.split('=').next() != Some(name))
            .collect();
        Self(
            format!("{path}?{}", kept.join("&"))
                .trim_end_matches('?')
                .to_owned(),
        )
    }

    pub fn with_some(self, name: &'static str, value: Option<impl fmt::Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Adds a parameter, unless it is empty.
    pub fn with(self, name: &'static str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        if value.is_empty() {
            return self;
        }
        let separator = if self.0.contains('?') { '&' } else { '?' };
        let value = utf8_percent_encode(&value, ESCAPED);
        Self(format!("{self}{separator}{name}={value}"))
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Something that has a page.
pub(crate) trait Linked {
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

//! The fields of a form that was posted.

use std::str::FromStr;

use casestore_core::{Error, NewHold, Result};

use super::groups;

/// The names and values, in the order sent. Values are read without surrounding white space.
#[derive(Clone, Default)]
pub(crate) struct PostedForm(Vec<(String, String)>);

impl PostedForm {
    pub fn parse(body: &[u8]) -> Self {
        Self(form_urlencoded::parse(body).into_owned().collect())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(field, _)| field == name)
            .map(|(_, value)| value.trim())
    }

    /// The first field of that name. A missing one is empty.
    pub fn get(&self, name: &'static str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn non_empty(&self, name: &'static str) -> Option<&str> {
        let value = self.get(name);
        (!value.is_empty()).then_some(value)
    }

    pub fn number<T: FromStr>(&self, name: &'static str) -> Result<Option<T>> {
        let unreadable = |text| {
            Error::invalid(format!(
                "{text:?} is not a whole number that {} can be; correct it",
                name.replace('_', " ")
            ))
        };
        self.non_empty(name)
            .map(|text| text.parse().map_err(|_| unreadable(text)))
            .transpose()
    }

    pub fn has(&self, name: &'static str, value: &str) -> bool {
        self.all(name).any(|sent| sent == value)
    }

    /// As a browser sends it.
    pub fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .finish()
    }

    /// A field that holds one item a line.
    pub fn lines(&self, name: &'static str) -> Vec<String> {
        self.get(name)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect()
    }

    /// Every field as it was sent, for a page that sends them again.
    pub fn fields(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn hold(&self) -> NewHold {
        NewHold::new(
            self.get("reason"),
            self.non_empty("matter").map(str::to_owned),
        )
    }

    /// The groups that were ticked or typed.
    pub fn groups(&self) -> Vec<String> {
        let mut groups = groups::parse(self.get("groups"));
        groups.extend(self.all("group").map(str::to_owned));
        groups
    }

    pub fn action(&self) -> &str {
        self.get("action")
    }

    pub fn revision(&self) -> Option<u64> {
        self.get("revision").parse().ok()
    }
}

/// For a form that the page could not have sent.
pub(crate) fn unknown_action() -> Error {
    Error::invalid("this page has no such action; reload it and try again")
}

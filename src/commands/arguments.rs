//! Arguments that several commands take.

use std::collections::BTreeMap;

use casestore_core::{AttributeValue, Attributes, CaseId, DocumentId, Scalar};
use clap::Args;
use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use reqwest::Method;

use crate::client::{Client, Request};

#[derive(Args)]
pub struct Address {
    pub case: CaseId,
    pub id: DocumentId,
}

impl Address {
    /// A request to the document, or to what lies under it.
    pub fn request(&self, client: &Client, method: Method, under: &[&str]) -> Request {
        let id = self.id.to_string();
        let mut segments = vec!["cases", self.case.as_str(), "documents", id.as_str()];
        segments.extend_from_slice(under);
        client.request(method, &segments)
    }
}

/// Asks for a record as it was.
#[derive(Args)]
pub struct Past {
    /// As this revision left it
    #[arg(long, value_name = "N", conflicts_with = "as_of")]
    revision: Option<u64>,
    /// As it was at this time, at the end of this UTC day, or this long ago, such as 30d
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
}

impl Past {
    pub fn is_given(&self) -> bool {
        self.revision.is_some() || self.as_of.is_some()
    }

    pub fn add_to(&self, request: Request) -> Request {
        request
            .query("revision", self.revision)
            .query("as_of", &self.as_of)
    }
}

#[derive(Args)]
pub struct AttributeOptions {
    /// An attribute. A plain JSON number or boolean is one, and the rest is text. Repeat a name for a list
    #[arg(long = "attr", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pairs: Vec<(String, Scalar)>,
}

fn name_and_value(text: &str) -> Result<(String, Scalar), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), Scalar::typed(value)))
}

impl AttributeOptions {
    pub fn attributes(&self) -> Attributes {
        let mut attributes = Attributes::new();
        for (name, scalar) in &self.pairs {
            let value = match attributes.get(name) {
                Some(earlier) => {
                    AttributeValue::List([earlier.scalars(), std::slice::from_ref(scalar)].concat())
                }
                None => scalar.clone().into(),
            };
            attributes.insert(name.clone(), value);
        }
        attributes
    }

    /// As a merge patch has them, with `null` for each name in `remove`.
    pub fn edits(&self, remove: &[String]) -> BTreeMap<String, Option<AttributeValue>> {
        let mut edits = BTreeMap::new();
        for name in remove {
            edits.insert(name.clone(), None);
        }
        for (name, value) in self.attributes() {
            edits.insert(name, Some(value));
        }
        edits
    }
}

/// A time, the start of a UTC date, or a length of time from now.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let date = || text.parse::<Date>()?.to_zoned_datetime(TimeZone::UTC);
    let length = || {
        Timestamp::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_add(text.parse::<Span>()?)
    };
    text.parse()
        .or_else(|_| date().or_else(|_| length()).map(|time| time.timestamp()))
        .map_err(|_| "write it like 2031-12-31, 2031-12-31T17:00:00Z, 30d or 12h")
}

/// `None` for a name that would vanish from a URL's path, so that the request would go to another route.
pub fn path_segment(text: &str) -> Option<String> {
    let text = text.trim();
    (!matches!(text, "" | "." | "..")).then(|| text.to_owned())
}

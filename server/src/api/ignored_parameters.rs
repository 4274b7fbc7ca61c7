//! Naming the query parameters that a route of the API does not know. Its answer would look right without them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderValue, Method},
};
use serde_json::Value;

pub(crate) const HEADER: &str = "casestore-ignored";

/// Keeps the header within what proxies pass on.
const MOST_NAMED: usize = 20;
const NAME_BYTES: usize = 64;

/// Every write takes these, whether or not its description says so.
const OF_ANY_WRITE: [&str; 2] = ["wait", "lane"];

/// By route, and then by method. Taken from the description, so the two cannot differ.
static KNOWN: LazyLock<HashMap<String, HashMap<String, Vec<String>>>> = LazyLock::new(|| {
    let names = |operation: &Value| {
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let in_query = parameters.filter(|parameter| parameter["in"] == "query");
        in_query
            .filter_map(|parameter| Some(parameter["name"].as_str()?.to_owned()))
            .collect()
    };
    let methods = |item: &Value| {
        let operations = item.as_object().into_iter().flatten();
        operations
            .map(|(method, operation)| (method.to_uppercase(), names(operation)))
            .collect()
    };
    let paths = serde_json::to_value(crate::openapi::description().paths).unwrap_or_default();
    paths
        .as_object()
        .into_iter()
        .flatten()
        .map(|(route, item)| (route.clone(), methods(item)))
        .collect()
});

/// The names, percent-encoded and with commas between them.
pub(crate) fn parameters(request: &Request) -> Option<HeaderValue> {
    let query = request.uri().query()?;
    let method = if request.method() == Method::HEAD {
        "GET"
    } else {
        request.method().as_str()
    };
    let known = KNOWN
        .get(request.extensions().get::<MatchedPath>()?.as_str())?
        .get(method)?;
    let is_known = |name: &str| {
        known.iter().any(|known| known == name)
            || (!request.method().is_safe() && OF_ANY_WRITE.contains(&name))
    };
    let unknown: BTreeSet<String> = form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| !is_known(name))
        .map(|(name, _)| {
            form_urlencoded::byte_serialize(name[..name.floor_char_boundary(NAME_BYTES)].as_bytes())
                .collect()
        })
        .collect();
    let names = unknown
        .into_iter()
        .take(MOST_NAMED)
        .collect::<Vec<_>>()
        .join(", ");
    HeaderValue::try_from(names)
        .ok()
        .filter(|names| !names.is_empty())
}

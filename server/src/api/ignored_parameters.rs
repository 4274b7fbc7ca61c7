//! Names the query parameters that a route does not know, since its answer would look right
//! without them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderValue, Method},
};
use serde_json::Value;

use crate::api::openapi;

pub(crate) const HEADER: &str = "casestore-ignored";

/// Keeps the header within what proxies pass on.
const MOST_NAMED: usize = 20;
const NAME_BYTES: usize = 64;

/// Every write takes these, whether or not its description says so.
const OF_ANY_WRITE: [&str; 2] = ["wait", "lane"];

/// The names of query parameters, by route and then by method.
type KnownParameters = HashMap<String, HashMap<String, Vec<String>>>;

/// Taken from the OpenAPI description, so the two cannot differ.
static KNOWN: LazyLock<KnownParameters> = LazyLock::new(known_parameters);

fn known_parameters() -> KnownParameters {
    let mut known = KnownParameters::new();
    let Ok(Value::Object(paths)) = serde_json::to_value(openapi::description().paths) else {
        return known;
    };
    for (route, item) in paths {
        let Value::Object(operations) = item else {
            continue;
        };
        let methods = known.entry(route).or_default();
        for (method, operation) in operations {
            methods.insert(method.to_uppercase(), query_parameters(&operation));
        }
    }
    known
}

fn query_parameters(operation: &Value) -> Vec<String> {
    let Some(parameters) = operation["parameters"].as_array() else {
        return Vec::new();
    };
    parameters
        .iter()
        .filter(|parameter| parameter["in"] == "query")
        .filter_map(|parameter| parameter["name"].as_str())
        .map(str::to_owned)
        .collect()
}

/// The unknown names, percent-encoded and with commas between them.
pub(crate) fn header_value(request: &Request) -> Option<HeaderValue> {
    let query = request.uri().query()?;
    let route = request.extensions().get::<MatchedPath>()?;
    let method = if request.method() == Method::HEAD {
        "GET"
    } else {
        request.method().as_str()
    };
    let known = KNOWN.get(route.as_str())?.get(method)?;
    let is_write = !request.method().is_safe();

    let mut unknown = BTreeSet::<String>::new();
    for (name, _) in form_urlencoded::parse(query.as_bytes()) {
        let name: &str = &name;
        if known.iter().any(|known| known == name) || (is_write && OF_ANY_WRITE.contains(&name)) {
            continue;
        }
        let start = &name[..name.floor_char_boundary(NAME_BYTES)];
        unknown.insert(form_urlencoded::byte_serialize(start.as_bytes()).collect());
    }

    let names: Vec<String> = unknown.into_iter().take(MOST_NAMED).collect();
    let names = names.join(", ");
    if names.is_empty() {
        return None;
    }
    HeaderValue::try_from(names).ok()
}

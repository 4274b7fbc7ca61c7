//! The API reference, read from the OpenAPI description.

use std::collections::BTreeMap;

use askama::Template;
use casestore_core::Role;
use serde_json::{Value, json};

use super::example;
use crate::{
    api::{self, openapi},
    http::problem::Answer,
    web::render::{frame::Frame, response::render, show},
};

#[derive(Template)]
#[template(path = "reference.html")]
struct ReferencePage {
    frame: Frame,
    /// The operations under each tag.
    topics: BTreeMap<String, Vec<Operation>>,
    /// Each named schema, with its properties.
    schemas: Vec<(Row, Vec<Row>)>,
}

pub(crate) async fn show(frame: Frame) -> Answer {
    let description = json!(openapi::description());

    let policies = api::routes::signed_in().into_policies();
    let mut topics = BTreeMap::<String, Vec<Operation>>::new();
    for (path, methods) in entries(&description["paths"]) {
        for (method, operation) in entries(methods) {
            let topic = topics.entry(text(&operation["tags"][0])).or_default();
            let method = method.to_uppercase();
            let policy = method
                .parse()
                .ok()
                .and_then(|method| policies.get(&method, path));
            let mut described = Operation::new(&method, path, operation);
            described.role = policy.and_then(|policy| policy.role);
            described.example = example::command(&description, &method, path, operation);
            topic.push(described);
        }
    }

    let mut schemas = Vec::new();
    for (name, schema) in entries(&description["components"]["schemas"]) {
        let row = Row::new(name, schema, &schema["description"]);
        schemas.push((row, property_rows(schema)));
    }

    render(&ReferencePage {
        frame,
        topics,
        schemas,
    })
}

struct Operation {
    method: String,
    path: String,
    summary: String,
    description: String,
    /// The least that may use it, if it needs a token.
    role: Option<Role>,
    example: String,
    sections: Vec<(&'static str, Vec<Row>)>,
}

impl Operation {
    fn new(method: &str, path: &str, operation: &Value) -> Self {
        let mut sections = vec![
            ("Parameters", parameter_rows(operation)),
            ("Body", body_rows(operation)),
            ("Responses", response_rows(operation)),
        ];
        sections.retain(|(_, rows)| !rows.is_empty());
        Self {
            method: method.to_owned(),
            path: path.to_owned(),
            summary: text(&operation["summary"]),
            description: text(&operation["description"]),
            role: None,
            example: String::new(),
            sections,
        }
    }
}

/// A parameter, a body, a response or a property.
struct Row {
    name: String,
    is_required: bool,
    /// Its type, in words.
    kind: String,
    /// The named schema that its type refers to.
    schema: Option<String>,
    description: String,
}

impl Row {
    fn new(name: &str, schema: &Value, description: &Value) -> Self {
        let mut referenced = None;
        let kind = describe_type(schema, &mut referenced);
        Self {
            name: name.to_owned(),
            is_required: false,
            kind,
            schema: referenced,
            description: text(description),
        }
    }
}

fn parameter_rows(operation: &Value) -> Vec<Row> {
    let mut rows = Vec::new();
    for parameter in items(&operation["parameters"]) {
        let name = format!("{} ({})", text(&parameter["name"]), text(&parameter["in"]));
        let mut row = Row::new(&name, &parameter["schema"], &parameter["description"]);
        row.is_required = parameter["required"] == true;
        rows.push(row);
    }
    rows
}

fn body_rows(operation: &Value) -> Vec<Row> {
    entries(&operation["requestBody"]["content"])
        .map(|(media_type, content)| Row::new(media_type, &content["schema"], &Value::Null))
        .collect()
}

fn response_rows(operation: &Value) -> Vec<Row> {
    let mut rows = Vec::new();
    for (status, response) in entries(&operation["responses"]) {
        let schema = match entries(&response["content"]).next() {
            Some((_, content)) => &content["schema"],
            None => &Value::Null,
        };
        rows.push(Row::new(status, schema, &response["description"]));
    }
    rows
}

fn property_rows(schema: &Value) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, property) in entries(&schema["properties"]) {
        let mut row = Row::new(name, property, &property["description"]);
        row.is_required = items(&schema["required"]).any(|required| required == name.as_str());
        rows.push(row);
    }
    for part in items(&schema["allOf"]) {
        if part["$ref"].is_string() {
            rows.push(Row::new("all fields of", part, &Value::Null));
        } else {
            rows.extend(property_rows(part));
        }
    }
    rows
}

/// A schema's type in words. Sets `referenced` to the last named schema that it mentions.
fn describe_type(schema: &Value, referenced: &mut Option<String>) -> String {
    if let Some(reference) = schema["$ref"].as_str()
        && let Some((_, name)) = reference.rsplit_once('/')
    {
        *referenced = Some(name.to_owned());
        return name.to_owned();
    }

    let mut choices = Vec::new();
    for choice in items(&schema["oneOf"]) {
        choices.push(describe_type(choice, referenced));
    }
    for value in items(&schema["enum"]) {
        choices.push(value.to_string());
    }
    if !choices.is_empty() {
        return alternatives(&choices);
    }

    for name in type_names(schema) {
        let values = &schema["additionalProperties"];
        choices.push(match name {
            "array" => format!("list of {}", describe_type(&schema["items"], referenced)),
            "object" if values.is_object() => {
                format!("map of {}", describe_type(values, referenced))
            }
            "string" => schema["format"].as_str().unwrap_or(name).to_owned(),
            _ => name.to_owned(),
        });
    }
    alternatives(&choices)
}

/// Nested schemas may each allow null.
fn alternatives(choices: &[String]) -> String {
    let joined = choices.join(" or ");
    let mut each: Vec<&str> = joined.split(" or ").collect();
    each.dedup();
    each.join(" or ")
}

/// A schema's `type` is one name or a list of them.
fn type_names(schema: &Value) -> Vec<&str> {
    match schema["type"].as_str() {
        Some(name) => vec![name],
        None => items(&schema["type"]).filter_map(Value::as_str).collect(),
    }
}

/// A string without its Markdown backticks. Empty if the value is not a string.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('`', "")
}

/// Empty if the value is not an object.
fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Empty if the value is not an array.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

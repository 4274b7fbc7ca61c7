//! The API reference, read from the OpenAPI description.

use std::collections::BTreeMap;

use askama::Template;
use serde_json::{Value, json};

use super::{
    page::{self, Frame},
    show,
};
use crate::problem::Answer;

#[derive(Template)]
#[template(path = "reference.html")]
struct ReferencePage {
    frame: Frame,
    topics: BTreeMap<String, Vec<Operation>>,
    schemas: Vec<(Row, Vec<Row>)>,
}

struct Operation {
    method: String,
    path: String,
    summary: String,
    description: String,
    sections: Vec<(&'static str, Vec<Row>)>,
}

/// A parameter, a body, a response or a property.
struct Row {
    name: String,
    is_required: bool,
    kind: String,
    /// The named schema that its kind speaks of.
    schema: Option<String>,
    description: String,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('`', "")
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn kind(schema: &Value, named: &mut Option<String>) -> String {
    if let Some((_, name)) = schema["$ref"]
        .as_str()
        .and_then(|reference| reference.rsplit_once('/'))
    {
        return named.insert(name.to_owned()).clone();
    }
    let mut choices: Vec<String> = items(&schema["oneOf"])
        .map(|choice| kind(choice, named))
        .chain(items(&schema["enum"]).map(Value::to_string))
        .collect();
    if choices.is_empty() {
        let describe = |name: &str| match name {
            "array" => format!("list of {}", kind(&schema["items"], named)),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map of {}", kind(&schema["additionalProperties"], named))
            }
            "string" => schema["format"].as_str().unwrap_or(name).to_owned(),
            _ => name.to_owned(),
        };
        choices = items(&schema["type"])
            .chain([&schema["type"]])
            .filter_map(Value::as_str)
            .map(describe)
            .collect();
    }
    choices.join(" or ")
}

fn row(name: String, is_required: bool, schema: &Value, description: &Value) -> Row {
    let mut named = None;
    Row {
        name,
        is_required,
        kind: kind(schema, &mut named),
        schema: named,
        description: text(description),
    }
}

fn operation(method: &str, path: &str, operation: &Value) -> Operation {
    let parameter = |it: &Value| {
        row(
            format!("{} ({})", text(&it["name"]), text(&it["in"])),
            it["required"] == true,
            &it["schema"],
            &it["description"],
        )
    };
    let body = |(media_type, content): (&String, &Value)| {
        row(media_type.clone(), false, &content["schema"], &Value::Null)
    };
    let response = |(status, it): (&String, &Value)| {
        row(
            status.clone(),
            false,
            entries(&it["content"])
                .next()
                .map_or(&Value::Null, |(_, content)| &content["schema"]),
            &it["description"],
        )
    };
    let mut sections: Vec<(_, Vec<Row>)> = vec![
        (
            "Parameters",
            items(&operation["parameters"]).map(parameter).collect(),
        ),
        (
            "Body",
            entries(&operation["requestBody"]["content"])
                .map(body)
                .collect(),
        ),
        (
            "Responses",
            entries(&operation["responses"]).map(response).collect(),
        ),
    ];
    sections.retain(|(_, rows)| !rows.is_empty());
    Operation {
        method: method.to_uppercase(),
        path: path.to_owned(),
        summary: text(&operation["summary"]),
        description: text(&operation["description"]),
        sections,
    }
}

fn properties(schema: &Value) -> Vec<Row> {
    let is_required = |name: &str| items(&schema["required"]).any(|required| required == name);
    let own = entries(&schema["properties"])
        .map(|(name, it)| row(name.clone(), is_required(name), it, &it["description"]));
    let merged = items(&schema["allOf"]).flat_map(|part| match part["$ref"].is_string() {
        true => vec![row("all fields of".to_owned(), false, part, &Value::Null)],
        false => properties(part),
    });
    own.chain(merged).collect()
}

pub(super) async fn show(frame: Frame) -> Answer {
    let (description, mut topics) = (
        json!(crate::openapi::description()),
        BTreeMap::<_, Vec<_>>::new(),
    );
    for (path, item) in entries(&description["paths"]) {
        for (method, it) in entries(item) {
            topics
                .entry(text(&it["tags"][0]))
                .or_default()
                .push(operation(method, path, it));
        }
    }
    let schema = |(name, it): (&String, &Value)| {
        (
            row(name.clone(), false, it, &it["description"]),
            properties(it),
        )
    };
    page::render(&ReferencePage {
        frame,
        topics,
        schemas: entries(&description["components"]["schemas"])
            .map(schema)
            .collect(),
    })
}

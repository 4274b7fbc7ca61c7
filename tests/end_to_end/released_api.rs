//! Each release's API is still there. tests/fixtures/README.md says how to add a release.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{installation::*, released::FIXTURES};

const DESCRIPTIONS: [&str; 1] = ["openapi-1.json"];

/// What a client of the old description could miss in the new one, by its path there.
fn losses(now: &Value, then: &Value, path: &str) -> Vec<String> {
    let is_prose = |key: &str, value: &Value| {
        ["description", "summary", "example"].contains(&key) && value.is_string()
    };
    match then {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, value)| !is_prose(key, value));
            kept.flat_map(|(key, then)| losses(&now[key], then, &format!("{path}/{key}")))
                .collect()
        }
        Value::Array(items) => {
            let candidates = now.as_array().map_or(&[][..], Vec::as_slice);
            let is_lost = |then: &&Value| {
                !candidates
                    .iter()
                    .any(|now| losses(now, then, "").is_empty())
            };
            items
                .iter()
                .filter(is_lost)
                .map(|item| format!("{path}: {item}"))
                .collect()
        }
        _ if now == then => Vec::new(),
        _ => vec![format!("{path}: {then}")],
    }
}

/// Every parameter, and every field of a request's body, that a client of the `released` description must send.
fn required_inputs(description: &Value, released: &Value, operation: &Value) -> Vec<String> {
    fn required(description: &Value, released: &Value, part: &Value, found: &mut Vec<String>) {
        if let Some(name) = part["$ref"].as_str() {
            // It never sends a new kind of object, unless the field that holds one is itself required.
            if released.pointer(&name[1..]).is_some() {
                required(
                    description,
                    released,
                    description.pointer(&name[1..]).unwrap(),
                    found,
                );
            }
            return;
        }
        if part["required"] == true {
            found.push(part["name"].to_string());
        }
        if let Some(names) = part["required"].as_array() {
            found.extend(names.iter().map(Value::to_string));
        }
        let inner_parts = match part {
            Value::Object(fields) => fields.values().collect(),
            Value::Array(items) => items.iter().collect(),
            _ => Vec::new(),
        };
        for inner in inner_parts {
            required(description, released, inner, found);
        }
    }
    let mut found = Vec::new();
    for part in ["parameters", "requestBody"] {
        required(description, released, &operation[part], &mut found);
    }
    found.sort();
    found
}

#[tokio::test]
async fn every_released_route_parameter_and_field_is_still_there() {
    let installation = Installation::new();
    let now = installation.serve().get("/openapi.json").await;
    for name in DESCRIPTIONS {
        let then: Value =
            serde_json::from_slice(&fs::read(Path::new(FIXTURES).join(name)).unwrap()).unwrap();
        for part in ["paths", "components"] {
            assert_eq!(losses(&now[part], &then[part], part), [""; 0]);
        }
        for (route, item) in then["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap() {
                let new = required_inputs(&now, &then, &now["paths"][route][method]);
                let old = required_inputs(&then, &then, operation);
                assert!(
                    new.iter().all(|demand| old.contains(demand)),
                    "{method} {route} now needs {new:?}"
                );
            }
        }
        for lost in [
            "/paths/~1v1~1search/get/parameters/0",
            "/components/schemas/Hold/properties/reason",
        ] {
            let mut broken = now.clone();
            broken.pointer_mut(lost).unwrap().take();
            assert!(
                ["paths", "components"]
                    .iter()
                    .any(|part| !losses(&broken[part], &then[part], "").is_empty())
            );
        }
    }
}

//! What a receiver gets: a thin body, and the headers that sign it.

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};
use casestore_core::AuditEvent;
use serde_json::{Value, json};

/// No reason, field name or subject: a receiver asks the API for those, with its own rights.
const FIELDS: [&str; 11] = [
    "id",
    "at",
    "by",
    "action",
    "case",
    "from_case",
    "document",
    "revision",
    "version",
    "access",
    "before_log",
];

pub(super) fn body(event: &AuditEvent) -> String {
    let mut data = json!(event);
    if let Value::Object(fields) = &mut data {
        fields.retain(|name, _| FIELDS.contains(&name.as_str()));
    }
    let of = match (event.document, &event.case) {
        (Some(_), _) => "document",
        (None, Some(_)) => "case",
        (None, None) => "repository",
    };
    json!({"type": format!("{of}.{}", event.action), "timestamp": event.at, "data": data})
        .to_string()
}

/// The value of `webhook-signature`: one signature for each key.
pub(super) fn signatures(keys: &[Vec<u8>], id: &str, sent_at: i64, body: &str) -> String {
    let signed = format!("{id}.{sent_at}.{body}");
    let sign = |key: &Vec<u8>| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), signed.as_bytes());
        format!("v1,{}", STANDARD.encode(tag))
    };
    keys.iter().map(sign).collect::<Vec<_>>().join(" ")
}

//! The style sheet, the script and the icon, which are built into the program.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use casestore_core::Error;
use sha2::{Digest, Sha256};

use crate::{extract::InPath, problem::Answer};

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "site.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/site.css"),
    ),
    (
        "site.js",
        "text/javascript; charset=utf-8",
        include_str!("../../assets/site.js"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../../assets/icon.svg"),
    ),
];

/// Goes into their addresses, so that browsers may keep them until they change.
pub(super) fn version() -> &'static str {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| hex::encode(&Sha256::digest(ASSETS.map(|(.., text)| text).concat())[..4]));
    &VERSION
}

pub(super) async fn send(InPath(wanted): InPath<String>) -> Answer {
    let (_, media_type, text) = ASSETS
        .into_iter()
        .find(|(name, ..)| *name == wanted)
        .ok_or_else(|| Error::not_found("there is no such file"))?;
    Ok((
        [
            (header::CONTENT_TYPE, media_type),
            (header::CACHE_CONTROL, "max-age=31536000, immutable"),
        ],
        text,
    )
        .into_response())
}

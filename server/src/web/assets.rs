//! The style sheets, the scripts and the icon, which are built into the program.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use casestore_core::Error;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::http::{extract::InPath, problem::Answer};

struct Asset {
    name: &'static str,
    media_type: &'static str,
    text: &'static str,
}

macro_rules! asset {
    ($name:literal, $media_type:expr) => {
        Asset {
            name: $name,
            media_type: $media_type,
            text: include_str!(concat!("../../assets/", $name)),
        }
    };
}

const STYLES: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

static ASSETS: [Asset; 10] = [
    asset!("site.css", STYLES),
    asset!("viewer.css", STYLES),
    asset!("site.js", SCRIPT),
    asset!("page.js", SCRIPT),
    asset!("live.js", SCRIPT),
    asset!("uploads.js", SCRIPT),
    asset!("viewer.js", SCRIPT),
    asset!("sheet.js", SCRIPT),
    asset!("workbench.js", SCRIPT),
    asset!("icon.svg", "image/svg+xml"),
];

#[derive(Deserialize)]
pub(super) struct AssetPath {
    name: String,
}

/// A hash of the assets. It goes into their URLs, so that browsers may cache them for good.
pub(super) fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let mut hash = Sha256::new();
        for asset in &ASSETS {
            hash.update(asset.text);
        }
        hex::encode(&hash.finalize()[..4])
    });
    &VERSION
}

pub(super) async fn send(InPath(AssetPath { name }): InPath<AssetPath>) -> Answer {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return Err(Error::not_found("there is no such file").into());
    };
    let headers = [
        (header::CONTENT_TYPE, asset.media_type),
        (header::CACHE_CONTROL, "max-age=31536000, immutable"),
    ];
    Ok((headers, asset.text).into_response())
}

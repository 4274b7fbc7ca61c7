//! The style sheet, the script and the icon, which are built into the program.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use casestore_core::Error;
use sha2::{Digest, Sha256};

use crate::http::{extract::InPath, problem::Answer};

struct Asset {
    name: &'static str,
    media_type: &'static str,
    text: &'static str,
}

static ASSETS: [Asset; 3] = [
    Asset {
        name: "site.css",
        media_type: "text/css; charset=utf-8",
        text: include_str!("../../assets/site.css"),
    },
    Asset {
        name: "site.js",
        media_type: "text/javascript; charset=utf-8",
        text: include_str!("../../assets/site.js"),
    },
    Asset {
        name: "icon.svg",
        media_type: "image/svg+xml",
        text: include_str!("../../assets/icon.svg"),
    },
];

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

pub(super) async fn send(InPath(name): InPath<String>) -> Answer {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return Err(Error::not_found("there is no such file").into());
    };
    let headers = [
        (header::CONTENT_TYPE, asset.media_type),
        (header::CACHE_CONTROL, "max-age=31536000, immutable"),
    ];
    Ok((headers, asset.text).into_response())
}

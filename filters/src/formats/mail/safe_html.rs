//! An email's HTML without anything that runs, or that tells its sender that it was read.

use std::{borrow::Cow, collections::HashMap};

use base64::{Engine, engine::general_purpose::STANDARD};

/// The files that the body can show, by their content IDs.
pub(super) type Pictures = HashMap<String, Vec<u8>>;

const LAYOUT_ATTRIBUTES: [&str; 11] = [
    "style",
    "dir",
    "align",
    "valign",
    "width",
    "height",
    "bgcolor",
    "color",
    "border",
    "cellpadding",
    "cellspacing",
];
/// None of them takes an address, or lays one thing over another.
const STYLES: &str = "background-color border border-bottom border-collapse border-left border-radius border-right border-top \
    color font font-family font-size font-style font-weight line-height margin margin-bottom margin-left margin-right margin-top \
    max-width padding padding-bottom padding-left padding-right padding-top text-align text-decoration vertical-align white-space width";

pub(super) fn clean(html: &str, pictures: Pictures) -> String {
    ammonia::Builder::default()
        .add_tags(["font", "tfoot"])
        .add_clean_content_tags(["title"])
        .add_generic_attributes(LAYOUT_ATTRIBUTES)
        .filter_style_properties(STYLES.split_whitespace().collect())
        .url_schemes(["http", "https", "mailto", "tel", "cid", "data"].into())
        .url_relative(ammonia::UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank")
        .attribute_filter(move |_, attribute, value| match attribute {
            "src" => picture(value, &pictures),
            "href" if !is_link(value) => None,
            _ => Some(value.into()),
        })
        .clean(html)
        .to_string()
}

fn is_link(address: &str) -> bool {
    let address = address.trim_start().to_ascii_lowercase();
    ["http:", "https:", "mailto:", "tel:"]
        .iter()
        .any(|scheme| address.starts_with(scheme))
}

/// Only one that came inside the message.
fn picture<'a>(address: &'a str, pictures: &Pictures) -> Option<Cow<'a, str>> {
    if address.starts_with("data:image/") {
        return Some(address.into());
    }
    let bytes = pictures.get(address.strip_prefix("cid:")?)?;
    let media_type = infer::get(bytes)?.mime_type();
    let is_picture = media_type.starts_with("image/");
    is_picture.then(|| format!("data:{media_type};base64,{}", STANDARD.encode(bytes)).into())
}

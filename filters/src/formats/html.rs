use std::sync::LazyLock;

use html2text::render::TrivialDecorator;
use mail_parser::decoders::base64::base64_decode;
use regex::Regex;

use super::{outcome::Outcome, sink::Sink};

/// Wide enough that no word is broken to fit.
const WIDTH: usize = 100_000;

/// The renderer shows only the body.
static TITLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?is)<title[^>]*>(.*?)</title>").ok());

/// A picture that is pasted into a message often becomes a `data:` address.
static INLINE_PICTURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)src=["']?data:image/(?:png|jpe?g|gif|bmp|tiff|webp);base64,([a-z0-9+/=\s]+)"#)
        .ok()
});

pub(super) fn read(html: &str, sink: &mut Sink<'_>) -> Outcome {
    let title = TITLE
        .as_ref()
        .and_then(|title| title.captures(html)?.get(1))
        .map_or("", |title| title.as_str());
    for part in [title, html] {
        let renderer = html2text::config::with_decorator(TrivialDecorator::new())
            .raw_mode(true)
            .no_table_borders()
            .allow_width_overflow();
        sink.line(&renderer.string_from_read(part.as_bytes(), WIDTH)?)?;
    }
    let pictures = INLINE_PICTURE
        .iter()
        .flat_map(|pattern| pattern.captures_iter(html));
    for (picture, number) in pictures.zip(1..) {
        let bytes = base64_decode(picture[1].as_bytes()).unwrap_or_default();
        sink.member(&format!("picture {number}"), |sink| {
            sink.read_bytes(&bytes, "")
        })?;
    }
    Ok(())
}

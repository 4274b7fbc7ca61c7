use std::sync::LazyLock;

use html2text::render::TrivialDecorator;
use regex::Regex;

use super::{outcome::Outcome, sink::Sink};

/// Wide enough that no word is broken to fit.
const WIDTH: usize = 100_000;

/// The renderer shows only the body.
static TITLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?is)<title[^>]*>(.*?)</title>").ok());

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
    Ok(())
}

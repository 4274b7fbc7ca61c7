//! Stored text on its way to a person's eyes.

use std::borrow::Cow;

/// Whether it changes the direction of the text that follows. With one, `fdp.exe` can be made to read `exe.pdf`.
pub fn is_direction_control(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Without those characters. An override leaves a mark, and the rest, which ordinary right-to-left text has, do not.
pub fn in_true_order(text: &str) -> Cow<'_, str> {
    if !text.contains(is_direction_control) {
        return text.into();
    }
    text.replace(['\u{202D}', '\u{202E}'], "\u{FFFD}")
        .replace(is_direction_control, "")
        .into()
}

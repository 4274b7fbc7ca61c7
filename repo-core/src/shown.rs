//! Making stored text safe to display.

use std::borrow::Cow;

/// Whether `c` is a bidirectional control, which changes the direction of the text that follows.
/// With one, `fdp.exe` can be made to read `exe.pdf`.
pub fn is_direction_control(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Removes bidirectional controls. An override becomes U+FFFD, so that the reader sees it. The
/// others, which ordinary right-to-left text has, are dropped.
pub fn in_true_order(text: &str) -> Cow<'_, str> {
    if !text.contains(is_direction_control) {
        return text.into();
    }
    text.replace(['\u{202D}', '\u{202E}'], "\u{FFFD}")
        .replace(is_direction_control, "")
        .into()
}

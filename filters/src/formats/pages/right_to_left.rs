//! Hebrew and Arabic. A PDF has their letters and words as they stand from the left, not as they are read.

use unicode_bidi::{BidiClass, bidi_class};

use crate::pages::Word;

pub(super) fn is_right_to_left(word: &str) -> bool {
    word.chars()
        .any(|c| matches!(bidi_class(c), BidiClass::R | BidiClass::AL))
}

/// From either order to the other.
pub(super) fn reorder_letters(word: &str) -> String {
    match is_right_to_left(word) {
        true => word.chars().rev().collect(),
        false => word.to_owned(),
    }
}

/// Puts the words of a line in the order in which they are read.
pub(super) fn reorder_words(line: &mut [Word]) {
    let is_turned = |word: &Word| is_right_to_left(&word.text);
    let (Some(first), Some(last)) = (
        line.iter().position(is_turned),
        line.iter().rposition(is_turned),
    ) else {
        return;
    };
    let span = &mut line[first..=last];
    let ends_line = span.iter().any(|word| word.ends_line);
    span.reverse();
    for quoted in span.split_mut(is_turned) {
        quoted.reverse();
    }
    for (word, position) in span.iter_mut().zip(first..) {
        word.ends_line = ends_line && position == last;
    }
}

//! The order in which `doc-2` comes before `doc-10`.

use crate::model::case_id::fold_case;

/// A text as it sorts in natural order: in any letter case, and with its numbers by their values.
pub fn natural_key(text: &str) -> String {
    let text = fold_case(text.trim());
    let mut key = String::with_capacity(text.len() + 4);
    let mut rest = text.as_str();
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let length = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let digits = rest[start..start + length].trim_start_matches('0');
        key.push_str(&rest[..start]);
        // A longer number is a larger one. Its length is in digits too, so that numbers stay before letters.
        key.extend(std::iter::repeat_n('9', digits.len() / 9));
        key.push(char::from(b'0' + (digits.len() % 9) as u8));
        key.push_str(digits);
        rest = &rest[start + length..];
    }
    key + rest
}

//! Numbers as people write them.

const CURRENCIES: [&str; 13] = [
    "$", "€", "£", "¥", "₹", "USD", "EUR", "GBP", "CHF", "CAD", "AUD", "JPY", "INR",
];
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '’'];
const MINUSES: [char; 2] = ['-', '−'];
const WIDE_DIGITS: [char; 10] = ['０', '１', '２', '３', '４', '５', '６', '７', '８', '９'];

/// The JSON number that `text` is with a decimal point and with a decimal comma, and its currency.
pub fn readings(text: &str) -> ([Option<String>; 2], Option<&'static str>) {
    fn strip_negative(text: &str) -> Option<&str> {
        let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
        text.strip_prefix(MINUSES)
            .or_else(|| text.strip_suffix(MINUSES))
            .or_else(bracketed)
            .map(str::trim)
    }
    if !text.contains(char::is_numeric) {
        return Default::default();
    }
    let narrowed: String;
    let text = if text.contains(WIDE_DIGITS) {
        narrowed = crate::words::normalize(text).into_owned();
        &narrowed
    } else {
        text
    };

    // A minus or brackets may stand outside the currency's symbol or inside it.
    let outer = strip_negative(text);
    let text = outer.unwrap_or(text);
    let priced = CURRENCIES.iter().find_map(|mark| {
        let amount = text
            .strip_prefix(mark)
            .or_else(|| text.strip_suffix(mark))?;
        Some((amount.trim(), Some(*mark)))
    });
    let (text, currency) = priced.unwrap_or((text, None));
    let inner = strip_negative(text).filter(|_| outer.is_none());
    let digits = inner.unwrap_or(text);
    let sign = if outer.or(inner).is_some() { "-" } else { "" };

    let read = |mark: char, separator: char| {
        let number = unsigned(digits, mark, separator).or_else(|| scientific(digits, mark))?;
        Some(format!("{sign}{number}"))
    };
    ([read('.', ','), read(',', '.')], currency)
}

/// A spreadsheet's `1.25E+03`, written out. Without its mark and its sign, that is more often a reference.
fn scientific(text: &str, mark: char) -> Option<String> {
    let (mantissa, exponent) = text
        .split_once(['E', 'e'])
        .filter(|(_, exponent)| exponent.starts_with(['+', '-']))?;
    let (whole, fraction) = mantissa.split_once(mark)?;
    let digits = [whole, fraction].concat();
    let exponent = exponent.parse::<i8>().ok()?;
    if !matches!(whole.as_bytes(), [b'1'..=b'9'])
        || !digits.bytes().all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let zeros = "0".repeat(exponent.unsigned_abs().into());
    let (padded, point) = if exponent < 0 {
        (zeros + &digits, 1)
    } else {
        (digits + &zeros, 1 + exponent as usize)
    };
    let (whole, fraction) = padded.split_at(point);
    let number = format!("{whole}.{}", fraction.trim_end_matches('0'));
    Some(number.trim_end_matches('.').to_owned())
}

fn unsigned(text: &str, mark: char, separator: char) -> Option<String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !text.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (whole, fraction) = match text.split_once(mark) {
        Some(("", fraction)) => ("0", Some(fraction)),
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (text, None),
    };
    let groups: Vec<&str> = whole
        .split(|c| c == separator || GROUP_SEPARATORS.contains(&c))
        .collect();
    let is_grouped = match groups[..] {
        [_] => true,
        [first, ref middle @ .., last] => {
            let in_threes = middle.iter().all(|group| group.len() == 3);
            // India groups in twos before the last three.
            let in_twos =
                separator == ',' && first.len() <= 2 && middle.iter().all(|group| group.len() == 2);
            first.len() <= 3 && last.len() == 3 && (in_threes || in_twos)
        }
        [] => false,
    };
    let is_number = is_grouped
        && groups.iter().copied().chain(fraction).all(is_digits)
        && (whole == "0" || !whole.starts_with('0'));
    if !is_number {
        return None;
    }

    let mut number = groups.concat();
    if let Some(fraction) = fraction {
        number.push('.');
        number.push_str(fraction);
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_the_readings_that_people_give_it() {
        let cases = [
            ("1,234", "1234", "1.234"),
            ("$1,250.50", "1250.50", ""),
            ("1 250,50 €", "", "1250.50"),
            ("(1'250.5)", "-1250.5", ""),
            ("$-.5", "-0.5", ""),
            ("12,34,567", "1234567", ""),
            ("0,123", "", "0.123"),
            ("000123", "", ""),
            ("+15551234", "", ""),
            ("1,2,3", "", ""),
            ("12E4", "", ""),
            ("1.25050E+03", "1250.5", ""),
            ("-2,5e-02", "", "-0.025"),
            ("1.5E+04", "15000", ""),
            ("１２５０．５０", "1250.50", ""),
        ];
        for (text, point, comma) in cases {
            assert_eq!(
                readings(text).0.map(Option::unwrap_or_default),
                [point, comma],
                "{text}"
            );
        }
    }
}

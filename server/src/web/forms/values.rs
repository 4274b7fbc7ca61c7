//! Values as people type them into forms.

use casestore_core::{
    Area, AttributeValue, Error, Result, Scalar,
    written::{dates, numbers},
};

/// An emptied value removes its attribute, and a list stays a list.
pub(super) fn attribute(text: &str, old: Option<&AttributeValue>) -> Option<AttributeValue> {
    if text.is_empty() {
        return None;
    }
    // Digits that were stored as text, such as a policy's number, were meant to be.
    let is_reference =
        |old: &Scalar| old.is_text() && old.as_str().bytes().all(|byte| byte.is_ascii_digit());
    let stays_text = old.is_some_and(|old| {
        old.scalars()
            .iter()
            .any(|old| !old.as_str().is_empty() && is_reference(old))
    });
    let scalar = |text: &str| match stays_text {
        true => Scalar::text(text.replace("\r\n", "\n")),
        false => Scalar::typed(&text.replace("\r\n", "\n")),
    };

    if let Some(AttributeValue::List(_)) = old {
        let items = text.lines().filter(|line| !line.trim().is_empty());
        Some(AttributeValue::List(items.map(scalar).collect()))
    } else {
        Some(scalar(text).into())
    }
}

/// A warning, if a value is text that its author may take for a number or a date.
pub(crate) fn hint(name: &str, value: &AttributeValue) -> Option<String> {
    let mut texts = value.scalars().iter().filter(|scalar| scalar.is_text());
    texts.find_map(|scalar| {
        let text = scalar.as_str();
        let days = dates::readings(text).map(|date| date?.iso(None));
        let (kind, readings) = match days {
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                return Scalar::typed(text).is_number().then(|| {
                    format!("the value {text} of {name} stays text, as its old value was. To make it a number, remove the attribute and add it again")
                });
            }
            [None, None] => ("number", numbers::readings(text).0),
            days => ("date", days),
        };
        let mut readings: Vec<_> = readings.into_iter().flatten().collect();
        readings.dedup();
        let is_iso = kind == "date" && readings.iter().any(|iso| iso.get(..10).is_some_and(|day| text.starts_with(day)));
        (!readings.is_empty() && !is_iso).then(|| {
            format!(
                "the value {text} of {name} is text, which filters and sorting do not take for a {kind}. If it is one, write {}",
                readings.join(" or ")
            )
        })
    })
}

/// As the viewer writes one: `x,y,width,height`.
pub(crate) fn area(text: &str) -> Result<Area> {
    let unreadable = || Error::invalid("the marked area cannot be read; mark it again");
    let measures: Option<Vec<f32>> = text
        .split(',')
        .map(|measure| measure.parse().ok())
        .collect();
    match measures.as_deref() {
        Some(&[x, y, width, height]) => Ok(Area::new(x, y, width, height)),
        _ => Err(unreadable()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> AttributeValue {
        Scalar::text(text).into()
    }

    #[test]
    fn a_corrected_amount_becomes_a_number_and_a_reference_stays_text() {
        for (old, is_number) in [
            ("1,500", true),
            ("TBD", true),
            ("", true),
            ("448120", false),
        ] {
            let value = attribute("1500", Some(&text(old))).unwrap();
            assert_eq!(value.scalars()[0].is_number(), is_number, "{old:?}");
        }
    }

    #[test]
    fn text_that_looks_like_a_number_or_a_date_gets_a_hint() {
        for (typed, spelling) in [
            ("1,500", "write 1500 or 1.5"),
            ("$20", "write 20"),
            ("448120", "stays text"),
            ("03/15/2024", "write 2024-03-15"),
        ] {
            let hint = hint("it", &text(typed)).unwrap();
            assert!(hint.contains(spelling), "{hint}");
        }
        for plain in [
            "TBD",
            "000123",
            "2024-03-15",
            "2024-03-15T10:00:00+01:00",
            "HO-3 448120",
        ] {
            assert_eq!(hint("it", &text(plain)), None);
        }
    }
}

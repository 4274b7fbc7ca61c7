//! JSON Lines: one object a line, whose values keep their own types.

use std::collections::BTreeMap;

use casestore_core::{AttributeValue, Result};
use serde_json::value::RawValue;

use super::{
    delimited::{Lines, encoding},
    file::{HEADER_ROWS, Manifest},
    headings::{EachRow, Headings},
    row::{Cell, Row},
};

type Object<'a> = BTreeMap<String, &'a RawValue>;

/// Whether one of the first lines is an object, whatever comes before it. No line of a CSV is: it doubles its quotes.
pub(super) fn has_objects(manifest: &Manifest) -> Result<bool> {
    // JSON's punctuation is ASCII, so the file need not be read for its encoding.
    let mut lines = Lines::new(manifest, encoding_rs::UTF_8)?;
    for _ in 0..HEADER_ROWS {
        let Some((_, text)) = lines.next()? else {
            break;
        };
        if serde_json::from_str::<Object<'_>>(&text).is_ok_and(|object| !object.is_empty()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn read(manifest: &Manifest, each: EachRow<'_>) -> Result<Headings> {
    let mut lines = Lines::new(manifest, encoding(manifest)?)?;
    let mut headings = Headings::default();
    while let Some((line, text)) = lines.next()? {
        if text.trim().is_empty() {
            continue;
        }
        let mut row = Row {
            line,
            ..Row::default()
        };
        match serde_json::from_str::<Object<'_>>(&text) {
            Ok(object) => fill(manifest, &mut headings, &mut row, object)?,
            Err(_) if text.trim() == "{" => {
                return Err(manifest.invalid(format_args!(
                    "the object on line {line} goes on over several lines; write one a line, as `jq -c` does"
                )));
            }
            Err(cause) => {
                row.fault =
                    Some(format!("it is not a JSON object: {cause}").replace("line 1 ", ""));
                row.cells.push((usize::MAX, Cell::Written(text.clone())));
            }
        }
        if !each(&headings, row)? {
            break;
        }
    }
    Ok(headings)
}

fn fill(
    manifest: &Manifest,
    headings: &mut Headings,
    row: &mut Row,
    mut object: Object<'_>,
) -> Result<()> {
    if let Some(attributes) = object
        .get("attributes")
        .and_then(|json| serde_json::from_str::<Object<'_>>(json.get()).ok())
    {
        object.remove("attributes");
        object.extend(
            attributes
                .into_iter()
                .map(|(name, json)| (format!("attr.{name}"), json)),
        );
    }
    for (key, json) in object {
        let index = headings.index_of(manifest, &key)?;
        match serde_json::from_str::<Option<AttributeValue>>(json.get()) {
            Ok(Some(value)) => row.cells.push((index, Cell::Exact(value))),
            Ok(None) => {}
            Err(_) => {
                row.fault = Some(format!(
                    "{key:?} is not text, a number, a boolean or a list of those; flatten it"
                ));
                row.cells
                    .push((index, Cell::Written(json.get().to_owned())));
            }
        }
    }
    Ok(())
}

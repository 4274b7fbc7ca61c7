//! A form that edits a record. It carries what each field held when it was shown, so that only what
//! the person changed is applied, and that can be laid over a record which has moved on.

use std::collections::BTreeMap;

use casestore_core::{AttributeValue, Attributes, Error, Result, Scalar};

use super::session::Posted;

pub(super) type AttributeEdits = BTreeMap<String, Option<AttributeValue>>;

/// One input of the form.
pub(super) struct Input {
    pub name: String,
    pub was: String,
    pub value: String,
}

impl Input {
    pub fn new(name: &str, was: &str, typed: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            was: was.to_owned(),
            value: typed.unwrap_or(was).to_owned(),
        }
    }

    pub fn has_lines(&self) -> bool {
        self.was.contains(['\n', '\r']) || self.value.contains('\n')
    }
}

/// A field's new text, if it was changed.
pub(super) fn changed<'a>(
    posted: &'a Posted,
    field: &'static str,
    was: &'static str,
) -> Option<&'a str> {
    Some(posted.get(field)).filter(|value| *value != posted.get(was))
}

fn changed_attributes(posted: &Posted) -> impl Iterator<Item = (&str, &str)> {
    let rows = posted
        .all("attribute")
        .zip(posted.all("value").zip(posted.all("value_was")));
    rows.filter(|(_, (value, was))| value != was)
        .map(|(name, (value, _))| (name, value))
}

/// An emptied value removes its attribute. Text stays text, and a list stays a list.
pub(super) fn attribute_edits(posted: &Posted, current: &Attributes) -> Result<AttributeEdits> {
    let edit = |(name, text): (&str, &str)| {
        if name.is_empty() {
            return Err(Error::invalid(format!(
                "the value {text:?} has no attribute name; give it one"
            )));
        }
        let known = current.iter().find(|(known, _)| known.trim() == name);
        let was_text = known.is_some_and(|(_, value)| value.scalars().iter().all(Scalar::is_text));
        let scalar = |text: &str| {
            if was_text {
                Scalar::text(text.replace("\r\n", "\n"))
            } else {
                Scalar::typed(text)
            }
        };
        let value = match known {
            _ if text.is_empty() => None,
            Some((_, AttributeValue::List(_))) => Some(AttributeValue::List(
                text.lines()
                    .filter(|line| !line.trim().is_empty())
                    .map(scalar)
                    .collect(),
            )),
            _ => Some(scalar(text).into()),
        };
        Ok((known.map_or(name, |(known, _)| known).to_owned(), value))
    };
    changed_attributes(posted).map(edit).collect()
}

/// The attributes as they stand, with whatever was typed and not saved laid over them.
pub(super) fn attribute_inputs(current: &Attributes, posted: &Posted) -> Vec<Input> {
    let mut typed: BTreeMap<&str, &str> = changed_attributes(posted).collect();
    let mut inputs: Vec<Input> = current
        .iter()
        .map(|(name, value)| Input::new(name, &as_lines(value), typed.remove(name.trim())))
        .collect();
    inputs.extend(
        typed
            .into_iter()
            .map(|(name, value)| Input::new(name, "", Some(value))),
    );
    inputs
}

/// Each of a list's items ends a line, since any other separator could be part of one.
fn as_lines(value: &AttributeValue) -> String {
    match value {
        AttributeValue::List(items) => items
            .iter()
            .flat_map(|item| [item.as_str(), "\n"])
            .collect(),
        _ => value.to_string(),
    }
}

//! A form that edits a record. It carries what each field held when it was shown, so that only what
//! the user changed is applied, even to a record that someone else has changed since.

use std::collections::BTreeMap;

use casestore_core::{AttributeValue, Attributes, Error, Result, Scalar};

use super::posted::PostedForm;

/// `None` removes the attribute.
pub(crate) type AttributeEdits = BTreeMap<String, Option<AttributeValue>>;

/// One input of the form.
pub(crate) struct Input {
    pub name: String,
    /// What the record holds.
    pub original: String,
    pub value: String,
}

impl Input {
    pub fn new(name: &str, original: &str, unsaved: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            original: original.to_owned(),
            value: unsaved.unwrap_or(original).to_owned(),
        }
    }

    pub fn has_lines(&self) -> bool {
        self.original.contains(['\n', '\r']) || self.value.contains('\n')
    }
}

/// A field's new text, if it was changed.
pub(crate) fn changed<'a>(
    form: &'a PostedForm,
    field: &'static str,
    original_field: &'static str,
) -> Option<&'a str> {
    let value = form.get(field);
    (value != form.get(original_field)).then_some(value)
}

/// The name and new text of each attribute that was changed.
fn changed_attributes(form: &PostedForm) -> Vec<(&str, &str)> {
    let values = form.all("value").zip(form.all("value_was"));
    let mut changed = Vec::new();
    for (name, (value, original)) in form.all("attribute").zip(values) {
        if value != original {
            changed.push((name, value));
        }
    }
    changed
}

pub(crate) fn attribute_edits(form: &PostedForm, current: &Attributes) -> Result<AttributeEdits> {
    let mut edits = AttributeEdits::new();
    for (name, text) in changed_attributes(form) {
        if name.is_empty() {
            return Err(Error::invalid(format!(
                "the value {text:?} has no attribute name; give it one"
            )));
        }

        // The form's names are trimmed, and a stored name may not be.
        match current.iter().find(|(stored, _)| stored.trim() == name) {
            Some((stored, old)) => edits.insert(stored.clone(), parse_value(text, Some(old))),
            None => edits.insert(name.to_owned(), parse_value(text, None)),
        };
    }
    Ok(edits)
}

/// An emptied value removes its attribute. Text stays text, and a list stays a list.
fn parse_value(text: &str, old: Option<&AttributeValue>) -> Option<AttributeValue> {
    if text.is_empty() {
        return None;
    }

    let was_text = old.is_some_and(|old| old.scalars().iter().all(Scalar::is_text));
    let parse_scalar = |text: &str| {
        if was_text {
            Scalar::text(text.replace("\r\n", "\n"))
        } else {
            Scalar::typed(text)
        }
    };

    if let Some(AttributeValue::List(_)) = old {
        let items = text.lines().filter(|line| !line.trim().is_empty());
        Some(AttributeValue::List(items.map(parse_scalar).collect()))
    } else {
        Some(parse_scalar(text).into())
    }
}

/// The current attributes, with whatever was typed and not saved laid over them.
pub(crate) fn attribute_inputs(current: &Attributes, form: &PostedForm) -> Vec<Input> {
    let mut unsaved: BTreeMap<&str, &str> = changed_attributes(form).into_iter().collect();
    let mut inputs = Vec::new();
    for (name, value) in current {
        inputs.push(Input::new(
            name,
            &as_lines(value),
            unsaved.remove(name.trim()),
        ));
    }
    for (name, value) in unsaved {
        inputs.push(Input::new(name, "", Some(value)));
    }
    inputs
}

/// Each of a list's items ends a line, since any other separator could be part of one.
fn as_lines(value: &AttributeValue) -> String {
    let AttributeValue::List(items) = value else {
        return value.to_string();
    };
    let mut lines = String::new();
    for item in items {
        lines.push_str(item.as_str());
        lines.push('\n');
    }
    lines
}

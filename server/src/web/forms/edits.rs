//! A form that edits a record. It carries what each field held when it was shown, so that only what
//! the user changed is applied, even to a record that someone else has changed since.

use std::collections::BTreeMap;

use casestore_core::{AttributeValue, Attributes, Error, Result};

use super::{posted::PostedForm, values};

/// Beside attributes, the fields that people type into.
const TYPED_FIELDS: [&str; 17] = [
    "name",
    "title",
    "folder",
    "reason",
    "matter",
    "groups",
    "case",
    "retain_until",
    "retain_after_close",
    "days",
    "text",
    "recipient",
    "redact",
    "stamp",
    "pages",
    "bookmark",
    "starts",
];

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
pub(crate) fn changed<'a>(form: &'a PostedForm, field: &'a str) -> Option<&'a str> {
    let value = form.all(field).next().unwrap_or_default();
    (value != form.all(&format!("{field}_was")).next().unwrap_or_default()).then_some(value)
}

/// All that a person has entered into a form, by what it is, for them to copy if its page has gone.
pub(crate) fn entered(form: &PostedForm) -> Vec<(&str, &str)> {
    let mut entered = changed_attributes(form);
    if form
        .non_empty("new_attribute")
        .or(form.non_empty("new_value"))
        .is_some()
    {
        entered.push((form.get("new_attribute"), form.get("new_value")));
    }
    for (name, value) in form.fields() {
        let is_changed = form
            .all(&format!("{name}_was"))
            .next()
            .is_none_or(|original| original != value.trim());
        if TYPED_FIELDS.contains(&name.as_str()) && !value.trim().is_empty() && is_changed {
            entered.push((name, value));
        }
    }
    entered
}

/// The name and new text of each attribute that was changed.
fn changed_attributes(form: &PostedForm) -> Vec<(&str, &str)> {
    let rows = attribute_rows(form).filter(|(_, value, original)| value != original);
    rows.map(|(name, value, _)| (name, value)).collect()
}

/// Each attribute's name, its text, and its text as it was shown.
fn attribute_rows(form: &PostedForm) -> impl Iterator<Item = (&str, &str, &str)> {
    let values = form
        .all("value")
        .zip(form.all("value_was").chain(std::iter::repeat("")));
    let rows = form.all("attribute").zip(values);
    rows.map(|(name, (value, original))| (name, value, original))
}

pub(crate) fn attribute_edits(form: &PostedForm, current: &Attributes) -> Result<AttributeEdits> {
    let mut edits = AttributeEdits::new();
    for (name, text) in changed_attributes(form) {
        // The form's names are trimmed, and a stored name may not be.
        match current.iter().find(|(stored, _)| stored.trim() == name) {
            Some((stored, old)) => edits.insert(stored.clone(), values::attribute(text, Some(old))),
            None => edits.insert(name.to_owned(), values::attribute(text, None)),
        };
    }

    let name = form.get("new_attribute");
    match (name, form.get("new_value")) {
        ("", "") => {}
        ("", text) => {
            return Err(Error::invalid(format!(
                "the value {text:?} has no attribute name; give it one"
            )));
        }
        (_, "") => {
            return Err(Error::invalid(format!(
                "the new attribute {name:?} has no value; give it one"
            )));
        }
        (_, text) => {
            // Removing one spelling and adding another is how an attribute is renamed.
            let is_kept = |stored: &&String| !matches!(edits.get(*stored), Some(None));
            if let Some(stored) = current
                .keys()
                .filter(is_kept)
                .find(|stored| is_same_name(stored, name))
            {
                return Err(Error::conflict(format!(
                    "there is already an attribute {stored:?}; change its value, or choose another name"
                )));
            }
            edits.insert(name.to_owned(), values::attribute(text, None));
        }
    }
    Ok(edits)
}

/// Whether their headings would look alike.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.trim().replace('_', " ").to_lowercase();
    plain(a) == plain(b)
}

/// A warning for each new value that may not be what was meant.
pub(crate) fn hints(edits: &AttributeEdits) -> Vec<String> {
    edits
        .iter()
        .filter_map(|(name, value)| values::hint(name, value.as_ref()?))
        .collect()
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

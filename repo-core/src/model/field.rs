//! The fields of a document or a case that an edit can change, and finding which it did.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use crate::{Attributes, Case, Document, Role};

/// A history entry and an audit event name a field by its [`Display`](fmt::Display) form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) enum ChangedField {
    Name,
    Folder,
    Title,
    Groups,
    Status,
    RetainUntil,
    RetainAfterClose,
    CreatedAt,
    CreatedBy,
    ClosedAt,
    /// The text that searches see, when it is supplied and not extracted.
    Text,
    Attribute(String),
    /// One that a later release stored.
    Unknown(String),
}

const ATTRIBUTE_PREFIX: &str = "attributes.";

impl ChangedField {
    /// The fields in which two states of a document differ.
    pub fn of_document(before: &Document, after: &Document) -> Vec<Self> {
        let mut fields = those_that_differ([
            (Self::Name, before.name != after.name),
            (Self::Folder, before.folder != after.folder),
            (Self::Groups, before.groups != after.groups),
            (Self::RetainUntil, before.retain_until != after.retain_until),
            (
                Self::RetainAfterClose,
                before.retain_after_close != after.retain_after_close,
            ),
        ]);
        fields.extend(changed_attributes(&before.attributes, &after.attributes));
        fields.extend(those_that_differ([
            (Self::CreatedAt, before.created_at != after.created_at),
            (Self::CreatedBy, before.created_by != after.created_by),
        ]));
        fields
    }

    /// The fields in which two states of a case differ.
    pub fn of_case(before: &Case, after: &Case) -> Vec<Self> {
        let mut fields = those_that_differ([
            (Self::Title, before.title != after.title),
            (Self::Groups, before.groups != after.groups),
            (Self::Status, before.status != after.status),
            (Self::RetainUntil, before.retain_until != after.retain_until),
            (
                Self::RetainAfterClose,
                before.retain_after_close != after.retain_after_close,
            ),
        ]);
        fields.extend(changed_attributes(&before.attributes, &after.attributes));
        let is_redated = before.status == after.status && before.closed_at != after.closed_at;
        fields.extend(those_that_differ([
            (Self::CreatedAt, before.created_at != after.created_at),
            (Self::ClosedAt, is_redated),
        ]));
        fields
    }

    pub fn is_retention(&self) -> bool {
        matches!(self, Self::RetainUntil | Self::RetainAfterClose)
    }

    /// Whether it says who made the document, or when.
    pub fn is_provenance(&self) -> bool {
        matches!(self, Self::CreatedAt | Self::CreatedBy)
    }

    pub fn needs_admin(&self) -> bool {
        *self == Self::Groups || self.is_retention()
    }
}

/// The lowest role that may change all of these fields.
pub(crate) fn role_to_change(fields: &[ChangedField]) -> Role {
    if fields.iter().any(ChangedField::needs_admin) {
        Role::Admin
    } else {
        Role::Writer
    }
}

fn those_that_differ<const N: usize>(comparisons: [(ChangedField, bool); N]) -> Vec<ChangedField> {
    comparisons
        .into_iter()
        .filter(|(_, differs)| *differs)
        .map(|(field, _)| field)
        .collect()
}

fn changed_attributes(before: &Attributes, after: &Attributes) -> Vec<ChangedField> {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    names
        .into_iter()
        .filter(|name| before.get(*name) != after.get(*name))
        .map(|name| ChangedField::Attribute(name.clone()))
        .collect()
}

impl fmt::Display for ChangedField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "name",
            Self::Folder => "folder",
            Self::Title => "title",
            Self::Groups => "groups",
            Self::Status => "status",
            Self::RetainUntil => "retain_until",
            Self::RetainAfterClose => "retain_after_close",
            Self::CreatedAt => "created_at",
            Self::CreatedBy => "created_by",
            Self::ClosedAt => "closed_at",
            Self::Text => "text",
            Self::Attribute(name) => return write!(f, "{ATTRIBUTE_PREFIX}{name}"),
            Self::Unknown(name) => name,
        })
    }
}

impl From<String> for ChangedField {
    fn from(name: String) -> Self {
        match name.as_str() {
            "name" => Self::Name,
            "folder" => Self::Folder,
            "title" => Self::Title,
            "groups" => Self::Groups,
            "status" => Self::Status,
            "retain_until" => Self::RetainUntil,
            "retain_after_close" => Self::RetainAfterClose,
            "created_at" => Self::CreatedAt,
            "created_by" => Self::CreatedBy,
            "closed_at" => Self::ClosedAt,
            "text" => Self::Text,
            other => match other.strip_prefix(ATTRIBUTE_PREFIX) {
                Some(attribute) => Self::Attribute(attribute.to_owned()),
                None => Self::Unknown(name),
            },
        }
    }
}

impl From<ChangedField> for String {
    fn from(field: ChangedField) -> Self {
        field.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_name_reads_back_as_its_field() {
        for (name, field) in [
            ("name", ChangedField::Name),
            ("folder", ChangedField::Folder),
            ("title", ChangedField::Title),
            ("groups", ChangedField::Groups),
            ("status", ChangedField::Status),
            ("retain_until", ChangedField::RetainUntil),
            ("retain_after_close", ChangedField::RetainAfterClose),
            ("created_at", ChangedField::CreatedAt),
            ("created_by", ChangedField::CreatedBy),
            (
                "attributes.groups",
                ChangedField::Attribute("groups".to_owned()),
            ),
            ("notes", ChangedField::Unknown("notes".to_owned())),
        ] {
            assert_eq!(field.to_string(), name);
            assert_eq!(ChangedField::from(name.to_owned()), field);
        }
    }

    #[test]
    fn only_the_attributes_that_differ_are_named() {
        let attributes = |json| serde_json::from_str::<Attributes>(json).unwrap();
        let before = attributes(r#"{"gone": 1, "same": 2, "edited": 3}"#);
        let after = attributes(r#"{"added": 0, "same": 2, "edited": 4}"#);
        let names =
            ["added", "edited", "gone"].map(|name| ChangedField::Attribute(name.to_owned()));
        assert_eq!(changed_attributes(&before, &after), names);
    }
}

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type},
};

use crate::{
    AttributeValue, Attributes, CaseId, DocumentId, Error, Hold, Result,
    actor::tidy_groups,
    limits::{self, check_line},
    protection,
};

/// A document as callers see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Document {
    pub case: CaseId,
    pub id: DocumentId,
    pub name: String,
    /// A path inside the case, with `/` between its parts.
    pub folder: Option<String>,
    pub external_id: Option<String>,
    pub attributes: BTreeMap<String, AttributeValue>,
    pub content: Option<Content>,
    /// Counts changes of content.
    pub version: u64,
    /// Counts changes that people make; the ETag.
    pub revision: u64,
    pub created_at: Timestamp,
    pub created_by: String,
    pub modified_at: Timestamp,
    pub modified_by: String,
    /// Narrows who may see it, among those who may see its case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retain_until: Option<Timestamp>,
    /// It binds nobody once it has expired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Checkout {
    pub by: String,
    pub at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Content {
    pub size: u64,
    pub media_type: String,
    pub sha256: String,
}

impl Document {
    /// Its folder and name together.
    pub fn path(&self) -> String {
        match &self.folder {
            Some(folder) => format!("{folder}/{}", self.name),
            None => self.name.clone(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_line("the name", &self.name, limits::NAME_BYTES)?;
        check_line("created_by", &self.created_by, limits::LABEL_BYTES)?;
        if let Some(folder) = &self.folder {
            check_line("the folder", folder, limits::PATH_BYTES)?;
        }
        if let Some(external_id) = &self.external_id {
            check_line("the external ID", external_id, limits::EXTERNAL_ID_BYTES)?;
        }
        if self.created_at.as_second() < YEAR_ZERO {
            return Err(Error::invalid(
                "created_at lies before the year 0; correct it or leave it out",
            ));
        }
        check_metadata(
            &self.attributes,
            &[
                Some(&self.name),
                self.folder.as_ref(),
                self.external_id.as_ref(),
            ],
        )
    }
}

pub(crate) fn check_metadata(attributes: &Attributes, the_rest: &[Option<&String>]) -> Result<()> {
    attributes
        .keys()
        .try_for_each(|name| check_line("an attribute's name", name, limits::LABEL_BYTES))?;
    // Nearly all are far below the limit even if every byte were escaped, and need not be encoded.
    let values = attributes
        .values()
        .flat_map(AttributeValue::scalars)
        .map(|scalar| scalar.as_str().len());
    let lengths = attributes
        .keys()
        .chain(the_rest.iter().copied().flatten())
        .map(String::len)
        .chain(values);
    if lengths.map(|length| 6 * length + 8).sum::<usize>() < limits::METADATA_BYTES / 2 {
        return Ok(());
    }
    match crate::stored::to_json(&(attributes, the_rest))?.len() {
        size if size > limits::METADATA_BYTES => Err(Error::too_large(format!(
            "the metadata takes {size} bytes and the limit is {}; store long text as content",
            limits::METADATA_BYTES
        ))),
        _ => Ok(()),
    }
}

const YEAR_ZERO: i64 = -62_167_219_200;

/// `/a//b/` and `a/b` are one folder; an empty path is none.
pub(crate) fn tidy_folder(folder: Option<&str>) -> Option<String> {
    let parts: Vec<&str> = folder?
        .split('/')
        .filter(|part| !part.trim().is_empty())
        .collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

/// What a caller says about a document when storing it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewDocument {
    /// Defaults to the uploaded file's name.
    pub name: Option<String>,
    pub folder: Option<String>,
    /// Unique in the case, so a repeated request returns the first document.
    pub external_id: Option<String>,
    /// Does the job of `external_id` for an imported file that has none; never shown.
    pub import_key: Option<String>,
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Narrows who may see it.
    pub groups: Vec<String>,
    /// The original date, for a document that comes from another system.
    pub created_at: Option<Timestamp>,
    /// The original author. The history still records who stored it.
    pub created_by: Option<String>,
}

impl NewDocument {
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::default()
        }
    }
}

/// A JSON merge patch (RFC 7396): what is left out stays, and `null` removes.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DocumentPatch {
    #[serde(deserialize_with = "present")]
    #[schema(nullable = false)]
    pub name: Option<String>,
    #[serde(deserialize_with = "present")]
    pub folder: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    #[schema(schema_with = attribute_edits)]
    pub attributes: AttributeEdits,
    /// These two need an admin.
    #[serde(deserialize_with = "present")]
    pub groups: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "protection::time_or_date")]
    pub retain_until: Option<Option<Timestamp>>,
}

pub(crate) fn attribute_edits() -> Schema {
    let or_null = |schema: RefOr<Schema>| {
        Schema::from(
            OneOfBuilder::new()
                .item(schema)
                .item(ObjectBuilder::new().schema_type(Type::Null)),
        )
    };
    or_null(
        ObjectBuilder::new()
            .additional_properties(Some(RefOr::T(or_null(AttributeValue::schema()))))
            .into(),
    )
}

/// Tells a `null` from a missing key.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub(crate) type AttributeEdits = Option<Option<BTreeMap<String, Option<AttributeValue>>>>;

pub(crate) fn set<T: PartialEq>(
    field: &mut T,
    value: Option<T>,
    name: &str,
    changed: &mut Vec<String>,
) {
    if let Some(value) = value.filter(|value| value != field) {
        *field = value;
        changed.push(name.to_owned());
    }
}

pub(crate) fn edit_attributes(
    attributes: &mut Attributes,
    edits: &AttributeEdits,
    changed: &mut Vec<String>,
) {
    match edits {
        None => {}
        Some(None) => changed.extend(
            std::mem::take(attributes)
                .into_keys()
                .map(|name| format!("attributes.{name}")),
        ),
        Some(Some(edits)) => {
            for (name, value) in edits {
                let before = match value {
                    Some(value) => attributes.insert(name.clone(), value.clone()),
                    None => attributes.remove(name),
                };
                changed.extend((before != *value).then(|| format!("attributes.{name}")));
            }
        }
    }
}

impl DocumentPatch {
    /// Applies the patch, and names what it changed.
    pub(crate) fn apply(&self, document: &mut Document, now: Timestamp) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        self.retain_until.iter().try_for_each(|end| {
            protection::check_not_shortened(document.retain_until, *end, now)
        })?;
        let groups = self
            .groups
            .as_ref()
            .map(|groups| tidy_groups(groups.as_deref().unwrap_or_default()))
            .transpose()?;
        set(&mut document.name, self.name.clone(), "name", &mut changed);
        set(
            &mut document.folder,
            self.folder
                .as_ref()
                .map(|folder| tidy_folder(folder.as_deref())),
            "folder",
            &mut changed,
        );
        set(&mut document.groups, groups, "groups", &mut changed);
        set(
            &mut document.retain_until,
            self.retain_until,
            "retain_until",
            &mut changed,
        );
        edit_attributes(&mut document.attributes, &self.attributes, &mut changed);
        Ok(changed)
    }
}

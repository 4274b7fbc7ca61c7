//! What a caller may edit in a document or a case, as JSON merge patches.

use std::collections::BTreeMap;

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type},
};

use super::{
    actor::normalize_groups,
    document::{check_metadata, normalize_folder},
    period,
};
use crate::{
    AttributeValue, Attributes, Case, CaseStatus, Document, Result, limits, limits::check_line,
    model::protection,
};

/// A JSON merge patch (RFC 7396): what is left out stays, and `null` removes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DocumentPatch {
    /// A new name. It cannot be removed.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub name: Option<String>,
    /// A new folder, or `null` for none.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub folder: Option<Option<String>>,
    /// Attributes to set, or with `null` to remove. The others stay.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = attribute_edits)]
    pub attributes: AttributeEdits,
    /// Replaces the groups that narrow who may see it. Changing them needs an admin.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub groups: Option<Option<Vec<String>>>,
    /// It is kept at least until this time. Changing it needs an admin.
    #[serde(
        deserialize_with = "time_or_date",
        skip_serializing_if = "Option::is_none"
    )]
    pub retain_until: Option<Option<Timestamp>>,
}

/// A JSON merge patch. Retention needs an admin. So do groups, unless they are the writer's own and the
/// patch starts the case.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CasePatch {
    /// A new title, or `null` for none.
    #[serde(deserialize_with = "present")]
    pub title: Option<Option<String>>,
    /// Attributes to set, or with `null` to remove. The others stay.
    #[serde(deserialize_with = "present")]
    #[schema(schema_with = attribute_edits)]
    pub attributes: AttributeEdits,
    /// Replaces the groups that may see the case. With none, every signed-in user may.
    #[serde(deserialize_with = "present")]
    pub groups: Option<Option<Vec<String>>>,
    /// Closes or reopens the case.
    #[serde(deserialize_with = "present")]
    #[schema(nullable = false)]
    pub status: Option<CaseStatus>,
    /// While it applies, retention can be made longer and never shorter.
    #[serde(deserialize_with = "time_or_date")]
    pub retain_until: Option<Option<Timestamp>>,
    /// How long documents are kept after the case closes: an ISO 8601 period, such as `P7Y`.
    #[serde(deserialize_with = "present")]
    pub retain_after_close: Option<Option<String>>,
}

impl DocumentPatch {
    /// Whether it would leave any document as it is.
    pub(crate) fn is_empty(&self) -> bool {
        let edits_attributes = self
            .attributes
            .as_ref()
            .is_some_and(|edits| edits.as_ref().is_none_or(|edits| !edits.is_empty()));
        !(edits_attributes || self.needs_admin() || self.name.is_some() || self.folder.is_some())
    }

    pub(crate) fn needs_admin(&self) -> bool {
        self.groups.is_some() || self.retain_until.is_some()
    }
    pub(crate) fn apply(&self, document: &mut Document, now: Timestamp) -> Result<()> {
        if let Some(retain_until) = self.retain_until {
            protection::check_not_shortened(document.retain_until, retain_until, now)?;
            document.retain_until = retain_until;
        }
        if let Some(groups) = &self.groups {
            document.groups = normalize_groups(groups.as_deref().unwrap_or_default())?;
        }
        if let Some(name) = &self.name {
            document.name.clone_from(name);
        }
        if let Some(folder) = &self.folder {
            document.folder = normalize_folder(folder.as_deref());
        }
        edit_attributes(&mut document.attributes, &self.attributes);
        Ok(())
    }
}

impl CasePatch {
    pub(crate) fn apply(&self, case: &mut Case, now: Timestamp) -> Result<()> {
        let before = case.clone();
        if let Some(groups) = &self.groups {
            case.groups = normalize_groups(groups.as_deref().unwrap_or_default())?;
        }
        if let Some(period) = &self.retain_after_close {
            case.retain_after_close = period.as_deref().map(period::normalize).transpose()?;
        }
        if let Some(retain_until) = self.retain_until {
            case.retain_until = retain_until;
        }
        if let Some(title) = &self.title {
            case.title = title.clone().filter(|title| !title.trim().is_empty());
        }
        if let Some(status) = self.status {
            case.status = status;
        }
        edit_attributes(&mut case.attributes, &self.attributes);

        if before.retention_end().is_none() && case.retention_end().is_some() {
            case.retention_set_at = Some(now);
        }
        let closed_at = before.closed_at.unwrap_or(now);
        case.closed_at = (case.status == CaseStatus::Closed).then_some(closed_at);
        if case.closed_at.is_none() {
            case.last_closed_at = before.last_closed_at.max(before.closed_at);
        }

        protection::check_not_shortened(before.retain_until, case.retain_until, now)?;
        protection::check_not_shortened(
            before.period_end(closed_at),
            case.period_end(closed_at),
            now,
        )?;
        if let Some(title) = &case.title {
            check_line("the title", title, limits::NAME_BYTES)?;
        }
        check_metadata(&case.attributes, &[case.title.as_ref()])
    }
}

/// The outer `None` leaves the attributes alone, the inner removes them all, and one in the map removes that one.
type AttributeEdits = Option<Option<BTreeMap<String, Option<AttributeValue>>>>;

fn edit_attributes(attributes: &mut Attributes, edits: &AttributeEdits) {
    match edits {
        None => {}
        Some(None) => attributes.clear(),
        Some(Some(edits)) => {
            for (name, value) in edits {
                match value {
                    Some(value) => attributes.insert(name.clone(), value.clone()),
                    None => attributes.remove(name),
                };
            }
        }
    }
}

fn attribute_edits() -> Schema {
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
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A patch's time. A bare date means the end of that UTC day.
fn time_or_date<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<Timestamp>>, D::Error> {
    let end_of_day = |text: &str| {
        Ok::<_, jiff::Error>(
            text.parse::<Date>()?
                .checked_add(1.day())?
                .to_zoned_datetime(TimeZone::UTC)?
                .timestamp(),
        )
    };
    let parse = |text: String| {
        text.parse()
            .or_else(|_| end_of_day(&text))
            .map_err(|_| D::Error::custom("write the time like 2031-12-31 or 2031-12-31T17:00:00Z"))
    };
    Option::<String>::deserialize(deserializer)?
        .map(parse)
        .transpose()
        .map(Some)
}

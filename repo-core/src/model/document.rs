//! A document, its content, and what a caller says to store one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{media_type, period};
use crate::{
    Actor, AttributeValue, Attributes, Case, CaseId, DocumentId, Error, Hold, Origin, Result,
    limits, limits::check_line, storage::stored,
};

/// A document as callers see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Document {
    /// The case that holds it.
    pub case: CaseId,
    /// Its ID, which stays the same if it moves to another case.
    pub id: DocumentId,
    /// Its file name or title, which need not be unique.
    pub name: String,
    /// A path inside the case, with `/` between its parts.
    pub folder: Option<String>,
    /// The caller's own ID for it, unique in the case.
    pub external_id: Option<String>,
    /// Its metadata, by name.
    pub attributes: BTreeMap<String, AttributeValue>,
    /// The current version's content. A record that is only metadata has none.
    pub content: Option<Content>,
    /// Counts changes of content.
    pub version: u64,
    /// Counts changes that people make; the ETag.
    pub revision: u64,
    /// When it was stored, or the original date that came with it.
    pub created_at: Timestamp,
    /// Who stored it, or the original author that came with it.
    pub created_by: String,
    /// When it was last changed.
    pub modified_at: Timestamp,
    /// Who last changed it.
    pub modified_by: String,
    /// Narrows who may see it, among those who may see its case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Its own legal holds. Those of its case cover it too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    /// It is kept at least until this time, whatever its case's retention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retain_until: Option<Timestamp>,
    /// It is kept while its case is open, and this long after. It has this period from a retention
    /// rule that it no longer matches, or from a case that it was refiled from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retain_after_close: Option<String>,
    /// It binds nobody once it has expired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    /// The documents that its first version was made of, if it is a bundle, a part of a scan or an attachment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Origin>,
}

/// One person's exclusive right to change a document, for a limited time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Checkout {
    /// Who has it checked out.
    pub by: String,
    /// When they checked it out.
    pub at: Timestamp,
    /// When the check-out ends by itself.
    pub expires_at: Timestamp,
}

/// The size, type and hash of one version's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Content {
    /// In bytes.
    pub size: u64,
    /// Such as `application/pdf`.
    pub media_type: String,
    /// The SHA-256 of the bytes, in lower-case hexadecimal.
    pub sha256: String,
}

impl Content {
    /// Its media type in a word, such as `PDF` or `Image`, as `@kind:` takes it.
    pub fn kind(&self) -> &'static str {
        media_type::kind(&self.media_type)
    }
}

impl Document {
    /// Its folder and name together.
    pub fn path(&self) -> String {
        match &self.folder {
            Some(folder) => format!("{folder}/{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The name to save one of its versions under: its own, with another extension if a later version has changed its type.
    pub fn file_name(&self, content: &Content) -> String {
        match self.version {
            1 => self.name.clone(),
            _ => media_type::with_fitting_extension(&self.name, &content.media_type),
        }
    }

    pub(crate) fn sha256(&self) -> Option<&String> {
        self.content.as_ref().map(|content| &content.sha256)
    }

    /// When its own retention ends in this case, if it has any.
    pub(crate) fn retention_end(&self, case: &Case) -> Option<Timestamp> {
        let period = self.retain_after_close.as_ref();
        let after_close = period.map(|period| period::end(case.closed_at, period));
        self.retain_until.max(after_close)
    }

    /// `retain_after_close` as people say it, such as `7 years`.
    pub fn period_in_words(&self) -> Option<String> {
        self.retain_after_close.as_deref().map(period::in_words)
    }

    /// Refuses if someone other than the actor has it checked out.
    pub(crate) fn check_not_checked_out(&self, actor: &Actor, now: Timestamp) -> Result<()> {
        match &self.checkout {
            Some(Checkout { by, expires_at, .. }) if *by != actor.name && *expires_at > now => {
                Err(Error::conflict(format!(
                    "the document is checked out by {by} until {expires_at:.0}; wait, or ask an admin to cancel the check-out"
                )))
            }
            _ => Ok(()),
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
        check_year("created_at", self.created_at)?;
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
    for name in attributes.keys() {
        check_line("an attribute's name", name, limits::LABEL_BYTES)?;
    }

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
    match stored::to_json(&(attributes, the_rest))?.len() {
        size if size > limits::METADATA_BYTES => Err(Error::too_large(format!(
            "the metadata takes {size} bytes and the limit is {}; store long text as content",
            limits::METADATA_BYTES
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn check_year(what: &str, time: Timestamp) -> Result<()> {
    const YEAR_ZERO: i64 = -62_167_219_200;
    if time.as_second() < YEAR_ZERO {
        return Err(Error::invalid(format!(
            "{what} lies before the year 0; correct it or leave it out"
        )));
    }
    Ok(())
}

/// `/a//b/` and `a/b` are one folder; an empty path is none.
pub(crate) fn normalize_folder(folder: Option<&str>) -> Option<String> {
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
    /// A path inside the case, with `/` between its parts.
    pub folder: Option<String>,
    /// Unique in the case, so a repeated request returns the first document.
    pub external_id: Option<String>,
    /// Does the job of `external_id` for an imported file that has none; never shown.
    pub import_key: Option<String>,
    /// Its metadata, by name.
    pub attributes: BTreeMap<String, AttributeValue>,
    /// Narrows who may see it.
    pub groups: Vec<String>,
    /// The original date, for a document that comes from another system.
    pub created_at: Option<Timestamp>,
    /// The original author. The history still records who stored it.
    pub created_by: Option<String>,
}

impl NewDocument {
    /// A document with this name and no other metadata.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::default()
        }
    }
}

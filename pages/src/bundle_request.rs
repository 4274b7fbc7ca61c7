//! What a bundle is to hold, and the checks of that which need no document.

use casestore_core::{Area, DocumentId, Error, Result};
use casestore_filters::pages::{Phrases, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_ITEMS: usize = 500;
const MAX_PHRASES: usize = 1000;
const PHRASE_BYTES: usize = 500;
const BOOKMARK_BYTES: usize = 1024;
const STAMP_CHARACTERS: usize = 40;

/// What to put into a bundle.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BundleRequest {
    /// The new document's. It gets `.pdf` if it lacks that.
    #[schema(example = "For counsel")]
    pub name: String,
    /// Where in the case it goes.
    pub folder: Option<String>,
    /// In order.
    pub items: Vec<BundleItem>,
    /// Words and phrases to redact from every item.
    #[serde(default)]
    pub redact: Vec<String>,
    /// Gives each page a Bates number after this prefix, such as `ABC000001`.
    pub stamp: Option<String>,
    /// The first page's number. Without it, 1.
    pub first_number: Option<u32>,
}

/// Pages of one document of the bundle's case.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BundleItem {
    /// The document's ID.
    pub id: DocumentId,
    /// Without it, the newest.
    pub version: Option<u64>,
    /// In order, such as `1-3,7`. Without it, all.
    pub pages: Option<String>,
    /// Without it, the document's name.
    pub bookmark: Option<String>,
    /// Words and phrases to redact from these pages.
    #[serde(default)]
    pub redact: Vec<String>,
    /// Areas to redact.
    #[serde(default)]
    pub boxes: Vec<RedactionBox>,
}

/// An area to redact.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RedactionBox {
    /// Its number in its own document.
    pub page: u32,
    /// Where on that page.
    pub area: Area,
}

impl RedactionBox {
    /// Pages count from 1.
    pub fn new(page: u32, area: Area) -> Self {
        Self { page, area }
    }
}

impl BundleItem {
    /// All of the newest version.
    pub fn new(id: DocumentId) -> Self {
        Self {
            id,
            version: None,
            pages: None,
            bookmark: None,
            redact: Vec::new(),
            boxes: Vec::new(),
        }
    }
}

impl BundleRequest {
    pub(crate) fn all_phrases(&self) -> impl Iterator<Item = &String> {
        self.redact
            .iter()
            .chain(self.items.iter().flat_map(|item| &item.redact))
    }

    /// Whether anything is redacted from a document, which several items may name.
    pub(crate) fn redacts(&self, id: DocumentId) -> bool {
        let mut items = self.items.iter().filter(|item| item.id == id);
        !self.redact.is_empty()
            || items.any(|item| !item.redact.is_empty() || !item.boxes.is_empty())
    }

    pub(crate) fn check(&self, secrets: &Phrases) -> Result<()> {
        if !(1..=MAX_ITEMS).contains(&self.items.len()) {
            return Err(Error::invalid(format!(
                "the bundle has {} documents; give it 1 to {MAX_ITEMS}",
                self.items.len()
            )));
        }
        if self
            .items
            .iter()
            .any(|item| item.redact.len() + self.redact.len() > MAX_PHRASES)
        {
            return Err(Error::too_large(format!(
                "a document has more than {MAX_PHRASES} phrases to redact; give fewer"
            )));
        }
        let is_usable = |phrase: &&String| {
            phrase.contains(char::is_alphanumeric) && phrase.len() <= PHRASE_BYTES
        };
        if let Some(phrase) = self.all_phrases().find(|phrase| !is_usable(phrase)) {
            return Err(Error::invalid(format!(
                "{phrase:?} cannot be redacted: it needs a letter or a digit, and at most {PHRASE_BYTES} bytes"
            )));
        }
        let mut bookmarks = self.items.iter().flat_map(|item| &item.bookmark);
        if bookmarks.any(|bookmark| bookmark.len() > BOOKMARK_BYTES) {
            return Err(Error::invalid(format!(
                "a bookmark is longer than {BOOKMARK_BYTES} bytes; shorten it"
            )));
        }
        for (what, text) in [
            ("name", Some(&self.name)),
            ("folder", self.folder.as_ref()),
            ("stamp", self.stamp.as_ref()),
        ] {
            if text.is_some_and(|text| secrets.are_in(text)) {
                return Err(Error::invalid(format!(
                    "the bundle's {what} holds words that are to be redacted; choose another"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn stamp(&self) -> Result<Option<Stamp>> {
        if self.stamp.is_none() && self.first_number.is_none() {
            return Ok(None);
        }
        let mut stamp = Stamp::default();
        stamp.prefix = self.stamp.clone().unwrap_or_default();
        stamp.first = self.first_number.unwrap_or(1).into();
        if stamp.prefix.len() > STAMP_CHARACTERS
            || !stamp.prefix.chars().all(|c| (' '..='~').contains(&c))
        {
            return Err(Error::invalid(format!(
                "the stamp may have up to {STAMP_CHARACTERS} unaccented letters, digits and signs; correct it"
            )));
        }
        Ok(Some(stamp))
    }
}

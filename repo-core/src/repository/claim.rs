//! What is kept under an external ID or import key, so that a repeat is told from a change.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::{
    Document, DocumentId, Error, Result, VersionLabel, keys,
    kv::{Key, Write},
    stored,
};

/// Beyond this many, labels move out to a page of their own, so that a claim stays small.
const LABELS_KEPT: usize = 64;

/// A version's label, and the hash of what was sent under it.
type Labelled = (VersionLabel, Option<String>);

/// Outlives trash and purge, so that a repeated import resurrects nothing.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Claim {
    pub id: DocumentId,
    #[serde(flatten)]
    pub last: Sent,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Labelled>,
    /// The document was there before any import under this key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_adopted: bool,
    /// Older labels lie in pages beside it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_pages: bool,
    /// The one of all the earlier labels that an item asks about.
    #[serde(skip)]
    recalled: Option<Labelled>,
}

/// An item as it was sent, which people may have edited since.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sent {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<VersionLabel>,
    /// A hash of all its metadata.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// A hash of its groups, or empty if it had none. Claims from before this was kept lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Difference {
    pub content: bool,
    pub metadata: bool,
    pub label: bool,
}

impl Claim {
    pub fn of(document: &Document) -> Self {
        let sha256 = document
            .content
            .as_ref()
            .map(|content| content.sha256.clone());
        Self {
            id: document.id,
            last: Sent {
                sha256,
                ..Sent::default()
            },
            earlier: Vec::new(),
            is_adopted: false,
            has_pages: false,
            recalled: None,
        }
    }

    pub fn encode(&self) -> Result<Bytes> {
        stored::encode_as(
            if self.has_pages {
                stored::FORMAT_2
            } else {
                stored::FORMAT
            },
            self,
        )
    }

    /// Keeps only what [`Repository::recall`] needs for this label.
    pub fn narrowed_to(mut self, label: Option<VersionLabel>) -> Self {
        self.recalled = find(&self.earlier, label);
        self.earlier.truncate(1);
        self.earlier.shrink_to_fit();
        self
    }

    /// The hash of what was sent under this label.
    pub fn sha256(&self, label: Option<VersionLabel>) -> Option<&String> {
        match label.zip(self.last.label) {
            Some((label, last)) if label != last => self.recalled(label)?.1.as_ref(),
            _ => self.last.sha256.as_ref(),
        }
    }

    fn recalled(&self, label: VersionLabel) -> Option<&Labelled> {
        self.recalled.as_ref().filter(|(known, _)| *known == label)
    }

    pub fn compare(&self, sent: &Sent) -> Result<Difference> {
        let content = sent.sha256.is_some() && sent.sha256.as_ref() != self.sha256(sent.label);
        match sent.label.zip(self.last.label) {
            Some((label, last)) if label < last => {
                let why = match self.recalled(label).is_some() {
                    true if !content => return Ok(Difference::default()),
                    true => "was stored with other content",
                    false => "comes too late",
                };
                Err(Error::conflict(format!(
                    "version {label} {why}, and the history has reached version {last}; give it a higher number"
                )))
            }
            _ => Ok(Difference {
                content,
                metadata: sent.fingerprint != self.last.fingerprint,
                label: sent.label > self.last.label,
            }),
        }
    }

    pub fn advance(&mut self, sent: &Sent) {
        let before = std::mem::replace(&mut self.last, sent.clone());
        self.last.label = sent.label.or(before.label);
        // An item with no groups leaves them as they are, so it is no change of them either.
        if sent.groups.as_deref() == Some("") && before.fingerprint.is_some() {
            self.last.groups = before.groups;
        }
        match before.label.filter(|label| Some(*label) != self.last.label) {
            Some(label) => self.earlier.push((label, before.sha256)),
            None => self.last.sha256 = sent.sha256.clone().or(before.sha256),
        }
    }

    /// Moves the older labels to a page of their own, once there are too many.
    pub fn spill(&mut self, key: &Key) -> Result<Option<Write>> {
        let Some(newest) = self
            .earlier
            .len()
            .checked_sub(1)
            .filter(|older| *older >= LABELS_KEPT)
        else {
            return Ok(None);
        };
        self.has_pages = true;
        let highest = self.earlier[newest - 1].0;
        let page: Vec<Labelled> = self.earlier.drain(..newest).collect();
        Ok(Some(Write::put(
            keys::claim_page(key, highest),
            stored::encode_as(stored::FORMAT_2, &page)?,
        )))
    }
}

fn find(labels: &[Labelled], label: Option<VersionLabel>) -> Option<Labelled> {
    labels
        .iter()
        .find(|(known, _)| Some(*known) == label)
        .cloned()
}

impl Repository {
    /// Looks up what was sent under an earlier label, for the claim to compare with.
    pub(super) async fn recall(
        &self,
        key: &Key,
        claim: &mut Claim,
        label: Option<VersionLabel>,
    ) -> Result<()> {
        claim.recalled = claim
            .recalled
            .take()
            .or_else(|| find(&claim.earlier, label));
        let is_spilled = |label: &VersionLabel| {
            claim
                .earlier
                .first()
                .is_some_and(|(oldest, _)| label < oldest)
        };
        if let Some(spilled) = label.filter(|label| claim.has_pages && is_spilled(label))
            && let Some(page) = self
                .scan_fully(keys::claim_page_of(key, spilled))
                .await?
                .first()
        {
            claim.recalled = find(&stored::decode::<Vec<Labelled>>(&page.value)?, label);
        }
        Ok(())
    }
}

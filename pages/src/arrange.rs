//! Turning, reordering and dropping a document's pages, and splitting it into several.

use casestore_core::{
    Actor, Document, Error, ErrorKind, NewDocument, NewVersion, Origin, Result, Role, Target,
};
use casestore_filters::pages::{Composition, Made, Part};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    Pages, Source,
    compose::{PDF, placement, with_pdf_extension},
    ranges,
    renditions::{Fetched, stream_from},
};

const MAX_PARTS: usize = 500;

/// Some of a document's pages.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PageChoice {
    /// In order, such as `1-3,7`.
    #[schema(example = "1")]
    pub pages: String,
    /// Clockwise, in degrees: 0, 90, 180 or 270.
    #[serde(default)]
    pub rotate: i32,
}

/// The pages of a new version.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Arrangement {
    /// In order. A page that none names is dropped.
    pub items: Vec<PageChoice>,
    /// The version's comment.
    pub comment: Option<String>,
}

/// The documents to make of one.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Split {
    /// One for each new document.
    pub parts: Vec<SplitPart>,
}

/// A document to make of some of another's pages.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SplitPart {
    /// It gets `.pdf` if it lacks that.
    pub name: String,
    /// Its pages, in order.
    pub items: Vec<PageChoice>,
}

impl Pages {
    /// Adds a version that is a PDF of the newest one's pages, as they are arranged.
    pub async fn arrange(
        &self,
        actor: &Actor,
        target: Target<'_>,
        arrangement: &Arrangement,
    ) -> Result<Document> {
        let source = self.source_to_change(actor, target).await?;
        let part = self.part_of(&source, &arrangement.items).await?;
        let kept = part.pages.len();
        let mut file = self.fetch(std::slice::from_ref(&source), true).await?;
        let made = self.compose_one(part, &mut file).await?;
        if !made.report.with_more_than_pages.is_empty() {
            return Err(Error::conflict(format!(
                "{} holds attached files or an XFA form, which a new version would lose; split it, to get its pages as a new document",
                source.name()
            )));
        }

        let mut new = NewVersion::default();
        new.media_type = Some(PDF.to_owned());
        let summary = format!(
            "Rearranged, with {kept} of the pages of version {}",
            source.download.version
        );
        new.comment = Some(arrangement.comment.clone().unwrap_or(summary));
        // Otherwise a version that is added meanwhile would be replaced by pages of the one before.
        let target = target.at_revision(Some(source.download.document.revision));
        self.repository
            .add_version(actor, target, &new, stream_from(made.file))
            .await
    }

    /// Makes a document of each part, with the folder, attributes and groups of the original, which stays as it is.
    pub async fn split(
        &self,
        actor: &Actor,
        target: Target<'_>,
        split: &Split,
    ) -> Result<Vec<Document>> {
        if !(1..=MAX_PARTS).contains(&split.parts.len()) {
            return Err(Error::invalid(format!(
                "there are {} parts; give 1 to {MAX_PARTS}",
                split.parts.len()
            )));
        }
        let source = self.source_to_change(actor, target).await?;
        let original = &source.download.document;

        let mut plans = Vec::new();
        let mut all_pages = 0;
        for SplitPart { name, items } in &split.parts {
            if items.is_empty() {
                return Err(Error::invalid(format!(
                    "{name} has no pages; give it some, or leave it out"
                )));
            }
            let part = self.part_of(&source, items).await?;
            all_pages += part.pages.len();
            ranges::check_count(all_pages)?;
            let mut origin = Origin::new(original.id, source.download.version);
            origin.pages = Some(ranges::of_part(&part));
            let mut new = NewDocument::named(with_pdf_extension(name));
            new.folder.clone_from(&original.folder);
            new.attributes.clone_from(&original.attributes);
            self.repository
                .check_derived(actor, &original.case, &new, std::slice::from_ref(&origin))
                .await?;
            plans.push((part, new, origin));
        }
        // All are made before any is stored, so that a damaged page leaves no half of a split.
        let mut whole = self.fetch(std::slice::from_ref(&source), true).await?;
        let mut files = Vec::new();
        for (part, new, origin) in plans {
            files.push((self.compose_one(part, &mut whole).await?.file, new, origin));
        }
        self.record_view(actor, &source).await?;
        let mut documents = Vec::new();
        for (file, new, origin) in files {
            let stored = self.repository.store_derived(
                actor,
                &original.case,
                new,
                vec![origin],
                stream_from(file),
            );
            let stored = stored
                .await
                .map_err(|error| after_parts(&documents, error))?;
            documents.push(stored.document);
        }
        Ok(documents)
    }

    async fn source_to_change(&self, actor: &Actor, target: Target<'_>) -> Result<Source> {
        actor.require(Role::Writer)?;
        let download = self
            .repository
            .download(actor, target.case, target.id, None)
            .await?;
        if target
            .revision
            .is_some_and(|seen| seen != download.document.revision)
        {
            return Err(Error::new(
                ErrorKind::Stale,
                "the document has changed; look at its pages again",
            ));
        }
        Ok(download.into())
    }

    async fn part_of(&self, source: &Source, choices: &[PageChoice]) -> Result<Part> {
        let count = self.outline(source).await?.sizes.len();
        let mut part = Part::default();
        for choice in choices {
            for page in ranges::parse(&choice.pages, count, &source.name())? {
                part.pages.push(placement(page, choice.rotate)?);
            }
            ranges::check_count(part.pages.len())?;
        }
        if part.pages.is_empty() {
            return Err(Error::invalid("no page is left; keep at least one"));
        }
        Ok(part)
    }

    async fn compose_one(&self, part: Part, file: &mut Fetched<'_>) -> Result<Made> {
        let mut composition = Composition::default();
        composition.parts.push(part);
        self.compose(composition, file).await
    }
}

/// Says which parts are there already, so that they are not asked for again.
fn after_parts(stored: &[Document], error: Error) -> Error {
    match stored.last() {
        Some(last) => Error::new(
            error.kind(),
            format!(
                "the parts up to {} are stored, and the rest are not: {error}",
                last.name
            ),
        ),
        None => error,
    }
}

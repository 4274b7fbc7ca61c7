//! A bundle: pages of a case's documents as one searchable PDF, redacted and numbered.

use casestore_core::{
    Actor, Area, CaseId, Document, DocumentId, Error, NewDocument, Origin, Result, Role,
};
use casestore_filters::pages::{self as drawn, Composition, Part, Phrases, Report, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Pages, Source,
    compose::{placement, with_pdf_extension},
    ranges,
    renditions::stream_from,
};

const MAX_ITEMS: usize = 500;
const MAX_PHRASES: usize = 1000;
/// They become pictures, which a worker holds in memory.
const MAX_REDACTED_PAGES: usize = 2000;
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

/// A bundle that has been stored.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Bundle {
    /// The new document.
    #[serde(flatten)]
    pub document: Document,
    /// The words that were to be redacted, and were not found. This answer is the only place that has them.
    pub not_found: Vec<String>,
    /// What to check before it is sent.
    pub warnings: Vec<String>,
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
    fn all_phrases(&self) -> impl Iterator<Item = &String> {
        self.redact
            .iter()
            .chain(self.items.iter().flat_map(|item| &item.redact))
    }

    /// Whether anything is redacted from a document, which several items may name.
    fn redacts(&self, id: DocumentId) -> bool {
        let mut items = self.items.iter().filter(|item| item.id == id);
        !self.redact.is_empty()
            || items.any(|item| !item.redact.is_empty() || !item.boxes.is_empty())
    }

    fn check(&self, secrets: &Phrases) -> Result<()> {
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

    fn stamp(&self) -> Result<Option<Stamp>> {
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

impl Pages {
    /// Makes a bundle, and stores it in the case. It is no more visible than any of its sources.
    pub async fn bundle(
        &self,
        actor: &Actor,
        case: &CaseId,
        request: &BundleRequest,
    ) -> Result<Bundle> {
        actor.require(Role::Writer)?;
        self.repository.case(actor, case).await?;
        let secrets = Phrases::new(request.all_phrases());
        request.check(&secrets)?;
        let mut composition = Composition::default();
        composition.is_searchable = true;
        composition.stamp = request.stamp()?;

        let mut sources = Vec::new();
        let mut origins = Vec::new();
        let mut all_pages = 0;
        for item in &request.items {
            let source = Source::from(
                self.repository
                    .download(actor, case, item.id, item.version)
                    .await?,
            );
            let mut part = self.part_for(item, &source).await?;
            all_pages += part.pages.len();
            ranges::check_count(all_pages)?;
            part.input = sources.len();
            part.phrases = [&item.redact[..], &request.redact].concat();
            part.is_of_redacted_file = request.redacts(item.id);
            let title = item
                .bookmark
                .as_ref()
                .unwrap_or(&source.download.document.name);
            part.bookmark = Some(secrets.hidden_in(title));
            origins.push(origin_of(&part, &source));
            composition.parts.push(part);
            sources.push(source);
        }
        check_redacted_pages(&composition)?;
        let mut new = NewDocument::named(with_pdf_extension(&request.name));
        new.folder.clone_from(&request.folder);
        self.repository
            .check_derived(actor, case, &new, &origins)
            .await?;

        let mut files = self.fetch(&sources, true).await?;
        let made = self.compose(composition, &mut files).await?;
        for source in &sources {
            self.record_view(actor, source).await?;
        }
        let stored = self
            .repository
            .store_derived(actor, case, new, origins, stream_from(made.file))
            .await?;
        let mut bundle = Bundle {
            document: stored.document,
            not_found: Vec::new(),
            warnings: Vec::new(),
        };
        bundle.add_findings(request, &sources, &made.report);
        if request.all_phrases().next().is_some() && !self.filters()?.can_ocr() {
            let warning = "this server has no OCR, so words inside logos, stamps and other pictures are not redacted";
            bundle.warnings.push(warning.to_owned());
        }
        Ok(bundle)
    }

    async fn part_for(&self, item: &BundleItem, source: &Source) -> Result<Part> {
        let name = source.name();
        let count = self.outline(source).await?.sizes.len();
        let pages = ranges::parse(item.pages.as_deref().unwrap_or_default(), count, &name)?;
        for RedactionBox { page, area } in &item.boxes {
            area.check()?;
            if !pages.contains(page) {
                return Err(Error::invalid(format!(
                    "a box lies on page {page} of {name}, which is not in the bundle; add the page, or remove the box"
                )));
            }
        }
        let mut part = Part::default();
        for page in pages {
            let mut placed = placement(page, 0)?;
            for RedactionBox { area, .. } in item.boxes.iter().filter(|it| it.page == page) {
                placed
                    .boxes
                    .push(drawn::Area::new(area.x, area.y, area.width, area.height));
            }
            part.pages.push(placed);
        }
        Ok(part)
    }
}

fn origin_of(part: &Part, source: &Source) -> Origin {
    let mut origin = Origin::new(source.download.document.id, source.download.version);
    origin.pages = Some(ranges::of_part(part));
    origin.redacted = is_redacted(part);
    origin
}

fn is_redacted(part: &Part) -> bool {
    !part.phrases.is_empty() || part.pages.iter().any(|page| !page.boxes.is_empty())
}

fn check_redacted_pages(composition: &Composition) -> Result<()> {
    let redacted = composition
        .parts
        .iter()
        .filter(|part| part.is_of_redacted_file);
    let count: usize = redacted.map(|part| part.pages.len()).sum();
    if count > MAX_REDACTED_PAGES {
        return Err(Error::too_large(format!(
            "the documents to redact have {count} pages, and a bundle may have {MAX_REDACTED_PAGES} such pages; make several bundles"
        )));
    }
    Ok(())
}

impl Bundle {
    fn add_findings(&mut self, request: &BundleRequest, sources: &[Source], report: &Report) {
        for phrase in &request.redact {
            if !report.found.iter().any(|found| found.contains(phrase)) {
                self.add_not_found(phrase, "any document");
            }
        }
        for ((item, source), found) in request.items.iter().zip(sources).zip(&report.found) {
            for phrase in item.redact.iter().filter(|phrase| !found.contains(phrase)) {
                self.add_not_found(phrase, &source.name());
            }
        }
        for name in &report.with_more_than_pages {
            self.warnings.push(format!(
                "{name} holds attached files or an XFA form, and the bundle has only its pages; check that they show what you mean to send"
            ));
        }
        if report.unread_scans > 0 {
            self.warnings.push(format!(
                "{} of its pages are pictures that cannot be searched, since this server has no OCR",
                report.unread_scans
            ));
        }
    }

    fn add_not_found(&mut self, phrase: &String, place: &str) {
        self.warnings.push(format!(
            "{phrase:?} was not found in {place}, and so is not redacted there; check its spelling, and look for it in handwriting and poor scans"
        ));
        if !self.not_found.contains(phrase) {
            self.not_found.push(phrase.clone());
        }
    }
}

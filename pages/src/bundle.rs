//! A bundle: pages of a case's documents as one searchable PDF, redacted and numbered.

use casestore_core::{Actor, CaseId, Document, Error, NewDocument, Origin, Result, Role};
use casestore_filters::pages::{self as drawn, Composition, Part, Phrases, Report};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    BundleItem, BundleRequest, Pages, RedactionBox, Source,
    compose::{placement, with_pdf_extension},
    ranges,
    renditions::stream_from,
};

/// They become pictures, which a worker holds in memory.
const MAX_REDACTED_PAGES: usize = 2000;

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

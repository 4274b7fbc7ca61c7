//! What a viewer needs: the list of pages, each page's image, and its words.

use std::ops::Range;

use casestore_core::{
    Actor, Error, ErrorKind, Result,
    content::{ByteStream, stream_of},
    query::{Highlighter, Query},
};
use casestore_filters::pages::{Outline, PageSize, Task, Word};
use serde::Serialize;
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use crate::{Pages, Source};

/// The width of a page's image if none is asked for, in pixels.
pub const DEFAULT_WIDTH: u32 = 1200;
/// A first page of up to this width stands for its document in lists. Like a snippet, it is not audited.
pub const THUMBNAIL_WIDTH: u32 = 300;
const WIDTHS: std::ops::RangeInclusive<u32> = 16..=4000;
/// Only images whose width is a multiple of this are kept, so that a reader cannot fill the store.
const KEPT_WIDTH_STEP: u32 = 100;

/// A file's pages.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct PageList {
    /// How many there are.
    pub count: usize,
    /// The size of each.
    pub sizes: Vec<PageSize>,
    /// With a query, the numbers of the pages on which it finds words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<u32>>,
}

/// The words on a page.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct PageWords {
    /// In reading order.
    pub words: Vec<Word>,
    /// The positions, from 0, of those that the query finds.
    pub marked: Vec<usize>,
}

impl Pages {
    /// The pages, and those on which `query` finds words unless it is empty.
    pub async fn list(&self, actor: &Actor, source: &Source, query: &str) -> Result<PageList> {
        let highlighter = self.highlighter(actor, query)?;
        let outline = self.outline(source).await?;
        let mut matches = None;
        if let Some(highlighter) = highlighter {
            let texts = self.page_texts(actor, source, &outline).await?;
            let find = move || {
                let pages = texts
                    .iter()
                    .zip(1..)
                    .filter(|(text, _)| highlighter.marks_any(text));
                pages.map(|(_, number)| number).collect()
            };
            matches = Some(spawn_blocking(find).await?);
        }
        Ok(PageList {
            count: outline.sizes.len(),
            sizes: outline.sizes,
            matches,
        })
    }

    /// A page as a JPEG. Pages count from 1.
    pub async fn image(
        &self,
        actor: &Actor,
        source: &Source,
        page: u32,
        width: u32,
    ) -> Result<ByteStream<'static>> {
        if !WIDTHS.contains(&width) {
            return Err(Error::invalid(format!(
                "width is {width}; use {} to {}",
                WIDTHS.start(),
                WIDTHS.end()
            )));
        }
        let task = Task::Image { page, width };
        let draw = async {
            match width % KEPT_WIDTH_STEP {
                0 => {
                    self.kept(source, &format!("{page}-{width}.jpg"), task)
                        .await
                }
                _ => self.fresh(source, task).await.map(stream_of),
            }
        };
        let record = async {
            match (page, width) {
                (1, ..=THUMBNAIL_WIDTH) => Ok(()),
                _ => self.record_view(actor, source).await,
            }
        };
        let (image, recorded) = tokio::join!(self.on_page(source, page, draw), record);
        recorded.and(image)
    }

    /// A page's words. Those of a scan are read by OCR, if this node has it.
    pub async fn words(
        &self,
        actor: &Actor,
        source: &Source,
        page: u32,
        query: &str,
    ) -> Result<PageWords> {
        let highlighter = self.highlighter(actor, query)?;
        let filters = self.filters()?;
        // What was read without OCR, or in other languages, is not used once that has changed.
        let mut name = format!("{page}-words");
        if filters.can_ocr() {
            let languages = filters.settings().ocr_languages.concat();
            name.push('-');
            name.extend(
                languages
                    .chars()
                    .filter(char::is_ascii_alphanumeric)
                    .take(100),
            );
        }
        let read = self.kept_json(source, &name, Task::Words { page });
        let words: Vec<Word> = self.on_page(source, page, read).await?;
        self.record_view(actor, source).await?;

        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        let marked = highlighter.map(|highlighter| highlighter.marked_words(&texts));
        Ok(PageWords {
            marked: marked.unwrap_or_default(),
            words,
        })
    }

    /// Where `query` finds words in a text that has no pages, in order.
    pub async fn find_in_text(
        &self,
        actor: &Actor,
        text: &str,
        query: &str,
    ) -> Result<Vec<Range<usize>>> {
        let Some(highlighter) = self.highlighter(actor, query)? else {
            return Ok(Vec::new());
        };
        let text = text.to_owned();
        let find = move || {
            let mut spans = Vec::new();
            let mut start = 0;
            for piece in text.split_inclusive(char::is_whitespace) {
                spans.push(start..start + piece.trim_end().len());
                start += piece.len();
            }
            spans.retain(|span| !span.is_empty());
            let words: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
            let marked = highlighter.marked_words(&words);
            marked.into_iter().map(|word| spans[word].clone()).collect()
        };
        Ok(spawn_blocking(find).await?)
    }

    /// Fails with [`ErrorKind::NotFound`] unless the file has this page.
    pub async fn check_page(&self, source: &Source, page: u32) -> Result<()> {
        let count = self.outline(source).await?.sizes.len();
        if (1..=count).contains(&(page as usize)) {
            return Ok(());
        }
        Err(Error::not_found(format!(
            "{} has no page {page}; its pages are 1 to {count}",
            source.name()
        )))
    }

    pub(crate) async fn outline(&self, source: &Source) -> Result<Outline> {
        self.kept_json(source, "outline", Task::Outline).await
    }

    /// Counting the pages would delay the first one, so that is left until the work fails.
    async fn on_page<T>(
        &self,
        source: &Source,
        page: u32,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        // Poppler takes a number that is out of its own range for the first page.
        if page == 0 || i32::try_from(page).is_err() {
            self.check_page(source, page).await?;
        }
        let error = match work.await {
            Err(error) if error.kind() == ErrorKind::Conflict => error,
            outcome => return outcome,
        };
        self.check_page(source, page).await?;
        Err(error)
    }

    /// The extracted text has what OCR has read, but an Office file's pages only appear when it is converted.
    async fn page_texts(
        &self,
        actor: &Actor,
        source: &Source,
        outline: &Outline,
    ) -> Result<Vec<String>> {
        let is_printed = !matches!(source.kind(), "PDF" | "Image");
        if source.attachment.is_none() && !is_printed {
            let texts = self.repository.page_texts(actor, &source.download).await?;
            if !texts.is_empty() {
                return Ok(texts);
            }
        }
        match outline.is_pdf {
            true => self.kept_json(source, "texts", Task::PageTexts).await,
            false => Ok(Vec::new()),
        }
    }

    fn highlighter(&self, actor: &Actor, query: &str) -> Result<Option<Highlighter>> {
        if query.trim().is_empty() {
            return Ok(None);
        }
        let query = Query::parse(query, &self.repository.dialect(actor))?;
        Ok(Some(Highlighter::new(
            &query.filter,
            self.repository.languages(),
        )))
    }
}

//! Choosing how a file is shown. `preview.html` shows it.

use std::ops::Range;

use casestore_core::{AccessKind, Actor, Document, ErrorKind, Result, TextStatus};
use casestore_pages::{Message, Source};
use futures::TryStreamExt;
use jiff::Timestamp;

use super::inline::PDF;
use crate::{
    api::pages::WhichFile,
    http::extract::Caller,
    state::App,
    web::render::link::{Link, Linked},
};

/// Nothing in it runs when it is drawn as an image.
const SVG: &str = "image/svg+xml";
const TEXT_SHOWN_BYTES: usize = 200_000;

/// One version of a document, or one of its attachments.
pub(super) struct Pane {
    pub name: String,
    pub preview: Preview,
    /// With the version filled in, so that pages which load later are of the same file.
    pub which: WhichFile,
    pub is_newest: bool,
    pub is_photo: bool,
    document: Link,
    /// Where a query's words lie in the text that is shown.
    marks: Vec<Range<usize>>,
}

pub(super) enum Preview {
    Pages,
    /// For the browser's own viewer, where this server cannot draw it.
    Pdf,
    Image,
    Email(Box<Message>),
    Text {
        text: String,
        is_truncated: bool,
        remark: Option<String>,
    },
    Unavailable {
        reason: String,
        is_pending: bool,
    },
}

impl Pane {
    pub async fn read(
        app: &App,
        caller: &Caller,
        document: &Document,
        mut which: WhichFile,
        as_text: bool,
    ) -> Result<Self> {
        let version = *which.version.get_or_insert(document.version);
        let mut pane = Self {
            name: document.name.clone(),
            preview: Preview::unavailable("this is a record with no file"),
            which,
            is_newest: version == document.version && which.attachment.is_none(),
            is_photo: false,
            document: document.link(),
            marks: Vec::new(),
        };
        if document.content.is_some() {
            let source = which
                .source(app, caller, &document.case, document.id)
                .await?;
            pane.name = source.name();
            pane.is_photo = source.kind() == "Image" && source.media_type() != "image/tiff";
            pane.preview = match as_text {
                true => pane.text(app, caller, &source, None).await?,
                false => pane.best_preview(app, caller, &source).await?,
            };
        }
        Ok(pane)
    }

    /// Finds a query's words in a text or a plain email. The viewer marks those on pages.
    pub async fn mark(&mut self, app: &App, actor: &Actor, query: &str) -> Result<()> {
        let text = match &self.preview {
            Preview::Text { text, .. } => text,
            Preview::Email(message) if message.html.is_none() => &message.text,
            _ => return Ok(()),
        };
        let start = &text[..text.floor_char_boundary(TEXT_SHOWN_BYTES)];
        self.marks = app.pages().find_in_text(actor, start, query).await?;
        Ok(())
    }

    /// The shown text in pieces: one that is not marked, and the marked word after it.
    pub fn pieces<'a>(&self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut pieces = Vec::new();
        let mut done = 0;
        for mark in &self.marks {
            pieces.push((&text[done..mark.start], &text[mark.clone()]));
            done = mark.end;
        }
        pieces.push((&text[done..], ""));
        pieces
    }

    async fn best_preview(&self, app: &App, caller: &Caller, source: &Source) -> Result<Preview> {
        let media_type = source.media_type();
        let is_stored = self.which.attachment.is_none();
        if media_type == SVG && is_stored {
            return Ok(Preview::Image);
        }
        let remark = match source.kind() {
            "Email" => match app.pages().message(&caller.actor, source).await {
                Ok(message) => return Ok(Preview::Email(Box::new(message))),
                Err(error) if error.kind() == ErrorKind::Conflict => Some(error.to_string()),
                Err(error) => return Err(error),
            },
            _ if source.has_pages() => match app.pages().lack(&media_type) {
                None => return Ok(Preview::Pages),
                Some(_) if media_type == PDF && is_stored => return Ok(Preview::Pdf),
                Some(lack) => Some(format!("its pages cannot be shown: {lack}")),
            },
            _ => None,
        };
        self.text(app, caller, source, remark).await
    }

    async fn text(
        &self,
        app: &App,
        caller: &Caller,
        source: &Source,
        remark: Option<String>,
    ) -> Result<Preview> {
        let Caller { actor, repository } = caller;
        let document = &source.download.document;
        let mut reason = "only the newest version of a document has its text read".to_owned();
        let mut text = String::new();
        let mut is_truncated = false;
        if self.is_newest {
            let extracted = repository.text(actor, &document.case, document.id).await?;
            if extracted.text.is_empty() && extracted.status == TextStatus::Pending {
                return Ok(Preview::Unavailable {
                    reason: "its text is being read".to_owned(),
                    is_pending: true,
                });
            }
            reason = extracted
                .reason
                .unwrap_or_else(|| "the file holds no text".to_owned());
            is_truncated = extracted.status == TextStatus::Truncated;
            text = extracted.text;
        } else if source.media_type().starts_with("text/") || source.kind() == "Text" {
            text = self.start_of_file(app, caller, source).await?;
        }

        if text.is_empty() {
            return Ok(Preview::unavailable(&remark.unwrap_or(reason)));
        }
        is_truncated |= text.len() > TEXT_SHOWN_BYTES;
        text.truncate(text.floor_char_boundary(TEXT_SHOWN_BYTES));
        Ok(Preview::Text {
            text,
            is_truncated,
            remark,
        })
    }

    async fn start_of_file(&self, app: &App, caller: &Caller, source: &Source) -> Result<String> {
        let Caller { actor, repository } = caller;
        let mut body = if self.which.attachment.is_some() {
            app.pages().download_attachment(actor, source).await?
        } else {
            repository
                .record_access(actor, &source.download, AccessKind::View)
                .await?;
            repository.read_content(&source.download, None).await?
        };
        let mut bytes = Vec::new();
        while bytes.len() <= TEXT_SHOWN_BYTES
            && let Some(chunk) = body.try_next().await?
        {
            bytes.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// One of the document's routes, for this version and attachment.
    pub fn link(&self, route: &'static str) -> Link {
        self.of_this_file(self.document.clone().under(route))
    }

    /// The document's page, showing this file.
    pub fn page_link(&self) -> Link {
        self.of_this_file(self.document.clone())
    }

    fn of_this_file(&self, link: Link) -> Link {
        link.with_some("version", self.which.version)
            .with_some("attachment", self.which.attachment)
    }

    pub fn download_link(&self) -> Link {
        match self.which.attachment {
            Some(number) => self.attachment_download(number as usize),
            None => self.link("content"),
        }
    }

    pub fn attachment_download(&self, number: usize) -> Link {
        self.document
            .clone()
            .numbered("attachments", number)
            .with_some("version", self.which.version)
    }

    pub fn first_page(&self) -> Link {
        self.of_this_file(self.document.clone().numbered("pages", 1))
    }

    pub fn has_pages(&self) -> bool {
        matches!(self.preview, Preview::Pages)
    }

    pub fn is_pending(&self) -> bool {
        matches!(
            self.preview,
            Preview::Unavailable {
                is_pending: true,
                ..
            }
        )
    }

    pub fn people(&self, message: &Message) -> [(&'static str, String); 4] {
        let headers = [
            ("From", &message.from),
            ("To", &message.to),
            ("Cc", &message.cc),
            ("Bcc", &message.bcc),
        ];
        headers.map(|(name, people)| (name, people.join(", ")))
    }

    pub fn sent_at(&self, message: &Message) -> Option<Timestamp> {
        message.date.as_ref()?.parse().ok()
    }
}

impl Preview {
    fn unavailable(reason: &str) -> Self {
        Self::Unavailable {
            reason: reason.to_owned(),
            is_pending: false,
        }
    }
}

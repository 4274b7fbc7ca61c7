//! The file whose pages are wanted.

use casestore_core::{Content, Download, Error};

/// A version of a document, or one of its attachments, that the caller has been found entitled to read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Source {
    /// The version.
    pub download: Download,
    /// The attachment's number and name.
    pub(crate) attachment: Option<(u32, String)>,
}

/// Whether a file is of a type that is best shown as pages. Plain text and emails have them only for bundles.
pub fn has_pages(content: &Content) -> bool {
    let is_drawn = matches!(content.kind(), "PDF" | "Image" | "Doc" | "Sheet" | "Slides");
    is_drawn && !matches!(content.media_type.as_str(), "text/csv" | "image/svg+xml")
}

impl From<Download> for Source {
    fn from(download: Download) -> Self {
        Self {
            download,
            attachment: None,
        }
    }
}

impl Source {
    /// The name of its file.
    pub fn name(&self) -> String {
        match &self.attachment {
            Some((_, name)) => name.clone(),
            None => self.download.document.file_name(&self.download.content),
        }
    }

    /// An attachment's is that of its name.
    pub fn media_type(&self) -> String {
        match &self.attachment {
            Some((_, name)) => mime_guess::from_path(name)
                .first_or_octet_stream()
                .to_string(),
            None => self.download.content.media_type.clone(),
        }
    }

    /// Its media type in a word, such as `PDF`.
    pub fn kind(&self) -> &'static str {
        self.content().kind()
    }

    /// Whether it is of a type that is best shown as pages.
    pub fn has_pages(&self) -> bool {
        has_pages(&self.content())
    }

    fn content(&self) -> Content {
        let mut content = self.download.content.clone();
        content.media_type = self.media_type();
        content
    }

    /// The name of one of its renditions, among those of the version.
    pub(crate) fn part(&self, name: &str) -> String {
        match &self.attachment {
            Some((number, _)) => format!("attachment-{number}-{name}"),
            None => name.to_owned(),
        }
    }

    pub(crate) fn refusal(&self, reason: &str) -> Error {
        let reason = reason.trim_end_matches('.');
        Error::conflict(format!(
            "{} cannot be shown: {reason}. It can still be downloaded",
            self.name()
        ))
    }
}

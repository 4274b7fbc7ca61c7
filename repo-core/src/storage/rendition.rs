//! Renditions: objects that stand for a version's content in another form.
//!
//! Each is named for its version's object, with a suffix. `gc` and a purge know them only through this
//! file, as a backup does those of a current version. What is drawn of a version's pages has any number
//! of parts, and so lies in a folder of such a name.

use sha2::{Digest, Sha256};

use super::objects::own_name;
use crate::{Record, model::text::TextState};

const PAGES: &str = ".pages";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rendition {
    /// What the filters extracted.
    Text,
    /// Text that came with the content, as from a load file. It takes the place of the other.
    SuppliedText,
    /// The hashes of a large file's blocks.
    BlockHashes,
}

impl Rendition {
    const ALL: [Self; 3] = [Self::Text, Self::SuppliedText, Self::BlockHashes];

    /// The one that holds the text by which the record is searched.
    pub fn text_of(record: &Record) -> Self {
        match record.supplied_text() {
            Some(_) => Self::SuppliedText,
            None => Self::Text,
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Text => ".text",
            Self::SuppliedText => ".supplied",
            Self::BlockHashes => ".blocks",
        }
    }

    /// `None` unless the record's version has this rendition, and a backup needs it. The number changes when the rendition does.
    fn stamp(self, record: &Record) -> Option<u64> {
        match self {
            Self::Text if record.supplied_text().is_some() => None,
            Self::Text => record.state.text.as_ref().and_then(stamp_of_extracted),
            Self::SuppliedText => record.supplied_text(),
            // Every version has its own, so a backup finds them through the history.
            Self::BlockHashes => None,
        }
    }

    /// The name of this rendition of a version's object.
    pub fn object(self, content_object: &str) -> String {
        format!("{}{}", own_name(content_object), self.suffix())
    }

    /// The folder that holds what has been drawn of a version's pages.
    pub fn pages_folder(content_object: &str) -> String {
        format!("{}{PAGES}", own_name(content_object))
    }

    /// Every other name under which a version may have a rendition.
    pub fn possible_objects(content_object: &str) -> Vec<String> {
        Self::ALL
            .map(|rendition| rendition.object(content_object))
            .into()
    }

    /// The name and stamp of each rendition that a record's version has.
    pub fn stored_objects(record: &Record) -> Vec<(String, u64)> {
        let Some(content_object) = &record.state.object else {
            return Vec::new();
        };
        let mut objects = Vec::new();
        for rendition in Self::ALL {
            if let Some(stamp) = rendition.stamp(record) {
                objects.push((rendition.object(content_object), stamp));
            }
        }
        objects
    }

    /// The version's object that `object` is a rendition of, or else `object` itself.
    pub fn content_object(object: &str) -> &str {
        if let Some((folder, _)) = object.rsplit_once('/')
            && let Some(content_object) = folder.strip_suffix(PAGES)
        {
            return content_object;
        }
        Self::ALL
            .iter()
            .find_map(|rendition| object.strip_suffix(rendition.suffix()))
            .unwrap_or(object)
    }
}

/// Other filters may give a text of the same length, with other pages.
fn stamp_of_extracted(text: &TextState) -> Option<u64> {
    let readers = [
        text.made_by.filters.concat(),
        text.made_by.programs.concat(),
    ]
    .concat();
    let of_readers = match Sha256::digest(&readers)[..] {
        [first, second, ..] if !readers.is_empty() => u16::from_be_bytes([first, second]),
        _ => 0,
    };
    (text.bytes > 0).then(|| u64::from(of_readers) << 32 | text.bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rendition_leads_back_to_its_version_even_if_that_is_a_linked_file() {
        for content_object in ["ab/id.1", "ab/id.1|archive|scans/letter.text"] {
            let page = format!("{}/1-300.jpg", Rendition::pages_folder(content_object));
            for object in Rendition::possible_objects(content_object)
                .into_iter()
                .chain([page])
            {
                assert_ne!(object, "ab/id.1");
                assert_eq!(Rendition::content_object(&object), "ab/id.1");
            }
        }
        assert_eq!(Rendition::Text.object("ab/id.1"), "ab/id.1.text");
    }
}

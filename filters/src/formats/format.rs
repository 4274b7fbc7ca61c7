//! The formats, and the version of the filter that reads each.

use office_oxide::DocumentFormat;

// A text records the filters that made it. Raise a filter's number when it comes to read more, so that
// `casestore text upgrade` finds those texts. Raise `NO_FILTER` with every new format.
const ARCHIVE: &str = "archive 2";
const IMAGE: &str = "image 2";
const MAIL: &str = "mail 2";
const MARKUP: &str = "markup 2";
const OFFICE: &str = "office 2";
const OPEN_DOCUMENT: &str = "opendocument 2";
const PDF: &str = "pdf 2";
const RTF: &str = "rtf 2";
const TEXT: &str = "text 2";
pub(crate) const NO_FILTER: &str = "none 2";

pub(crate) const FILTERS: [&str; 10] = [
    ARCHIVE,
    IMAGE,
    MAIL,
    MARKUP,
    OFFICE,
    OPEN_DOCUMENT,
    PDF,
    RTF,
    TEXT,
    NO_FILTER,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Pdf,
    Office(DocumentFormat),
    /// A Word, Excel or PowerPoint package inside an encrypted wrapper.
    EncryptedOffice(DocumentFormat),
    /// The wrapper of a file that is embedded in another.
    OleObject,
    OpenDocument,
    Rtf,
    Html,
    Xml,
    Json,
    Text,
    Email,
    Mbox,
    Msg,
    Pst,
    Tnef,
    /// PKCS #7, which signs or encrypts what it holds.
    Signed,
    Zip,
    SevenZip,
    Tar,
    Compressed(Compression),
    Image,
    Heif,
    Emf,
    Wmf,
    /// With its media type, or other words for it.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Bzip2,
    Xz,
}

impl Format {
    /// Whether it can be made into a PDF or a plain picture, whose pages can be drawn.
    pub fn can_be_converted(&self) -> bool {
        matches!(
            self,
            Self::Office(_)
                | Self::OpenDocument
                | Self::Rtf
                | Self::Heif
                | Self::Html
                | Self::Xml
                | Self::Json
                | Self::Text
                | Self::Email
                | Self::Msg
        )
    }

    pub fn filter(&self) -> &'static str {
        match self {
            Self::Pdf => PDF,
            Self::Office(_) | Self::EncryptedOffice(_) | Self::OleObject => OFFICE,
            Self::OpenDocument => OPEN_DOCUMENT,
            Self::Rtf => RTF,
            Self::Html | Self::Xml => MARKUP,
            Self::Json | Self::Text => TEXT,
            Self::Email | Self::Mbox | Self::Msg | Self::Pst | Self::Tnef | Self::Signed => MAIL,
            Self::Zip | Self::SevenZip | Self::Tar | Self::Compressed(_) => ARCHIVE,
            Self::Image | Self::Heif | Self::Emf | Self::Wmf => IMAGE,
            Self::Unknown(_) => NO_FILTER,
        }
    }
}

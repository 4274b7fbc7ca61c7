//! The optional programs that the filters use where they are installed.

use std::path::PathBuf;

use crate::Settings;

#[derive(PartialEq, Eq)]
pub(crate) struct Program {
    pub name: &'static str,
    /// What to install.
    pub package: &'static str,
    pub is_for_ocr: bool,
}

pub(crate) const TESSERACT: Program = Program {
    name: "tesseract",
    package: "Tesseract",
    is_for_ocr: true,
};
pub(crate) const PDFTOPPM: Program = Program {
    name: "pdftoppm",
    package: "Poppler",
    is_for_ocr: true,
};
pub(crate) const HEIF_CONVERT: Program = Program {
    name: "heif-convert",
    package: "libheif",
    is_for_ocr: true,
};
pub(crate) const READPST: Program = Program {
    name: "readpst",
    package: "libpst",
    is_for_ocr: false,
};

pub(crate) const ALL: [&Program; 4] = [&TESSERACT, &PDFTOPPM, &HEIF_CONVERT, &READPST];

impl Program {
    pub fn is_installed(&self) -> bool {
        find(self.name).is_some()
    }

    /// As a text records it: the name, and any setting that changes what the program reads.
    pub fn label(&self, settings: &Settings) -> String {
        if *self == TESSERACT {
            format!("{} {}", self.name, settings.ocr_languages.join("+"))
        } else {
            self.name.to_owned()
        }
    }
}

/// The file that a command's first word names.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(PathBuf::from(name));
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

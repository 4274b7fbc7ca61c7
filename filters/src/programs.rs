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
pub(crate) const PDFTOTEXT: Program = Program {
    name: "pdftotext",
    package: "Poppler",
    is_for_ocr: false,
};
pub(crate) const LIBREOFFICE: Program = Program {
    name: "soffice",
    package: "LibreOffice",
    is_for_ocr: false,
};
pub(crate) const TIFF2RGBA: Program = Program {
    name: "tiff2rgba",
    package: "libtiff's tools",
    is_for_ocr: false,
};
pub(crate) const TIFFCP: Program = Program {
    name: "tiffcp",
    ..TIFF2RGBA
};

/// Those that only work on pages.
pub(crate) const FOR_PAGES: [&Program; 4] = [&PDFTOTEXT, &LIBREOFFICE, &TIFF2RGBA, &TIFFCP];
/// Those that read text.
pub(crate) const ALL: [&Program; 4] = [&TESSERACT, &PDFTOPPM, &HEIF_CONVERT, &READPST];

impl Program {
    pub fn is_installed(&self) -> bool {
        // A fuzz target has no sandbox to run one in.
        !cfg!(fuzzing) && find(self.name).is_some()
    }

    /// Why a file that needs it was left.
    pub fn lack(&self) -> String {
        format!(
            "it needs {}, from {}, which is not installed",
            self.name, self.package
        )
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

pub(crate) fn to_draw(media_type: &str) -> &'static [&'static Program] {
    match media_type {
        "application/pdf" => &[&PDFTOPPM],
        "image/heic" | "image/heif" | "image/avif" => &[&HEIF_CONVERT],
        _ if media_type.starts_with("image/") => &[],
        _ => &[&LIBREOFFICE, &PDFTOPPM],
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

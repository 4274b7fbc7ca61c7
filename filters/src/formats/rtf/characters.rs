//! The characters of RTF, which come as bytes in a font's code page, as UTF-16, and as control words.

use encoding_rs::{Encoding, WINDOWS_1252};

pub(super) struct Characters {
    units: Vec<u16>,
    /// A character may take several bytes, each in a token of its own.
    bytes: Vec<u8>,
    encoding: &'static Encoding,
}

impl Default for Characters {
    fn default() -> Self {
        Self {
            units: Vec::new(),
            bytes: Vec::new(),
            encoding: WINDOWS_1252,
        }
    }
}

impl Characters {
    pub fn push_bytes(&mut self, bytes: &[u8], encoding: &'static Encoding) {
        if encoding != self.encoding {
            self.decode_bytes();
            self.encoding = encoding;
        }
        self.bytes.extend(bytes);
    }

    pub fn push_unit(&mut self, unit: u16) {
        self.decode_bytes();
        self.units.push(unit);
    }

    pub fn finish(mut self) -> String {
        self.decode_bytes();
        String::from_utf16_lossy(&self.units)
    }

    fn decode_bytes(&mut self) {
        let (text, _) = self.encoding.decode_without_bom_handling(&self.bytes);
        self.units.extend(text.encode_utf16());
        self.bytes.clear();
    }
}

/// The character that a control word or symbol stands for.
pub(super) fn of_control(name: &str) -> Option<char> {
    Some(match name {
        "par" | "line" | "page" | "sect" | "column" | "row" | "nestrow" | "\n" | "\r" => '\n',
        "tab" | "cell" | "nestcell" | "pmartabql" | "pmartabqc" | "pmartabqr" => '\t',
        "~" | "emspace" | "enspace" | "qmspace" => ' ',
        "_" => '-',
        "emdash" => '—',
        "endash" => '–',
        "bullet" => '•',
        "lquote" => '‘',
        "rquote" => '’',
        "ldblquote" => '“',
        "rdblquote" => '”',
        _ => return None,
    })
}

/// The code page of a font's `\fcharset`, unless it leaves that to the document.
pub(super) fn code_page_of_charset(charset: i32) -> Option<i32> {
    Some(match charset {
        77 => 10000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}

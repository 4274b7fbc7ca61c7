//! Follows RTF's groups, each of which sends what is in it to some destination.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};
use rtf_grimoire::tokenizer::{Token, read_token};

use super::characters::{Characters, code_page_of_charset, of_control};

/// Text that stands apart from the body, on lines of its own.
const ASIDES: [&str; 12] = [
    "header",
    "headerl",
    "headerr",
    "headerf",
    "footer",
    "footerl",
    "footerr",
    "footerf",
    "footnote",
    "annotation",
    "shptxt",
    "dptxbxtext",
];
/// Settings, and second copies that are there for older readers.
const IGNORED: [&str; 6] = [
    "colortbl",
    "stylesheet",
    "info",
    "fldinst",
    "nonshppict",
    "shprslt",
];
/// They hold settings, and also text boxes or pictures.
const SHAPES: [&str; 3] = ["shpinst", "shppict", "do"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Embedded {
    Picture,
    Bitmap,
    Object,
}

pub(super) struct Document {
    pub text: String,
    pub embedded: Vec<(Embedded, Vec<u8>)>,
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    Body,
    Aside,
    Shape,
    FontTable,
    Embedded,
    Ignored,
}

#[derive(Clone, Copy)]
struct Group {
    destination: Destination,
    font: Option<i32>,
    /// How many bytes stand in for each `\u`, for readers that know no Unicode.
    stand_ins: usize,
}

#[derive(Default)]
struct Parser {
    groups: Vec<Group>,
    body: Characters,
    asides: Characters,
    embedded: Vec<(Embedded, Vec<u8>)>,
    first_digit: Option<u8>,
    encoding: Option<&'static Encoding>,
    default_font: Option<i32>,
    font_encodings: HashMap<i32, &'static Encoding>,
    stand_ins_left: usize,
    /// After `\*`, a control word that is not known begins a destination to ignore.
    is_optional: bool,
}

pub(super) fn parse(mut rest: &[u8]) -> Document {
    // Many programs leave a group open, but none stops in the middle of one.
    let ends_with_brace = rest.iter().rfind(|byte| **byte > b' ') == Some(&b'}');
    let mut parser = Parser::default();
    while let Ok((after, token)) = read_token(rest) {
        rest = after;
        parser.take(token);
    }
    Document {
        is_whole: parser.groups.is_empty() || (ends_with_brace && rest.is_empty()),
        text: parser.body.finish() + "\n" + &parser.asides.finish(),
        embedded: parser.embedded,
    }
}

impl Parser {
    fn take(&mut self, token: Token) {
        let mut group = self.groups.last().copied().unwrap_or(Group {
            destination: Destination::Body,
            font: None,
            stand_ins: 1,
        });
        match token {
            Token::StartGroup => {
                self.stand_ins_left = 0;
                self.groups.push(group);
            }
            Token::EndGroup => {
                self.stand_ins_left = 0;
                self.groups.pop();
            }
            Token::Newline(_) => {}
            _ if group.destination == Destination::Ignored => {}
            Token::Text(bytes) => self.write_bytes(&bytes, group),
            Token::ControlBin(bytes) => {
                if let Some((_, data)) = self.embedded.last_mut()
                    && group.destination == Destination::Embedded
                {
                    data.extend(bytes);
                }
            }
            Token::ControlSymbol('*') => self.is_optional = true,
            Token::ControlSymbol(c @ ('\\' | '{' | '}')) => self.write_bytes(&[c as u8], group),
            Token::ControlSymbol(c) => self.write_control(c.encode_utf8(&mut [0; 4]), group),
            Token::ControlWord { name, arg } => {
                self.control_word(&name, arg.unwrap_or(0), &mut group);
                if let Some(current) = self.groups.last_mut() {
                    *current = group;
                }
            }
        }
    }

    fn control_word(&mut self, name: &str, number: i32, group: &mut Group) {
        let is_optional = std::mem::take(&mut self.is_optional);
        let is_font_table = group.destination == Destination::FontTable;
        match name {
            "'" => self.write_bytes(&[number as u8], *group),
            "u" => {
                self.write_unit(number as u16, *group);
                self.stand_ins_left = group.stand_ins;
            }
            "uc" => group.stand_ins = number.max(0) as usize,
            "ansicpg" => self.encoding = encoding_of(number),
            "mac" => self.encoding = Some(encoding_rs::MACINTOSH),
            "deff" => self.default_font = Some(number),
            "f" => group.font = Some(number),
            "plain" => group.font = None,
            "fonttbl" => group.destination = Destination::FontTable,
            "fcharset" if is_font_table => {
                self.set_font_code_page(group, code_page_of_charset(number))
            }
            "cpg" if is_font_table => self.set_font_code_page(group, Some(number)),
            "pict" => self.begin_embedded(Embedded::Picture, group),
            "objdata" => self.begin_embedded(Embedded::Object, group),
            "dibitmap" => {
                if let Some((kind, _)) = self.embedded.last_mut() {
                    *kind = Embedded::Bitmap;
                }
            }
            _ if ASIDES.contains(&name) => {
                group.destination = Destination::Aside;
                self.write_control("par", *group);
            }
            _ if SHAPES.contains(&name) => group.destination = Destination::Shape,
            _ if is_optional || IGNORED.contains(&name) => group.destination = Destination::Ignored,
            _ => self.write_control(name, *group),
        }
    }

    fn set_font_code_page(&mut self, group: &Group, code_page: Option<i32>) {
        if let Some((font, encoding)) = group.font.zip(code_page.and_then(encoding_of)) {
            self.font_encodings.insert(font, encoding);
        }
    }

    fn begin_embedded(&mut self, kind: Embedded, group: &mut Group) {
        group.destination = Destination::Embedded;
        self.embedded.push((kind, Vec::new()));
        self.first_digit = None;
    }

    fn characters(&mut self, group: Group) -> Option<&mut Characters> {
        match group.destination {
            Destination::Body => Some(&mut self.body),
            Destination::Aside => Some(&mut self.asides),
            _ => None,
        }
    }

    fn write_control(&mut self, name: &str, group: Group) {
        if let Some(c) = of_control(name) {
            self.write_unit(c as u16, group);
        }
    }

    fn write_unit(&mut self, unit: u16, group: Group) {
        if let Some(characters) = self.characters(group) {
            characters.push_unit(unit);
        }
    }

    fn write_bytes(&mut self, bytes: &[u8], group: Group) {
        if group.destination == Destination::Embedded {
            return self.write_hex(bytes);
        }
        let skipped = self.stand_ins_left.min(bytes.len());
        self.stand_ins_left -= skipped;
        let font = group.font.or(self.default_font);
        let of_font = font.and_then(|font| self.font_encodings.get(&font).copied());
        let encoding = of_font.or(self.encoding).unwrap_or(WINDOWS_1252);
        if let Some(characters) = self.characters(group) {
            characters.push_bytes(&bytes[skipped..], encoding);
        }
    }

    fn write_hex(&mut self, text: &[u8]) {
        let Some((_, data)) = self.embedded.last_mut() else {
            return;
        };
        for digit in text
            .iter()
            .filter_map(|byte| char::from(*byte).to_digit(16))
        {
            match self.first_digit.take() {
                Some(first) => data.push(first << 4 | digit as u8),
                None => self.first_digit = Some(digit as u8),
            }
        }
    }
}

fn encoding_of(code_page: i32) -> Option<&'static Encoding> {
    codepage::to_encoding(u16::try_from(code_page).ok()?)
}

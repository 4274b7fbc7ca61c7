//! Invisible text over a picture of a page, by which it can be searched and selected.
//!
//! Nothing is drawn, so no font need be embedded. Each character gets some code of Courier, and a map leads
//! from that back to the character.

use lopdf::{Dictionary, Document, Stream, dictionary};

use super::right_to_left::{is_right_to_left, reorder_letters};
use crate::pages::{Area, PageSize, Word};

const FIRST_CODE: usize = 0x20;
const CODES_A_FONT: usize = 95;
/// As shares of the font's size.
const LETTER_WIDTH: f32 = 0.6;
const BELOW_BASELINE: f32 = 0.2;

pub(super) struct TextLayer {
    /// The instructions for the page.
    pub content: String,
    /// By their codes. The first font is ASCII, as it is anywhere.
    characters: Vec<char>,
}

impl TextLayer {
    /// `page` is its size once it has been turned, and `words` lie where they did before.
    pub fn new(words: &[Word], page: PageSize, quarter_turns: u8) -> Self {
        let mut layer = Self {
            content: String::new(),
            characters: (' '..='~').collect(),
        };
        let lie = lie_of_lines(words, page.turned(quarter_turns));
        let upright = page.turned(quarter_turns + lie);
        for word in words {
            layer.write(&word.text, word.area.turned((4 - lie) % 4), upright);
        }
        if !words.is_empty() {
            layer.content = format!(
                "q {} cm BT 3 Tr\n{}ET Q\n",
                turning((quarter_turns + lie) % 4, page),
                layer.content
            );
        }
        layer
    }

    fn write(&mut self, word: &str, area: Area, page: PageSize) {
        let text = reorder_letters(word);
        let height = (area.height * page.height).max(1.0);
        let stretch = area.width * page.width / (LETTER_WIDTH * text.chars().count().max(1) as f32);
        let left = area.x * page.width;
        let baseline = (1.0 - area.bottom()) * page.height + BELOW_BASELINE * height;
        self.content += &format!(
            "{:.3} 0 0 {height:.2} {left:.2} {baseline:.2} Tm",
            stretch.max(0.01)
        );

        let positions: Vec<usize> = text
            .chars()
            .chain([' '])
            .map(|c| self.position_of(c))
            .collect();
        for run in positions.chunk_by(|a, b| a / CODES_A_FONT == b / CODES_A_FONT) {
            let codes: String = run.iter().map(|position| code(*position)).collect();
            self.content += &format!(" /Text{} 1 Tf <{codes}> Tj", run[0] / CODES_A_FONT);
        }
        self.content.push('\n');
    }

    fn position_of(&mut self, character: char) -> usize {
        let known = self.characters.iter().position(|known| *known == character);
        known.unwrap_or_else(|| {
            self.characters.push(character);
            self.characters.len() - 1
        })
    }

    /// Gives the fonts by the names that the instructions use.
    pub fn add_fonts(&self, document: &mut Document) -> Dictionary {
        let mut fonts = Dictionary::new();
        if self.content.is_empty() {
            return fonts;
        }
        for (number, characters) in self.characters.chunks(CODES_A_FONT).enumerate() {
            let mut font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier", "Encoding" => "WinAnsiEncoding" };
            if number > 0 {
                let map = Stream::new(Dictionary::new(), character_map(characters).into_bytes());
                font.set("ToUnicode", document.add_object(map));
            }
            fonts.set(format!("Text{number}"), document.add_object(font));
        }
        fonts
    }
}

/// The matrix that turns upright text clockwise, so that it fills the page.
fn turning(quarter_turns: u8, PageSize { width, height }: PageSize) -> String {
    match quarter_turns {
        0 => "1 0 0 1 0 0".to_owned(),
        1 => format!("0 -1 1 0 0 {height}"),
        2 => format!("-1 0 0 -1 {width} {height}"),
        _ => format!("0 1 -1 0 {width} 0"),
    }
}

fn code(position: usize) -> String {
    format!("{:02X}", FIRST_CODE + position % CODES_A_FONT)
}

fn character_map(characters: &[char]) -> String {
    let mut entries = String::new();
    for (position, character) in characters.iter().enumerate() {
        let mut units = [0; 2];
        let units: String = character
            .encode_utf16(&mut units)
            .iter()
            .map(|unit| format!("{unit:04X}"))
            .collect();
        entries += &format!("<{}> <{units}>\n", code(position));
    }
    format!(
        "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n\
         /CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n\
         /CMapName /Adobe-Identity-UCS def\n/CMapType 2 def\n\
         1 begincodespacerange\n<00> <FF>\nendcodespacerange\n\
         {} beginbfchar\n{entries}endbfchar\n\
         endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n",
        characters.len()
    )
}

/// How many quarter turns clockwise most of the lines lie from upright.
fn lie_of_lines(words: &[Word], page: PageSize) -> u8 {
    let mut votes = [0_usize; 4];
    for (word, next) in words.iter().zip(words.iter().skip(1)) {
        if word.ends_line || is_right_to_left(&word.text) {
            continue;
        }
        let across = (next.area.x - word.area.x) * page.width;
        let down = (next.area.y - word.area.y) * page.height;
        let turns = match across.abs() >= down.abs() {
            true if across >= 0.0 => 0,
            true => 2,
            false if down > 0.0 => 1,
            false => 3,
        };
        votes[turns] += 1;
    }
    // The last of several that are equal wins.
    (0..4)
        .rev()
        .max_by_key(|turns| votes[usize::from(*turns)])
        .unwrap_or(0)
}
